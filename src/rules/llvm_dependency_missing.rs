use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "llvm-dependency-missing",
    severity: Severity::Error,
    summary: "an LLVM library is needed and not depended on",
    breaks: "fails to load: no dependency on LLVM's library",
    checks: "A file needs libLLVM, libclang-cpp or libLLVMSPIRVLib, and no dependency of its package brings \
        that library.",
    harm: "Where nothing else has installed the library, the driver cannot be loaded, and the ICD loader skips it \
        without a word.",
    seen: "Inferred from how the dynamic linker works.",
    fix: "Put `${shlibs:Depends}` into the package's Depends, and do not exclude the file from dh_shlibdeps.",
    confirm: "dpkg-deb -f {deb} Depends\nreadelf -d {file} | grep NEEDED",
    references: "dpkg-shlibdeps(1)",
    run: &[Check::Closure(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let (root, catalogue) = (closure.root, world.catalogue);
    let is_undeclared = |soname: &str| {
        let mut relations = closure.members().flat_map(|member| member.package.depends_on());
        let Some((library, major)) = catalogue.llvm_library(soname) else { return false };
        !relations.any(|wanted| library.packages.major_of(wanted.name()) == Some(major))
    };
    if !root.is_subject
        || !root.binaries().iter().flat_map(|it| &it.elf.needed).any(|name| is_undeclared(name))
    {
        return;
    }
    let linking = closure.linking();
    let mut faults = Vec::new();
    for (_, object) in linking.of(root) {
        for (soname, library) in
            closure.needed(&linking, object).filter(|(name, _)| is_undeclared(name))
        {
            // dpkg-shlibdeps would have named the library's package, so an unread dependency is no excuse.
            let is_found = matches!(world.ledger.unrecorded(library), Library::Found(_));
            let may_be_private = || {
                object.binary.elf.loading.is_none()
                    && matches!(closure.cause_for_library(soname), Cause::OffSearchPath(_))
            };
            if !is_found && !may_be_private() {
                let path = object.binary.path.as_str();
                faults.push((
                    Fault::of(Thing::Soname(soname.to_owned())).in_file(path),
                    (soname, path),
                ));
            }
        }
    }
    output.report(Topic::about(root), faults, word);
}

/// Each soname comes with a file that needs it.
fn word(needed: &[(&str, &str)]) -> Wording {
    let mut users: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    needed
        .iter()
        .for_each(|(soname, path)| _ = users.entry(soname).or_default().insert(file_name(path)));
    let mut lists = Lists::default();
    Wording::new(format!("needs {} without a dependency on it", listed(users.keys())))
        .evidence(
            users.iter().map(|(soname, files)| {
                format!("{soname} is needed by {}", lists.abridged(files, 3))
            }),
        )
        .lists(lists)
}
