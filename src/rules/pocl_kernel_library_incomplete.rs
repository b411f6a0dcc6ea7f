use std::collections::BTreeSet;

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::{Closure, Contents, Lookup, Member, stem};
use crate::policy::{Catalogue, Kind, List};
use crate::severity::Severity;
use crate::words::{counted, listed};

pub const RULE: Rule = Rule {
    id: "pocl-kernel-library-incomplete",
    severity: Severity::Error,
    summary: "libpocl lacks its kernel library, or a variant of it",
    checks: "libpocl comes with no kernel library for a CPU, or on amd64 without each of the eight variants from \
        sse2 to avx512.",
    harm: "pocl picks a variant for the user's processor without checking that the file exists. The package works \
        on the machine that built it and fails on others.",
    fix: "Configure pocl for a distribution in debian/rules, and install every `kernel-*.bc`.",
    example: "dh_auto_configure -- -DKERNELLIB_HOST_CPU_VARIANTS=distro",
    confirm: "dpkg-deb -c {deb} | grep 'kernel-.*[.]bc'",
    references: "https://github.com/pocl/pocl/issues/667",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in case.driver_closures() {
        let root = closure.root;
        let supplies = |member: &Member| {
            member.is(Kind::Driver) && member.package.source == root.package.source
        };
        let Some(parties) = verdicts.parties_to(closure, supplies) else { continue };
        let library = case.catalogue.patterns(List::PoclLibrary);
        let Some(libpocl) =
            root.package.contents().binaries.iter().find(|binary| library.matches(&binary.path))
        else {
            continue;
        };
        let kernels = cpu_kernels(closure, case.catalogue);
        let variants =
            case.catalogue.kernel_variants.get(closure.architecture).into_iter().flatten();
        let lacking: Vec<&String> = variants
            .filter(|variant| !kernels.iter().any(|path| path.ends_with(&format!("-{variant}.bc"))))
            .collect();
        let message = match (kernels.is_empty(), lacking.is_empty()) {
            (true, _) => format!("{} comes with no kernel library", root.name()),
            (false, false) => {
                format!("{} comes with no kernel library for {}", root.name(), listed(lacking))
            }
            (false, true) => continue,
        };
        if !verdicts
            .lacks_likeliest(parties.clone(), closure.needs(), |member| member.is(Kind::Driver))
        {
            let evidence =
                format!("its closure has {} for a CPU", counted(kernels.len(), "kernel-*.bc file"));
            let observation =
                Observation::new(parties, message).key(stem(root.name())).evidence([evidence]);
            verdicts.observe(observation.in_package(root).files([&libpocl.path]));
        }
    }
}

/// The paths at which pocl would find bitcode for a CPU. A damaged file is another rule's finding.
fn cpu_kernels<'a>(closure: &Closure<'a>, catalogue: &Catalogue) -> BTreeSet<&'a str> {
    let contents = || closure.members.iter().map(|member| member.package.contents());
    let for_a_cpu = contents()
        .flat_map(Contents::bitcode)
        .filter(|module| !catalogue.is_device(module.triple()));
    let damaged =
        contents().flat_map(|contents| &contents.unreadable).map(|damage| damage.path.as_str());
    let files: BTreeSet<&str> =
        for_a_cpu.map(|module| module.path.as_str()).chain(damaged).collect();
    let named = contents()
        .flat_map(Contents::paths)
        .filter(|path| catalogue.patterns(List::PoclKernels).matches(path));
    named
        .filter(|path| matches!(closure.find(path), Lookup::File(_, file) if files.contains(file)))
        .collect()
}
