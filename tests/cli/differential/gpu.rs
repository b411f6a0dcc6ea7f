//! Code objects of ROCm's libraries, against clang-offload-bundler and llvm-readelf.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{all, output_of};
use crate::support::{Sandbox, in_repository};

/// How many code objects there are of each processor and version.
type Census = BTreeMap<(String, u64), usize>;

#[test]
#[ignore = "needs apt, a Debian mirror, clang-tools 19 and 22, and llvm-22"]
fn code_objects_read_as_the_tools_read_them() {
    for (suite, package) in [
        ("bookworm", "librocrand1"),
        ("trixie", "libhiprand1"),
        ("trixie", "librocrand1"),
        ("sid", "librocrand1"),
    ] {
        let sandbox = Sandbox::new();
        let fetch = in_repository("benches/fetch");
        output_of(sandbox.program(fetch.to_str().unwrap()).args([suite, "debs", package])).unwrap();
        output_of(sandbox.program("dpkg-deb").arg("-x").args(sandbox.list("debs")).arg("x"))
            .unwrap();
        let theirs = census_by_tools(&sandbox);
        assert_eq!(theirs.is_empty(), package == "libhiprand1", "{package} of {suite}");
        assert_eq!(
            census_of(&sandbox.json("inspect debs").exits(0).json()),
            theirs,
            "{package} of {suite}"
        );
    }
}

fn census_of(inspection: &Value) -> Census {
    let mut census = Census::new();
    for group in inspection["packages"][0]["code_objects"].as_array().unwrap() {
        let key =
            (group["target"].as_str().unwrap().to_owned(), group["version"].as_u64().unwrap());
        *census.entry(key).or_default() += group["count"].as_u64().unwrap() as usize;
    }
    census
}

fn census_by_tools(sandbox: &Sandbox) -> Census {
    let run = |command: &str| output_of(sandbox.program("sh").args(["-c", command]));
    let mut census = Census::new();
    if run("llvm-objcopy-22 --dump-section .hip_fatbin=fatbin $(find x -type f -name '*.so.*') /dev/null").is_none() {
        return census;
    }
    // The linker puts one bundle for each source file on a page of its own.
    let section = std::fs::read(sandbox.path("fatbin")).unwrap();
    let is_start = |at: &usize| {
        [&b"CCOB"[..], b"__CLANG_OFFLOAD"].iter().any(|magic| section[*at..].starts_with(magic))
    };
    let starts: Vec<usize> =
        (0..section.len()).step_by(4096).filter(is_start).chain([section.len()]).collect();
    for bounds in starts.windows(2) {
        sandbox.write("bundle", &section[bounds[0]..bounds[1]]);
        // Version 22 refuses the host entry of an old bundle.
        let major = if section.starts_with(b"CCOB") { 22 } else { 19 };
        let bundler = format!("clang-offload-bundler-{major} -type=o -input=bundle");
        for target in all("^(hip.*)", &run(&format!("{bundler} -list")).unwrap()) {
            let header = run(&format!(
                "{bundler} -unbundle -targets={target} -output=co && llvm-readelf-22 -h co"
            ))
            .unwrap();
            // Version 2 of code objects is version 0 of the ABI.
            let version = all(r"ABI Version: +(\d+)", &header)[0].parse::<u64>().unwrap() + 2;
            *census
                .entry((all(r"Flags:.* (gfx[\w-]+)", &header).remove(0), version))
                .or_default() += 1;
        }
    }
    census
}

#[test]
#[ignore = "needs apt, a Debian mirror and dpkg"]
fn bitcode_of_llvm_23_is_read_whole() {
    let sandbox = Sandbox::new();
    let fetch = in_repository("benches/fetch");
    output_of(sandbox.program(fetch.to_str().unwrap()).args(["sid", "debs", "libclc-23"])).unwrap();
    output_of(sandbox.program("dpkg-deb").arg("-x").args(sandbox.list("debs")).arg("x")).unwrap();
    let files =
        output_of(sandbox.program("find").args(["x", "-type", "f", "-name", "*.bc"])).unwrap();
    let outcome = sandbox.json("check debs");
    assert_eq!(outcome.passes().says("LLVM23.").json()["read"]["modules"], files.lines().count());
}
