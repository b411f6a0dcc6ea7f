use super::other_world::Installation;
use super::prelude::*;
use crate::change::Mix;

pub const RULE: Rule = Rule {
    id: "partial-upgrade-breaks",
    severity: Severity::Warning,
    summary: "the relations allow a mix of old and new packages that fails",
    breaks: "fails after a partial upgrade",
    checks: "With `--upgrade-from`, one GPU package of that suite may stay installed beside the upload, as \
        a dependency or a reverse dependency. That mix has an error or a warning that neither suite \
        has.",
    harm: "apt leaves the old package installed when only the new one is asked for, and the two may migrate to \
        testing apart.",
    seen: "Seen to fail: sid's Mesa with trixie's libclc-22, which has no SPIR-V.",
    fix: "Add a version bound or Breaks that forbids the mix.",
    confirm: "dpkg-deb -f {deb} Depends Breaks",
    references: "deb-control(5)",
    run: &[Check::Mix(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, new: &'a Member<'a>, mix: &Mix<'a>, output: &mut Output<'a>) {
    let Some((suite, older)) = world.older else { return };
    let (old, user) = (mix.old, mix.packages[0]);
    let architecture = mix
        .packages
        .iter()
        .map(|it| it.architecture.as_str())
        .find(|it| *it != "all")
        .unwrap_or("all");
    let architecture = world.stack.view_for(architecture).unwrap_or(architecture);
    let view = if mix.is_user { older } else { world.stack };
    let former = view.namesake(&mix.packages[1].name, architecture).map(|it| view.package_of(it));

    let mixed = || Installation { packages: &mix.packages, former };
    if world.faults_in(mixed(), &[], output).is_empty() {
        return;
    }
    let mut in_either_suite = Vec::new();
    for packages in
        [world.stack, older].map(|it| it.installation_of(&user.name, architecture)).iter().flatten()
    {
        in_either_suite.extend(world.faults_in(
            Installation { packages, former: None },
            &[],
            output,
        ));
    }

    let successor = world.stack.namesake(&old.name, architecture);
    let fixed = successor
        .map(|it| it.package.as_bound())
        .filter(|_| successor.is_some_and(|it| it.package.source_version != old.source_version));
    let is_direct = !mix.is_user && new.package.depends_on().any(|it| it.name() == old.name);
    let relation = match fixed {
        Some(version) if is_direct => format!("Depends: {} (>= {version})", old.name),
        None if is_direct => format!("Depends: {} (>> {})", old.name, old.version),
        Some(version) => format!("Breaks: {} (<< {version})", old.name),
        None => format!("Breaks: {} (<= {})", old.name, old.version),
    };
    let stale = PackageRef {
        is_subject: false,
        ..PackageRef::of_source(&old.name, &old.version, &old.architecture)
    };

    for foreign in world.faults_in(mixed(), &in_either_suite, output) {
        let message = format!(
            "{} can be installed with {suite}'s {} {}, and then {}",
            new.name(),
            old.name,
            old.version,
            foreign.wording.message
        );
        let key = format!("{} {} {}", stem(&old.name), foreign.rule.id, foreign.key);
        let fix =
            format!("Add `{relation}` to {}, so that both are upgraded together.", new.name());
        output.report_alike(
            Topic::new(vec![new.into(), stale.clone()]).key(key),
            [Fault::of(Thing::Rule(foreign.rule.id.to_owned())).with(&old.name)],
            foreign.worded_as(message).fix(fix),
        );
    }
}
