use super::prelude::*;
use crate::resolve::Shadow;

pub const RULE: Rule = Rule {
    id: "library-shadowed",
    severity: Severity::Warning,
    summary: "a package puts its own copy of a library before another package's",
    breaks: "replaces another package's library for every program",
    checks: "A package has a file in /etc/ld.so.conf.d that ldconfig reads before that of the architecture. It names \
        a directory with a soname that a package of another source has too. The users of that package are then judged \
        with this copy, for `breaks-reverse-dependency`. libOpenCL belongs to `icd-loader-shadowed`.",
    harm: "Every program gets this copy, whatever version it was built for.",
    seen: "Seen under ldconfig, on generated packages.",
    fix: "Depend on the library's own package, or remove the directory from ld.so.conf.d and find the copy by RUNPATH.",
    fixed_in: PackagingFile::Rules,
    confirm: "cat {file}\ndpkg-deb -c {deb} | grep -F -e {text}",
    references: "ldconfig(8)",
    run: &[Check::Closure(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let loader = world.catalogue.patterns(List::IcdLoader);
    report(closure, |soname| !loader.matches(soname), output);
}

pub fn report<'a>(
    closure: &Closure<'a>,
    is_wanted: impl Fn(&str) -> bool,
    output: &mut Output<'a>,
) {
    let root = closure.root;
    let shadows = if root.is_subject { closure.shadows() } else { Vec::new() };
    let shadows = shadows.into_iter().filter(|it| is_wanted(it.soname));
    let faults =
        shadows.map(|it| (Fault::of(Thing::Soname(it.soname.to_owned())).in_file(it.list), it));
    output.report(Topic::about(root), faults, move |shadows| {
        let sonames = listed(BTreeSet::from_iter(shadows.iter().map(|it| it.soname)));
        let describe = |Shadow { list, directory, soname, file, owner }: &Shadow| {
            let (list, holder) = (file_name(list), file.member.name());
            format!("{list} names /{directory}, where {holder} has {soname}, which hides that of {owner}")
        };
        Wording::new(format!("{} puts its own {sonames} before the system's", root.name()))
            .evidence(shadows.iter().map(describe))
            .text(shadows[0].soname)
    });
}
