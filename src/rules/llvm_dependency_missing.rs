use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::{Closure, Member, file_name};
use crate::severity::Severity;
use crate::words::{abridged, listed};

pub const RULE: Rule = Rule {
    id: "llvm-dependency-missing",
    severity: Severity::Error,
    summary: "an LLVM library is needed and not depended on",
    checks: "An ELF file needs libLLVM, libclang-cpp or libLLVMSPIRVLib, and its package neither ships that \
        library nor depends on it.",
    harm: "Where nothing else has installed the library, the driver cannot be loaded, and the ICD loader skips it \
        without a word.",
    fix: "Put `${shlibs:Depends}` into the package's Depends, and do not exclude the file from dh_shlibdeps.",
    example: "",
    confirm: "dpkg-deb -f {deb} Depends\nreadelf -d {file} | grep NEEDED",
    references: "dpkg-shlibdeps(1)",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in case.subject_closures() {
        let mut users: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for binary in &closure.root.package.contents().binaries {
            for soname in &binary.elf.needed {
                users.entry(soname).or_default().insert(&binary.path);
            }
        }
        users.retain(|soname, _| is_missing(case, closure, soname));
        if !users.is_empty() {
            let message = format!("needs {} without a dependency on it", listed(users.keys()));
            let evidence = users.iter().map(|(soname, paths)| {
                format!(
                    "{soname} is needed by {}",
                    abridged(paths.iter().map(|path| file_name(path)), 3)
                )
            });
            verdicts.observe(
                Observation::about(closure.root, message)
                    .evidence(evidence)
                    .files(users.values().flatten()),
            );
        }
    }
}

fn is_missing(case: &Case, closure: &Closure, soname: &str) -> bool {
    let Some((library, major)) = case.catalogue.llvm_library(soname) else { return false };
    let ships = |member: &&Member| {
        let contents = member.package.contents();
        contents.binaries.iter().any(|binary| binary.answers_to(soname))
            || contents.paths().any(|path| file_name(path) == soname)
    };
    !closure
        .root
        .package
        .depends_on()
        .any(|wanted| library.packages.major_of(wanted.name()) == Some(major))
        && !ships(&closure.root)
        && !closure.direct_dependencies().iter().any(ships)
}
