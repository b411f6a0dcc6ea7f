//! Packages of a healthy stack on LLVM 14, for tests to break.

use super::{Deb, bitcode, elf};

pub const LIB: &str = "usr/lib/x86_64-linux-gnu";
pub const VARIANTS: [&str; 8] =
    ["sse2", "ssse3", "sse41", "avx", "avx_f16c", "avx_fma4", "avx2", "avx512"];

pub fn libllvm() -> Deb {
    let deb = Deb::new("libllvm14", "amd64").field("Source", "llvm-toolchain-14");
    deb.file(format!("{LIB}/libLLVM-14.so.1"), elf("libllvm-14"))
}

/// With one module, by the name of its fixture.
pub fn libclc(name: &str, module: &str) -> Deb {
    Deb::new(name, "all").file("usr/lib/clc/tahiti.bc", bitcode(module))
}

pub fn hardened_libclc() -> Deb {
    libclc("libclc-14", "amdgcn-14-ssp").field("Source", "llvm-toolchain-14").version("1:14.0.6-1")
}

/// With Clover, by the name of its library's fixture.
pub fn mesa(library: &str, depends: &str) -> Deb {
    mesa_from(elf(library), depends)
}

pub fn mesa_from(library: Vec<u8>, depends: &str) -> Deb {
    let deb = Deb::new("mesa-opencl-icd", "amd64").field("Source", "mesa").depends(depends);
    deb.file(format!("{LIB}/libMesaOpenCL.so.1.0.0"), library)
        .link(&format!("{LIB}/libMesaOpenCL.so.1"), "libMesaOpenCL.so.1.0.0")
}

pub fn pocl(library: Vec<u8>, depends: &str) -> Deb {
    let deb = Deb::new("libpocl2", "amd64").field("Source", "pocl").depends(depends);
    let deb = deb.file(format!("{LIB}/libpocl.so.2"), library);
    VARIANTS.iter().fold(deb, |deb, variant| {
        deb.file(format!("usr/share/pocl/kernel-x86_64-{variant}.bc"), bitcode("amd64-6"))
    })
}

pub fn pocl_armhf(library: &str, depends: &str) -> Deb {
    let deb = Deb::new("libpocl2", "armhf").field("Source", "pocl").depends(depends);
    deb.file("usr/lib/arm-linux-gnueabihf/libpocl.so.2", elf(library))
        .file("usr/share/pocl/kernel-armv7.bc", bitcode("armhf-6"))
}
