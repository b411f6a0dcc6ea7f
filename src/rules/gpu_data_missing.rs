use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "gpu-data-missing",
    severity: Severity::Warning,
    summary: "a library has code for a GPU, and none of its data for that GPU",
    breaks: "may fail on some of the GPUs that it is built for",
    checks: "A library has code for a GPU, and the files that it keeps for each GPU, as a `[[gpu_data]]` entry of \
        the policy describes them, have none for that one.",
    harm: "The library loads on that GPU, and aborts at the first call that needs the data.",
    seen: "Reported for rocBLAS: `Cannot read TensileLibrary.dat`. It was not run on a GPU.",
    fix: "Generate the data for the same GPU targets as the code, and install all of it.",
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | grep -aoE 'amdhsa--gfx[0-9a-z-]+' | sort -u\ndpkg-deb -c {deb} | grep -F -e {text}",
    references: "https://github.com/ROCm/Tensile/issues/1936",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, closure, member| member.has_source_of(closure.root)),
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let keeps_data =
        |path: &str| world.catalogue.gpu_data.iter().any(|data| data.named_in.matches(path));
    if !root.files().any(keeps_data) {
        return;
    }
    for (path, code) in closure.code_by_file(root) {
        let Some(library) = path.and_then(|path| root.binary(path)) else { continue };
        let (built, serving) = (closure.targets_of(&code), closure.serving());
        for (data, gpus) in closure.data_of(root, library) {
            let lacking = built.iter().flat_map(|target| serving.unserved(target, &gpus));
            let faults = Vec::from_iter(lacking.map(|gpu| {
                let sample = code
                    .iter()
                    .find(|it| world.catalogue.targets.processor_of(it) == gpu.processor);
                (
                    Fault::of(Thing::Gpu(gpu.to_string())).in_file(&library.path),
                    (gpu, sample.map(|it| &it.place)),
                )
            }));
            let has = if gpus.is_empty() { "no GPU".to_owned() } else { listed(&gpus) };
            let topic = Topic::new(root_and(closure, |it| it.has_source_of(root)))
                .key(format!("{} {}", stem(root.name()), data.name))
                .in_closure(closure);
            output.report(topic, faults, move |lacking| {
                let (gpus, (first, sample)) =
                    (listed(lacking.iter().map(|(gpu, _)| gpu)), &lacking[0]);
                Wording::new(format!("{} has code for {gpus}, and no {}", root.name(), data.name))
                    .evidence([format!("it has {} for {has}", data.name)])
                    .text(&first.processor)
                    .in_place(sample.cloned())
            });
        }
    }
}
