use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::stem;
use crate::formats::packaging::relations::compare_versions;
use crate::policy::List;
use crate::severity::Severity;
use crate::stack::{Library, Member};
use crate::words::share;

pub const RULE: Rule = Rule {
    id: "gpu-code-newer-than-runtime",
    severity: Severity::Error,
    summary: "the HIP runtime cannot load a package's code objects",
    breaks: "its GPU code does not load with the HIP runtime",
    checks: "A code object has a version that the HIP runtime in the package's closure is too old to load.",
    harm: "The first call that needs a kernel fails, on every GPU.",
    seen: "Inferred from LLVM's change to version 6, which needs ROCm 6.3.",
    fix: "Compile with an older `-mcode-object-version` in debian/rules, or depend on a newer HIP runtime.",
    example: "export DEB_CXXFLAGS_MAINT_APPEND = -mcode-object-version=5",
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | llvm-readelf-{llvm} -h - | grep 'ABI Version'\ndpkg-deb -f {deb} Depends",
    references: "https://github.com/llvm/llvm-project/pull/130963",
    reads: Reads::own(Scope::Any, &[Fact::CodeObjects]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let (targets, runtimes) =
        (&context.catalogue.targets, context.catalogue.patterns(List::HipRuntime));
    for closure in &context.closures {
        let (root, objects) = (closure.root, &closure.root.package.contents().code_objects);
        let newest = objects.iter().filter_map(|object| object.code.version).max();
        let Some((version, oldest)) = newest.and_then(|it| Some((it, targets.hip_for(it)?))) else {
            continue;
        };
        let needed = root.package.contents().binaries.iter().flat_map(|it| &it.elf.needed);
        let linked = needed.filter(|name| runtimes.matches(name)).find_map(|name| {
            match closure.library(name, root, None) {
                Library::Found(runtime, _) => Some(runtime),
                _ => None,
            }
        });
        let is_runtime = |member: &&Member| {
            let sonames =
                member.package.contents().binaries.iter().filter_map(|it| it.elf.soname.as_deref());
            sonames.chain([member.name()]).any(|name| runtimes.matches(name))
        };
        let Some(runtime) = linked.or_else(|| closure.members().find(is_runtime)) else {
            let mut needs = closure.all_needs();
            needs.retain(|need| runtimes.matches(need.name));
            output.lacks(vec![root.into()], needs);
            continue;
        };
        if compare_versions(runtime.package.upstream_version(), &format!("{oldest}~")).is_lt() {
            let newer: Vec<_> =
                objects.iter().filter(|object| object.code.version == newest).collect();
            let message = format!(
                "{} has code objects of version {version}, which {} cannot load",
                root.name(),
                runtime.name()
            );
            let evidence = [
                format!("{} of that version", share(newer.len(), objects.len(), "code object")),
                format!(
                    "it needs ROCm {oldest}, and {} is {}",
                    runtime.name(),
                    runtime.package.version
                ),
            ];
            output.observe(
                Observation::new(vec![root.into(), runtime.into()], message)
                    .key(stem(root.name()))
                    .evidence(evidence)
                    .in_closure(closure)
                    .places(newer.iter().map(|object| &object.place)),
            );
        }
    }
}
