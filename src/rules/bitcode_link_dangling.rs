use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::{Lookup, Member, file_name, stem};
use crate::limits;
use crate::policy::Kind;
use crate::severity::Severity;
use crate::words::counted;

pub const RULE: Rule = Rule {
    id: "bitcode-link-dangling",
    severity: Severity::Error,
    summary: "a link to bitcode leads nowhere",
    checks: "A `.bc` link leads to no file in the package's closure, or in a circle.",
    harm: "Drivers pick a device library by the GPU's name, through such links. On that GPU no kernel builds.",
    fix: "Build and install the link's target, or drop the link from the package's .install or .links file.",
    example: "",
    confirm: "ls -l {file}\nls -lL {file}",
    references: "symlink(7)",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in &case.closures {
        let root = closure.root;
        let supplies =
            |member: &Member| member.is(Kind::DeviceLibrary) && root.is(Kind::DeviceLibrary);
        let Some(parties) = verdicts.parties_to(closure, supplies) else { continue };
        let needs = closure.needs();
        let (mut dangling, mut is_undecided) = (Vec::new(), false);
        for link in root.package.contents().links.keys().filter(|path| path.ends_with(".bc")) {
            match closure.find(link) {
                Lookup::File(..) => {}
                Lookup::Missing(_) if !needs.is_empty() => is_undecided = true,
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
            verdicts.lacks_likeliest(parties.clone(), needs, |member| !member.is(Kind::Toolchain));
        }
        if !dangling.is_empty() {
            let message =
                format!("no bitcode behind {} of {}", counted(dangling.len(), "link"), root.name());
            let evidence =
                dangling.iter().map(|(link, end)| format!("{} leads {end}", file_name(link)));
            let observation =
                Observation::new(parties, message).key(stem(root.name())).in_package(root);
            verdicts.observe(
                observation.evidence(evidence).files(dangling.iter().map(|(link, _)| link)),
            );
        }
    }
}
