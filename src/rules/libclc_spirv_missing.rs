use crate::scan::probes;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "libclc-spirv-missing",
    severity: Severity::Error,
    summary: "rusticl comes without libclc's SPIR-V",
    breaks: "rusticl finds no device without libclc's SPIR-V",
    checks: "rusticl opens libclc's `.spv` files, and none of its dependencies ships them.",
    harm: "rusticl cannot set up any device, so its platform stays empty.",
    seen: "Reported in LLVM issue 138751.",
    fix: "Build libclc with `llvm-spirv-N` in Build-Depends and its `spirv-mesa3d-` and `spirv64-mesa3d-` targets, \
        and let Mesa depend on that libclc.",
    fixed_in: PackagingFile::Rules,
    confirm: "grep -aoE '/usr/[a-z0-9/._-]+[.]spv' {file}",
    references: "https://github.com/llvm/llvm-project/issues/138751",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, _, member| member.is(Role::DeviceLibrary)),
    ..DEFAULTS
};

/// The files that open libclc's SPIR-V, each with the paths that it names.
pub fn users<'a>(world: &World, member: &Member<'a>) -> Vec<(&'a Binary, Vec<&'a str>)> {
    let rusticl = world.catalogue.patterns(List::RusticlLibrary);
    let spirv = world.catalogue.patterns(List::LibclcSpirv);
    let files =
        member.files().filter(|path| rusticl.matches(path)).filter_map(|path| member.binary(path));
    let named = files.map(|it| {
        (it, Vec::from_iter(it.found(probes::RUNTIME_PATHS).filter(|path| spirv.matches(path))))
    });
    named.filter(|(_, paths)| !paths.is_empty()).collect()
}

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let (root, supplies) = (closure.root, |member: &Member| member.is(Role::DeviceLibrary));
    if !root.reads_bitcode() {
        return;
    }
    for (rusticl, paths) in users(world, root) {
        if !world
            .ledger
            .search(|| paths.iter().find_map(|it| closure.file(it, Scope::Stack, supplies).found()))
            .is_missing()
        {
            continue;
        }
        let libclc =
            root.known_major().map_or("libclc".to_owned(), |major| format!("libclc-{major}"));
        let involved = root_and(closure, supplies);
        let fix = (involved.len() == 1).then(|| format!("Add {libclc} to Depends."));
        output.report_alike(
            Topic::new(involved).key(stem(root.name())).in_closure(closure),
            [Fault::of_file(&rusticl.path)],
            Wording::new(format!("nothing that {} pulls in ships libclc's SPIR-V", root.name()))
                .inferred()
                .evidence(
                    paths.iter().map(|path| format!("{} names {path}", file_name(&rusticl.path))),
                )
                .fix(fix),
        );
    }
}
