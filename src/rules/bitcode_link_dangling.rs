use crate::facts::{file_name, stem};
use crate::graph::Lookup;
use crate::limits;
use crate::policy::Role;
use crate::severity::Severity;
use crate::stack::Member;
use crate::words::counted;
use std::cell::LazyCell;

use super::{Check, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, root_and};

pub const RULE: Rule = Rule {
    id: "bitcode-link-dangling",
    severity: Severity::Error,
    summary: "a link to bitcode leads nowhere",
    breaks: "no kernel builds on some GPUs",
    checks: "A `.bc` link leads to no file in the package's closure, or in a circle.",
    harm: "Drivers pick a device library by the GPU's name, through such links. On that GPU no kernel builds.",
    seen: "Inferred from how drivers open these files.",
    fix: "Build and install the link's target, or drop the link from the package's .install or .links file.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "ls -l {file}\nls -lL {file}",
    references: "symlink(7)",
    reads: Reads::NO_CONTENT,
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in &context.closures {
        let root = closure.root;
        let supplies =
            |member: &Member| member.is(Role::DeviceLibrary) && root.is(Role::DeviceLibrary);
        if !output.can_judge(closure, supplies) {
            continue;
        }
        let involved = || root_and(closure, supplies);
        let needs = LazyCell::new(|| closure.needs());
        let (mut dangling, mut is_undecided) = (Vec::new(), false);
        for link in root.package.contents().links.keys().filter(|path| path.ends_with(".bc")) {
            match closure.tree.find(link) {
                Lookup::File(..) => {}
                Lookup::Missing(_)
                    if needs.iter().any(|need| !need.is_absent || !need.is(Role::Toolchain)) =>
                {
                    is_undecided = true
                }
                Lookup::Missing(end) => {
                    dangling.push((link, format!("to /{end}, which is not shipped")))
                }
                Lookup::Folder => dangling.push((link, "to a folder".to_owned())),
                Lookup::Circle => {
                    dangling.push((link, format!("in a circle, or {}", limits::LINKS_FOLLOWED)))
                }
            }
        }
        if is_undecided {
            output.lacks_likeliest(involved(), needs.clone(), |need| !need.is(Role::Toolchain));
        }
        if !dangling.is_empty() {
            let message =
                format!("no bitcode behind {} of {}", counted(dangling.len(), "link"), root.name());
            let evidence =
                dangling.iter().map(|(link, end)| format!("{} leads {end}", file_name(link)));
            let observation =
                Observation::new(involved(), message).key(stem(root.name())).in_closure(closure);
            output.observe(
                observation.evidence(evidence).files(dangling.iter().map(|(link, _)| link)),
            );
        }
    }
}
