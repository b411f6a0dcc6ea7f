use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::severity::Severity;
use crate::words::{joined, listed};

pub const RULE: Rule = Rule {
    id: "gpu-target-misdeclared",
    severity: Severity::Warning,
    summary: "X-Rocm-Gpu-Architecture and the code objects disagree",
    breaks: "declares other GPUs than it has code for",
    checks: "A package has code objects and an `X-Rocm-Gpu-Architecture` field, and one names a processor that the \
        other does not serve. Features such as `:xnack-` are ignored, and a generic target serves its family.",
    harm: "Users and test schedulers choose the package by the field, and get no code for their GPU.",
    seen: "Inferred; it was not run on a GPU.",
    fix: "Fill in the field from the same variable of debian/rules that gives the compiler its targets.",
    example: "XB-X-ROCm-GPU-Architecture: ${rocm:GPU-Architecture}",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} X-Rocm-Gpu-Architecture\n{module} | llvm-readelf-{llvm} -h - | grep Flags",
    references: "https://llvm.org/docs/AMDGPUUsage.html",
    reads: Reads::own(Scope::Any, &[Fact::CodeObjects]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let targets = &context.catalogue.targets;
    for member in context.subjects() {
        let (contents, built) = (member.package.contents(), context.stack.gpu_targets(member));
        let Some(declared) = member.package.declared_gpus.as_ref().filter(|_| !built.is_empty())
        else {
            continue;
        };
        let declared: Vec<&str> = declared
            .iter()
            .filter_map(|name| name.split(':').next())
            .filter(|it| it.starts_with("gfx"))
            .collect();
        let promised = listed(declared.iter().flat_map(|it| targets.unserved(it, &built)));
        let built: Vec<&str> = built.iter().map(String::as_str).collect();
        let is_declared = |one: &str| declared.iter().any(|other| targets.overlap(one, other));
        let promised = Some(promised).filter(|_| contents.is_complete(&[Fact::CodeObjects]));
        let faults = [
            ("declares and has no code for", promised),
            ("has undeclared code for", Some(listed(built.iter().filter(|it| !is_declared(it))))),
        ];
        let faults = faults.into_iter().filter_map(|(what, names)| {
            Some(format!("{what} {}", names.filter(|it| !it.is_empty())?))
        });
        let message = joined(faults, ", and ");
        if !message.is_empty() {
            let evidence =
                [format!("declared: {}", listed(declared)), format!("built: {}", listed(built))];
            let sample = contents.code_objects.first().map(|object| &object.place);
            output.observe(Observation::about(member, message).evidence(evidence).places(sample));
        }
    }
}
