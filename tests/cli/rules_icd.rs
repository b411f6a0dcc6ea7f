//! What a driver owes to the ICD loader and to other drivers.

use crate::support::stack::LIB;
use crate::support::{Deb, check, linked, renamed};

const MISDECLARED: &str = "icd-misdeclared";

pub fn driver_with(icd: &str) -> Deb {
    let deb = Deb::new("vendor-icd", "amd64").field("Provides", "opencl-icd");
    deb.file(icd, "libhelper.so.1\n").file(format!("{LIB}/libhelper.so.1"), linked("helper"))
}

fn driver() -> Deb {
    driver_with("etc/OpenCL/vendors/a.icd")
}

#[test]
fn the_loader_reads_one_directory() {
    check(&[driver()]).passes();
    for path in ["usr/etc/OpenCL/vendors/a.icd", "etc/OpenCL/vendors/more/a.icd"] {
        check(&[driver_with(path)]).fires("icd-missing", "error");
    }
}

#[test]
fn a_driver_provides_the_virtual_package_or_is_part_of_one_that_does() {
    let part = driver().field("Provides", "other");
    check(std::slice::from_ref(&part))
        .fires(MISDECLARED, "warning")
        .says("does not provide opencl-icd");
    let front = Deb::new("front", "all")
        .field("Source", "vendor-icd")
        .field("Provides", "opencl-icd")
        .depends("vendor-icd");
    check(&[part, front]).passes();
}

#[test]
fn a_driver_accepts_any_loader() {
    check(&[driver().depends("ocl-icd-libopencl1")])
        .fires(MISDECLARED, "warning")
        .says("| libopencl1");
    check(&[driver().depends("ocl-icd-libopencl1 | libopencl1")]).passes();
    check(&[Deb::new("ocl-icd-opencl-dev", "amd64").depends("ocl-icd-libopencl1")]).passes();
}

#[test]
fn a_private_loader_must_not_come_before_the_systems() {
    const RULE: &str = "icd-loader-shadowed";
    let with = |list: &str, directory: &str| {
        let deb = driver().file(
            "opt/a/libOpenCL.so.1",
            renamed(linked("helper"), "libhelper.so.1", "libOpenCL.so.1"),
        );
        deb.file(format!("etc/ld.so.conf.d/{list}"), format!("{directory} # a\n"))
    };
    check(&[with("10-a.conf", "/opt/a/")]).fires(RULE, "warning");
    check(&[with("zz-a.conf", "/opt/a")]).passes();
    check(&[with("10-a.conf", "/opt/b")]).passes();
    check(&[with("10-a.conf", "/opt/a").field("Provides", "opencl-icd, libopencl1")]).passes();
}
