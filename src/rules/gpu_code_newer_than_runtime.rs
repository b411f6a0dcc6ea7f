use crate::facts::Step;
use crate::formats::packaging::relations::compare_versions;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "gpu-code-newer-than-runtime",
    severity: Severity::Error,
    summary: "the HIP runtime cannot load a package's code objects",
    breaks: "its GPU code does not load with the HIP runtime",
    checks: "The HIP runtime that a package pulls in is too old for the package's code objects, or for \
        their compressed bundle.",
    harm: "The first call that needs a kernel fails, on every GPU.",
    seen: "Inferred from LLVM's change to version 6, which needs ROCm 6.3.",
    fix: "Compile with an older `-mcode-object-version` and without `--offload-compress` in debian/rules, or depend on a newer HIP runtime.",
    example: "export DEB_CXXFLAGS_MAINT_APPEND = -mcode-object-version=5",
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | llvm-readelf-{llvm} -h - | grep 'ABI Version'\ndpkg-deb -f {deb} Depends",
    references: "https://github.com/llvm/llvm-project/pull/130963",
    run: &[Check::Closure(check)],
    supplied_by: Some(|world, _, member| {
        world.catalogue.patterns(List::HipRuntime).matches(member.name())
    }),
    prevents_use: true,
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;

    let objects = root.code_in(&[Format::AmdCodeObject]);
    let version_of = |object: &DeviceCode| object.amd()?.version;
    let newest = objects.iter().filter_map(|it| version_of(it)).max();
    let required =
        newest.and_then(|version| Some((version, world.catalogue.targets.hip_for(version)?)));
    let is_compressed = |it: &&DeviceCode| {
        it.place.steps.windows(2).any(|steps| {
            matches!(steps, [Step::Decompress(_), Step::Image { .. }])
                && !matches!(it.place.steps[0], Step::Decompress(_))
        })
    };
    let compressed = Vec::from_iter(objects.iter().copied().filter(is_compressed));
    let Some(runtime) =
        (required.is_some() || !compressed.is_empty()).then(|| closure.hip_runtime()).flatten()
    else {
        return;
    };
    if runtime.is_unmet() {
        // Its version is not known.
        return runtime.require();
    }
    let has = format!("{} is {}", runtime.name(), runtime.package.version);
    let (what, affected, evidence, needed) = match required {
        Some((version, oldest))
            if compare_versions(runtime.package.upstream_version(), &format!("{oldest}~"))
                .is_lt() =>
        {
            let newer: Vec<_> =
                objects.iter().copied().filter(|it| version_of(it) == newest).collect();
            (
                format!("code objects of version {version}"),
                newer,
                format!("it requires ROCm {oldest}, and {has}"),
                format!("HIP {oldest}"),
            )
        }
        _ if !compressed.is_empty() && !closure.serving().opens_compressed_bundles() => {
            ("compressed offload bundles".to_owned(), compressed, has, "a newer HIP".to_owned())
        }
        _ => return,
    };

    let topic =
        Topic::new(vec![root.into(), runtime.into()]).key(stem(root.name())).in_closure(closure);
    let fault = Fault::of(Thing::Runtime(needed)).with(runtime.name());
    let (faults, count) =
        (affected.into_iter().map(|it| (fault.clone().at(&it.place), it)), objects.len());
    output.report(topic, faults, move |affected| {
        Wording::new(format!("{} has {what}, which {} cannot load", root.name(), runtime.name()))
            .evidence([
                &format!("this concerns {}", share(affected.len(), count, "code object")),
                &evidence,
            ])
            .with_tools_for(affected[0])
    });
}
