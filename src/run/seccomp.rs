//! A seccomp filter under which chown succeeds and does nothing. The sandbox has one user, and dpkg
//! must still unpack a file of another.

/// For each value of `AUDIT_ARCH`, the numbers of chown, fchown, lchown and fchownat in all their forms.
const CALLS: [(u32, &[u32]); 8] = [
    (0xc000_003e, &[92, 93, 94, 260]),                 // amd64
    (0x4000_0003, &[16, 95, 182, 198, 207, 212, 298]), // i386
    (0xc000_00b7, &[54, 55]),                          // arm64
    (0x4000_0028, &[16, 95, 182, 198, 207, 212, 325]), // armhf
    (0xc000_00f3, &[54, 55]),                          // riscv64
    (0xc000_0102, &[54, 55]),                          // loong64
    (0xc000_0015, &[16, 95, 181, 289]),                // ppc64el
    (0x8000_0016, &[198, 207, 212, 291]),              // s390x
];

const LOAD: u16 = 0x20;
const JUMP_IF_EQUAL: u16 = 0x15;
const RETURN: u16 = 0x06;
/// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ALLOW: u32 = 0x7fff_0000;
/// `SECCOMP_RET_ERRNO` with the error 0.
const PRETEND: u32 = 0x0005_0000;

/// In classic BPF, as `bwrap --seccomp` reads it.
pub fn filter() -> Vec<u8> {
    let mut program = Vec::new();
    let mut add = |code: u16, skipped_if_false: usize, operand: u32| {
        program.extend(code.to_ne_bytes());
        program.extend([0, skipped_if_false as u8]);
        program.extend(operand.to_ne_bytes());
    };
    for (architecture, numbers) in CALLS {
        add(LOAD, 0, ARCHITECTURE);
        add(JUMP_IF_EQUAL, 1 + 2 * numbers.len(), architecture);
        add(LOAD, 0, NUMBER);
        for &number in numbers {
            add(JUMP_IF_EQUAL, 1, number);
            add(RETURN, 0, PRETEND);
        }
    }
    add(RETURN, 0, ALLOW);
    program
}
