use crate::policy::Target;

use super::prelude::*;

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
    confirm: "dpkg-deb -f {deb} X-Rocm-Gpu-Architecture\n{bundle} | {list_targets}",
    references: "https://llvm.org/docs/AMDGPUUsage.html",
    run: &[Check::Package(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let Some(declared) = &member.package.declared_gpus else { return };
    let (targets, serving) = (&world.catalogue.targets, world.catalogue.targets.serving(None));
    let is_whole = world.ledger.certain(|| member.code_in(&[Format::AmdCodeObject])).is_some();
    let objects = member.code_in(&[Format::AmdCodeObject]);
    let built =
        BTreeSet::from_iter(objects.iter().map(|it| Target::named(&targets.processor_of(it))));
    let declared = declared
        .iter()
        .filter_map(|name| name.split(':').next())
        .filter(|it| it.starts_with("gfx"));
    let declared = Vec::from_iter(declared.map(Target::named));
    let is_declared = |code: &&Target| {
        let own = BTreeSet::from([Target::clone(code)]);
        declared.iter().any(|gpu| {
            serving.via(gpu, &own).is_some()
                || targets.members(&gpu.processor).contains(&code.processor)
        })
    };

    let Some(first) = objects.first() else { return };
    let promised = declared.iter().filter(|_| is_whole).flat_map(|it| serving.unserved(it, &built));
    let undeclared = built.iter().filter(|it| !is_declared(it)).cloned();
    let all = promised.map(Mismatch::Promised).chain(undeclared.map(Mismatch::Undeclared));
    let faults = Vec::from_iter(all.map(|it| {
        let (Mismatch::Promised(gpu) | Mismatch::Undeclared(gpu)) = &it;
        (Fault::of(Thing::Gpu(gpu.to_string())).in_file(&first.place.path), it)
    }));
    let (evidence, sample) = (
        [format!("declared: {}", listed(&declared)), format!("built: {}", listed(&built))],
        &first.place,
    );
    output.report(Topic::about(member), faults, move |all| {
        Wording::new(message(all, |it| format!("declares {it} without code for it")))
            .formerly(message(all, |it| format!("declares and has no code for {it}")))
            .evidence(&evidence)
            .in_place(Some(sample.clone()))
    });
}

#[derive(Clone)]
enum Mismatch {
    /// The field names it, and no code runs there.
    Promised(Target),
    Undeclared(Target),
}

fn message(all: &[Mismatch], of_promised: fn(String) -> String) -> String {
    let (mut promised, mut undeclared) = (Vec::new(), Vec::new());
    for mismatch in all {
        match mismatch {
            Mismatch::Promised(gpu) => promised.push(gpu),
            Mismatch::Undeclared(gpu) => undeclared.push(gpu),
        }
    }
    let parts = [
        (!promised.is_empty()).then(|| of_promised(listed(promised))),
        (!undeclared.is_empty()).then(|| format!("has undeclared code for {}", listed(undeclared))),
    ];
    joined(parts.into_iter().flatten(), ", and ")
}
