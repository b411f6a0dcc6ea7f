use super::{
    Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope, root_and,
};
use crate::facts::{file_name, stem};
use crate::policy::{List, Role};
use crate::scan::probes;
use crate::severity::Severity;
use crate::stack::Member;

pub const RULE: Rule = Rule {
    id: "libclc-spirv-missing",
    severity: Severity::Error,
    summary: "rusticl comes without libclc's SPIR-V",
    breaks: "rusticl finds no device without libclc's SPIR-V",
    checks: "rusticl has the paths of libclc's `.spv` files compiled in, and its closure ships none of them.",
    harm: "rusticl cannot set up any device, so its platform stays empty.",
    seen: "Reported in LLVM issue 138751.",
    fix: "Build libclc with `llvm-spirv-N` in Build-Depends and its `spirv-mesa3d-` and `spirv64-mesa3d-` targets, \
        and let Mesa depend on that libclc.",
    example: "",
    fixed_in: PackagingFile::Rules,
    confirm: "grep -aoE '/usr/[a-z0-9/._-]+[.]spv' {file}",
    references: "https://github.com/llvm/llvm-project/issues/138751",
    reads: Reads::own(Scope::Drivers, &[Fact::HostCode]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in context.driver_closures() {
        let supplies = |member: &Member| member.is(Role::DeviceLibrary);
        if !output.can_judge(closure, supplies) {
            continue;
        }
        let root = closure.root;
        let binaries = root.package.contents().binaries.iter();
        for rusticl in binaries
            .filter(|binary| context.catalogue.patterns(List::RusticlLibrary).matches(&binary.path))
        {
            let found = rusticl.found(probes::RUNTIME_PATHS);
            let named: Vec<&str> = found
                .filter(|path| context.catalogue.patterns(List::LibclcSpirv).matches(path))
                .collect();
            if named.is_empty()
                || named.iter().any(|path| closure.tree.find(path).exists())
                || output.lacks_likeliest(root_and(closure, supplies), closure.needs(), |member| {
                    member.is(Role::DeviceLibrary)
                })
            {
                continue;
            }
            let evidence =
                named.iter().map(|path| format!("{} names {path}", file_name(&rusticl.path)));
            let observation = Observation::new(
                root_and(closure, supplies),
                format!("nothing that {} pulls in ships libclc's SPIR-V", root.name()),
            );
            output.observe(
                observation
                    .key(stem(root.name()))
                    .inferred()
                    .evidence(evidence)
                    .in_closure(closure)
                    .files([&rusticl.path]),
            );
        }
    }
}
