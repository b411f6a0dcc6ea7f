use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::{Binary, file_name};
use crate::severity::Severity;
use crate::stack::{Closure, Library};
use crate::words::{abridged, listed};

pub const RULE: Rule = Rule {
    id: "llvm-dependency-missing",
    severity: Severity::Error,
    summary: "an LLVM library is needed and not depended on",
    breaks: "fails to load: no dependency on LLVM's library",
    checks: "An ELF file needs libLLVM, libclang-cpp or libLLVMSPIRVLib, and ld.so would not find that \
        library in its package's closure, nor does anything there depend on it.",
    harm: "Where nothing else has installed the library, the driver cannot be loaded, and the ICD loader skips it \
        without a word.",
    seen: "Inferred from how the dynamic linker works.",
    fix: "Put `${shlibs:Depends}` into the package's Depends, and do not exclude the file from dh_shlibdeps.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Depends\nreadelf -d {file} | grep NEEDED",
    references: "dpkg-shlibdeps(1)",
    reads: Reads::own(Scope::Any, &[Fact::HostCode]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in context.subject_closures() {
        let mut users: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for binary in &closure.root.package.contents().binaries {
            for soname in
                binary.elf.needed.iter().filter(|it| is_missing(context, closure, it, binary))
            {
                users.entry(soname).or_default().insert(&binary.path);
            }
        }
        if !users.is_empty() {
            let message = format!("needs {} without a dependency on it", listed(users.keys()));
            let evidence = users.iter().map(|(soname, paths)| {
                format!(
                    "{soname} is needed by {}",
                    abridged(paths.iter().map(|path| file_name(path)), 3)
                )
            });
            output.observe(
                Observation::about(closure.root, message)
                    .evidence(evidence)
                    .files(users.values().flatten()),
            );
        }
    }
}

fn is_missing(context: &RuleContext, closure: &Closure, soname: &str, user: &Binary) -> bool {
    let Some((library, major)) = context.catalogue.llvm_library(soname) else { return false };
    let root = closure.root;
    // Facts that an earlier release saved have no search paths, so a copy in any folder must do.
    let may_be_private = || {
        let mut near = [root].into_iter().chain(closure.direct_dependencies());
        user.elf.loading.is_none()
            && near.any(|it| it.package.contents().paths().any(|path| file_name(path) == soname))
    };
    let is_depended_on = || {
        let mut relations = closure.members().flat_map(|member| member.package.depends_on());
        relations.any(|wanted| library.packages.major_of(wanted.name()) == Some(major))
    };
    !is_depended_on()
        && !matches!(closure.library(soname, root, Some(user)), Library::Found(..))
        && !may_be_private()
}
