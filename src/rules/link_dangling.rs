use super::prelude::*;
use super::unresolved;
use crate::system::search_paths::asked_for_as;

pub const RULE: Rule = Rule {
    id: "link-dangling",
    severity: Severity::Warning,
    summary: "a link leads nowhere",
    breaks: "ships a dangling link",
    levels: "error, warning or info",
    checks: "A link of a GPU package leads to nothing that the package or its dependencies ship. It is an \
        error if a library is loaded through it, or if it is new and stands where the linker, the \
        compiler or a shell looks. Otherwise it is a warning.",
    exceptions: "It is info if Recommends or Suggests bring the target.\n\
        It is quiet in the documentation, and if ldconfig or an alternative mends the link.\n\
        Links to bitcode belong to `bitcode-link-dangling`.",
    harm: "Whatever opens the link fails, unless another package happens to be installed.",
    seen: "Seen in chroots with only Depends installed.",
    fix: "Install the link's target, or correct or drop the link.",
    confirm: "ls -l {file}\ndpkg-deb -f {deb} Depends",
    references: "symlink(7)",
    run: &[Check::Closure(check)],
    is_only_new_outside_gpus: true,
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;

    if !closure.is_judged_in_full() || !world.follows_references(closure) {
        return;
    }
    let (loaded, others): (Vec<_>, Vec<_>) =
        closure.unresolved(Kind::Link).into_iter().partition(|it| it.reference.is_certain);

    let faults =
        loaded.into_iter().map(|it| (unresolved::fault(&it).severity(Some(Severity::Error)), it));
    output.report(unresolved::topic(closure).key("library"), faults, move |links| {
        unresolved::wording(root, "has dangling links to libraries:", links)
            .breaks("its library cannot be loaded")
    });

    let faults = others.into_iter().map(|it| {
        let is_optional = unresolved::is_recommended(root, &it);
        let is_asked_for = asked_for_as(it.reference.file).is_some();
        (
            unresolved::fault(&it)
                .severity(is_optional.then_some(Severity::Info))
                .certain_to_fail(is_asked_for && !is_optional),
            it,
        )
    });
    output.report(unresolved::topic(closure), faults, move |links| {
        let first = links[0].reference.file;
        unresolved::wording(root, "has dangling links:", links).breaks(match links.len() {
            1 => format!("ships the dangling link /{first}"),
            count => format!("ships {count} dangling links, such as /{first}"),
        })
    });
}
