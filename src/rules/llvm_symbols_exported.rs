use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "llvm-symbols-exported",
    severity: Severity::Warning,
    summary: "a library exports a copy of LLVM's symbols",
    breaks: "exports LLVM's symbols, which crashes other drivers",
    checks: "A library outside the toolchain exports 500 or more strong `llvm::` or `clang::` symbols.",
    harm: "In a process with another driver, that driver's calls may land in this copy of LLVM. The results are \
        crashes and options that are `registered more than once`.",
    seen: "Seen to crash with oclgrind or libigdfcl in global scope beside another driver.",
    fix: "Link the shared libLLVM and libclang-cpp, or hide the static libraries' symbols in debian/rules.",
    example: "export DEB_LDFLAGS_MAINT_APPEND = -Wl,--exclude-libs,ALL",
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -W --dyn-syms {file} | grep -v UND | grep -cE 'GLOBAL.* _ZNK?(4llvm|5clang)'",
    references: "https://github.com/pocl/pocl/issues/46",
    run: &[Check::Package(check)],
    judges_loose_files: true,
    ..DEFAULTS
};

/// Inline functions and templates leave a few dozen in any user of LLVM.
const THRESHOLD: usize = 500;

pub fn exports_a_copy(binary: &Binary) -> bool {
    binary.elf.is_library && binary.elf.counted_exports >= THRESHOLD
}

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    if world.stack.is_built_with_llvm_itself(member) || member.is(Role::Toolchain) {
        return;
    }
    let leaking = member.binaries().iter().filter(|binary| exports_a_copy(binary));
    output.report(
        Topic::about(member),
        leaking.map(|it| (Fault::of_file(&it.path), it)),
        |leaking| {
            let describe = |it: &&Binary| {
                format!(
                    "{} exports {}",
                    file_name(&it.path),
                    counted(it.elf.counted_exports, "such symbol")
                )
            };
            Wording::new("exports llvm:: and clang:: symbols")
                .evidence(leaking.iter().map(describe))
        },
    );
}
