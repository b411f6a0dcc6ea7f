use std::collections::BTreeSet;

use super::{
    Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope, root_and,
};
use crate::facts::{Contents, stem};
use crate::graph::Lookup;
use crate::policy::{Catalogue, List, Role};
use crate::severity::Severity;
use crate::stack::{Closure, Member};
use crate::words::{counted, listed};

pub const RULE: Rule = Rule {
    id: "pocl-kernel-library-incomplete",
    severity: Severity::Error,
    summary: "libpocl lacks its kernel library, or a variant of it",
    breaks: "no kernel builds on some CPUs",
    checks: "libpocl comes with no kernel library for a CPU, or on amd64 without each of the eight variants from \
        sse2 to avx512.",
    harm: "pocl picks a variant for the user's processor without checking that the file exists. The package works \
        on the machine that built it and fails on others.",
    seen: "Reported in pocl issue 667.",
    fix: "Set `KERNELLIB_HOST_CPU_VARIANTS=distro` in debian/rules on x86, and a fixed `LLC_HOST_CPU` where \
        pocl has no such list. Install every `kernel-*.bc`.",
    example: "ifneq (,$(filter $(DEB_HOST_ARCH),amd64 i386))\nOPTIONS += -DKERNELLIB_HOST_CPU_VARIANTS=distro\nendif",
    fixed_in: PackagingFile::Rules,
    confirm: "dpkg-deb -c {deb} | grep 'kernel-.*[.]bc'",
    references: "https://github.com/pocl/pocl/issues/667",
    reads: Reads::own(Scope::Drivers, &[Fact::HostCode]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in context.driver_closures() {
        let root = closure.root;
        let supplies = |member: &Member| member.has_source_of(root);
        if !output.can_judge(closure, supplies) {
            continue;
        }
        let library = context.catalogue.patterns(List::PoclLibrary);
        let Some(libpocl) =
            root.package.contents().binaries.iter().find(|binary| library.matches(&binary.path))
        else {
            continue;
        };
        let kernels = cpu_kernels(closure, context.catalogue);
        let variants =
            context.catalogue.kernel_variants.get(closure.architecture).into_iter().flatten();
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
        let involved = root_and(closure, supplies);
        if !output.lacks_likeliest(involved.clone(), closure.needs(), |need| need.is(Role::Driver))
        {
            let evidence =
                format!("its closure has {} for a CPU", counted(kernels.len(), "kernel-*.bc file"));
            let observation =
                Observation::new(involved, message).key(stem(root.name())).evidence([evidence]);
            output.observe(observation.in_closure(closure).files([&libpocl.path]));
        }
    }
}

/// The paths at which pocl would find bitcode for a CPU. A damaged file is another rule's finding.
fn cpu_kernels<'a>(closure: &Closure<'a>, catalogue: &Catalogue) -> BTreeSet<&'a str> {
    let contents = || closure.members().map(|member| member.package.contents());
    let for_a_cpu = contents()
        .flat_map(|contents| &contents.bitcode)
        .filter(|module| !catalogue.is_device(module.triple()));
    let damaged = contents()
        .flat_map(|it| it.gaps_in(&[Fact::Modules]))
        .filter_map(|gap| Some(gap.place.as_ref()?.path.as_str()));
    let files: BTreeSet<&str> =
        for_a_cpu.map(|module| module.place.path.as_str()).chain(damaged).collect();
    let named = contents()
        .flat_map(Contents::paths)
        .filter(|path| catalogue.patterns(List::PoclKernels).matches(path));
    named
        .filter(
            |path| matches!(closure.tree.find(path), Lookup::File(file) if files.contains(file)),
        )
        .collect()
}
