use super::other_world::Installation;
use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "dependency-has-fault",
    severity: Severity::Error,
    summary: "the upload newly pulls in a package that has an error",
    breaks: "now depends on a package that has a fault",
    checks: "The upload pulls in a GPU package that the old version did not, and that package has an error.",
    exceptions: "LLVM's own libraries and tools are not judged.",
    harm: "Users get that fault with the upload, and report it against this package.",
    seen: "Seen in sid, where Mesa moved to a libclc whose SPIR-V calls functions that nothing defines.",
    fix: "Keep the old dependency until the new one is fixed, or depend on a fixed version.",
    confirm: "dpkg-deb -f {deb} Depends",
    references: "deb-control(5)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

fn check<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let (Some(new), stack) = (pair.new.filter(|_| !upload.old.is_empty()), world.stack) else {
        return;
    };
    let earlier = upload.pulled_in_before();
    let closure = stack.closure(new, upload.architecture);
    // Another package of the upload is judged for what it brings.
    for member in closure.members_along(new, |_, to| !to.is_subject) {
        let is_judged = || {
            !member.is(Role::Toolchain)
                && !member.has_source_of(new)
                && world.ledger.unrecorded(|| stack.shows_gpu(member))
        };
        if earlier.contains(member.name()) || !is_judged() {
            continue;
        }
        if member.is_unmet() {
            member.require();
            continue;
        }
        let packages = Vec::from_iter(
            closure.members_along(member, |_, to| !to.is_unmet()).map(|it| stack.package_of(it)),
        );

        let all = world.faults_in(Installation { packages: &packages, former: None }, &[], output);
        for foreign in all.iter().filter(|it| it.severity == Severity::Error) {
            let (name, rule) = (member.name(), foreign.rule.id);
            let message = format!(
                "{} now pulls in {name} {}, which has the error {rule}",
                new.name(),
                member.package.version
            );
            output.report_alike(
                Topic::new(vec![new.into(), member.into()]).key(format!(
                    "{} {rule} {}",
                    stem(name),
                    foreign.key
                )),
                [Fault::of(Thing::Rule(rule.to_owned())).with(name)],
                foreign.worded_as(message),
            );
        }
    }
}
