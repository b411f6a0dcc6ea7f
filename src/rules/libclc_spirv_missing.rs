use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::{file_name, probes, stem};
use crate::policy::{Kind, List};
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "libclc-spirv-missing",
    severity: Severity::Error,
    summary: "rusticl comes without libclc's SPIR-V",
    checks: "rusticl has the paths of libclc's `.spv` files compiled in, and its closure ships none of them.",
    harm: "rusticl cannot set up any device, so its platform stays empty.",
    fix: "Build libclc with `llvm-spirv-N` in Build-Depends and its `spirv-mesa3d-` and `spirv64-mesa3d-` targets, \
        and let Mesa depend on that libclc.",
    example: "",
    confirm: "grep -aoE '/usr/[a-z0-9/._-]+[.]spv' {file}",
    references: "https://github.com/llvm/llvm-project/issues/138751",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in case.driver_closures() {
        let Some(parties) = verdicts.parties_to(closure, |member| member.is(Kind::DeviceLibrary))
        else {
            continue;
        };
        let root = closure.root;
        let binaries = root.package.contents().binaries.iter();
        for rusticl in binaries
            .filter(|binary| case.catalogue.patterns(List::RusticlLibrary).matches(&binary.path))
        {
            let found = rusticl.found(probes::RUNTIME_PATHS);
            let named: Vec<&str> = found
                .filter(|path| case.catalogue.patterns(List::LibclcSpirv).matches(path))
                .collect();
            if named.is_empty()
                || named.iter().any(|path| closure.find(path).exists())
                || verdicts.lacks_likeliest(parties.clone(), closure.needs(), |member| {
                    member.is(Kind::DeviceLibrary)
                })
            {
                continue;
            }
            let evidence =
                named.iter().map(|path| format!("{} names {path}", file_name(&rusticl.path)));
            let observation = Observation::new(
                parties.clone(),
                format!("nothing that {} pulls in ships libclc's SPIR-V", root.name()),
            );
            verdicts.observe(
                observation
                    .key(stem(root.name()))
                    .inferred()
                    .evidence(evidence)
                    .in_package(root)
                    .files([&rusticl.path]),
            );
        }
    }
}
