use super::prelude::*;
use crate::policy::Target;
use crate::resolve::gpus::Supplier;

pub const RULE: Rule = Rule {
    id: "gpu-target-gap",
    severity: Severity::Warning,
    summary: "a library below a package has no code for one of the package's GPUs",
    breaks: "fails on some of the GPUs that it is built for",
    checks: "A file has code for a GPU, and a library that it needs has code only for others. Libraries \
        count at any depth.",
    exceptions: "A generic target serves its family, as far as the HIP runtime knows it.\n\
        `xnack` and `sramecc` must agree.",
    harm: "On that GPU the package's own kernels load and the library's do not, so the program aborts or fails there.",
    seen: "Inferred; it was not run on a GPU.",
    fix: "Build both packages for the same GPU targets in debian/rules.",
    fixed_in: PackagingFile::Rules,
    confirm: "{bundle} | {list_targets}\n{other_bundle} | {list_targets}",
    references: "https://llvm.org/docs/AMDGPUUsage.html",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, _, member| has_code(member)),
    ..DEFAULTS
};

fn has_code(member: &Member) -> bool {
    !member.code_in(&[Format::AmdCodeObject]).is_empty()
}

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let (root, targets) = (closure.root, &world.catalogue.targets);
    if !has_code(root) || !(root.is_subject || world.judges_loading(closure)) {
        return;
    }
    let serving = closure.serving();

    // By the index of the package that lacks the code.
    let mut gaps: BTreeMap<usize, (Supplier, Vec<_>)> = BTreeMap::new();
    for (path, code) in closure.code_by_file(root) {
        let mut samples = BTreeMap::new();
        code.into_iter().for_each(|it| _ = samples.entry(targets.target_of(it)).or_insert(it));
        for supplier in closure.suppliers(path) {
            let holder = supplier.file.member;
            // Loose code objects may be for any file of their package, and so say nothing of its libraries.
            if path.is_none() && holder.index == root.index {
                continue;
            }
            let mut faults = Vec::new();
            for (target, &sample) in &samples {
                for gpu in serving.unserved(target, &supplier.targets) {
                    let fault = Fault::of(Thing::Gpu(gpu.to_string()))
                        .in_file(&sample.place.path)
                        .with(holder.name());
                    faults.push((fault, (gpu, sample)));
                }
            }
            if !faults.is_empty() {
                gaps.entry(holder.index).or_insert((supplier, Vec::new())).1.extend(faults);
            }
        }
    }
    for (supplier, faults) in gaps.into_values() {
        let holder = supplier.file.member;
        let topic = Topic::new(vec![root.into(), holder.into()])
            .key(format!("{} {}", stem(root.name()), stem(holder.name())))
            .in_closure(closure);
        output.report(topic, faults, move |lacking| word(root, &supplier, lacking));
    }
}

/// Each GPU comes with a code object of the root that runs there.
fn word(root: &Member, supplier: &Supplier, lacking: &[(Target, &DeviceCode)]) -> Wording {
    let (holder, library) = (supplier.file.member, file_name(supplier.file.path));
    let name = if holder.index == root.index { library } else { holder.name() };
    let gpus = BTreeSet::from_iter(lacking.iter().map(|(gpu, _)| gpu));
    Wording::new(format!("{} has code for {}, and {name} has none", root.name(), listed(&gpus)))
        .breaks(format!("may fail on {}, for which {name} has no code", abridged(&gpus, 3)))
        .evidence([format!("{library} has code for {}", listed(&supplier.targets))])
        .in_place(Some(lacking[0].1.place.clone()))
        .against(holder, Some(supplier.sample.clone()))
}
