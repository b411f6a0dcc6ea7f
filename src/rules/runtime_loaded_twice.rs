use super::prelude::*;
use crate::graph::walk;
use crate::policy::LlvmLibraryKind;
use crate::resolve::Object;

pub const RULE: Rule = Rule {
    id: "runtime-loaded-twice",
    severity: Severity::Warning,
    summary: "one file loads two HIP runtimes or two libLLVMs",
    breaks: "may load two versions of one runtime into a process",
    checks: "What one ELF file of a GPU package needs, at any depth, includes two sonames of the HIP runtime or of libLLVM.",
    harm: "Each copy keeps its own state, so a stream, a buffer or a module from one is invalid in the other.",
    seen: "Inferred from how ld.so loads both. It was not run on a GPU.",
    fix: "Rebuild the packages against one version, and keep older builds out with a version bound or Breaks.",
    confirm: "readelf -d {file} | grep NEEDED\nreadelf -d {other_file} | grep NEEDED",
    references: "ld.so(8)",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, closure, member| super::unresolved::supplies_libraries(closure, member)),
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let catalogue = world.catalogue;
    if !world.judges_loading(closure) {
        return;
    }
    let hip = catalogue.patterns(List::HipRuntime);
    let is_libllvm = |name: &str| {
        catalogue
            .llvm_libraries_of(LlvmLibraryKind::Llvm)
            .any(|it| it.sonames.major_of(name).is_some())
    };
    check_runtime(
        closure,
        "HIP runtime",
        |name| hip.matches(name),
        |name| hip.matches(name),
        output,
    );
    check_runtime(closure, "libLLVM", is_libllvm, |name| catalogue.is_libllvm(name), output);
}

fn check_runtime<'a>(
    closure: &Closure<'a>,
    runtime: &str,
    is_soname: impl Fn(&str) -> bool,
    is_package: impl Fn(&str) -> bool,
    output: &mut Output<'a>,
) {
    let (linking, root) = (closure.linking(), closure.root);
    let mut users = vec![Vec::new(); linking.objects.len()];
    let mut direct: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, object) in linking.objects.iter().enumerate() {
        object.successors().into_iter().for_each(|needed| users[needed].push(index));
        for name in object.binary.elf.needed.iter().filter(|name| is_soname(name)) {
            direct.entry(name).or_default().push(index);
        }
    }
    // A library that is not read matters only if it may bring a runtime that is not seen yet.
    let is_new = |it: &Member| {
        is_package(it.name()) && !direct.keys().any(|soname| closure.is_named_for(it, soname))
    };
    for object in linking.objects.iter().filter(|_| !direct.is_empty()) {
        for (_, library) in closure.needed(&linking, object) {
            match closure.stack.ledger.unrecorded(library) {
                Library::Found(file) if file.member.is_read() => {
                    file.member.require_file(file.path);
                }
                Library::Found(crate::resolve::File { member, .. }) | Library::InUnread(member)
                    if closure.members_along(member, |_, _| true).any(is_new) =>
                {
                    member.require();
                }
                _ => {}
            }
        }
    }
    let reaching = direct.iter().filter(|_| direct.len() > 1);
    let reaching = Vec::from_iter(reaching.map(|(name, first)| {
        (name, first, BTreeSet::from_iter(walk(first.clone(), |it| users[it].clone())))
    }));

    // Files that load the same sonames are one topic, with the evidence of the first.
    let mut users: BTreeMap<Vec<&str>, Vec<(usize, &Object)>> = BTreeMap::new();
    for (index, object) in linking.of(root) {
        let loaded = Vec::from_iter(
            reaching.iter().filter(|(.., all)| all.contains(&index)).map(|(name, ..)| **name),
        );
        if loaded.len() > 1 {
            users.entry(loaded).or_default().push((index, object));
        }
    }
    for (sonames, files) in users {
        let (index, object) = files[0];
        let needer = |name: &str| {
            linking.loaded_by(index).find(|it| it.binary.elf.needed.iter().any(|it| it == name))
        };
        let needers = Vec::from_iter(sonames.iter().filter_map(|name| Some((name, needer(name)?))));
        let involved = [root].into_iter().chain(needers.iter().map(|(_, it)| it.member));
        let other = needers
            .iter()
            .map(|(_, it)| it.file())
            .find(|it| it.path != object.binary.path)
            .unwrap_or(object.file());
        let names = joined(&sonames, " and ");
        output.report_alike(
            Topic::new(involved.map(PackageRef::from).collect())
                .key(format!("{} {runtime}", stem(root.name())))
                .in_closure(closure),
            Fault::of(Thing::Named(names.clone()))
                .in_each(files.iter().map(|(_, it)| &it.binary.path)),
            Wording::new(format!("{} loads {names} into one process", root.name()))
                .evidence(needers.iter().map(|(name, it)| {
                    format!("{} of {} needs {name}", file_name(&it.binary.path), it.member.name())
                }))
                .against(other.member, Some(Place::of(other.path))),
        );
    }
}
