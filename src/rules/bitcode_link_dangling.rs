use crate::limits;
use crate::system::Resolved;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "bitcode-link-dangling",
    severity: Severity::Error,
    summary: "a link to bitcode leads nowhere",
    breaks: "no kernel builds on some GPUs",
    checks: "A `.bc` link leads to no file of the package or of its dependencies, or it leads in a circle.",
    harm: "Drivers pick a device library by the GPU's name, through such links. On that GPU no kernel builds.",
    seen: "Inferred from how drivers open these files.",
    fix: "Build and install the link's target, or drop the link from the package's .install or .links file.",
    confirm: "ls -l {file}\nls -lL {file}",
    references: "symlink(7)",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, closure, member| {
        member.is(Role::DeviceLibrary) && closure.root.is(Role::DeviceLibrary)
    }),
    ..DEFAULTS
};

fn check<'a>(_: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let supplies = |member: &Member| member.is(Role::DeviceLibrary) && root.is(Role::DeviceLibrary);
    let mut dangling = Vec::new();
    for link in root.links().keys().filter(|path| path.ends_with(".bc")) {
        let end = match closure.resolve(link, Scope::Stack, |it| !it.is(Role::Toolchain)) {
            None | Some(Resolved::File(_)) => continue,
            Some(Resolved::Missing(end)) => format!("to /{end}, which is not shipped"),
            Some(Resolved::Directory(_)) => "to a directory".to_owned(),
            Some(Resolved::Loop) => format!("in a circle, or {}", limits::LINKS_FOLLOWED),
        };

        dangling.push((Fault::of_file(link), format!("{} leads {end}", file_name(link))));
    }
    let topic = Topic::new(root_and(closure, supplies)).key(stem(root.name())).in_closure(closure);
    output.report(topic, dangling, move |links| {
        Wording::new(format!(
            "no bitcode behind {} of {}",
            counted(links.len(), "link"),
            root.name()
        ))
        .evidence(links)
    });
}
