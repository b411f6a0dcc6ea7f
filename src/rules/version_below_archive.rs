use super::prelude::*;
use crate::facts::BaselineKind;
use crate::formats::packaging::relations::compare_versions;

pub const RULE: Rule = Rule {
    id: "version-below-archive",
    severity: Severity::Error,
    summary: "the suite has a higher version of the package",
    breaks: "has a lower version than the archive's",
    checks: "The suite has a higher version of a package than the upload.",
    harm: "The archive rejects the upload, and apt does not upgrade to it.",
    seen: "Inferred from the suite's index.",
    fix: "Raise the version in debian/changelog. Look for a lost epoch, or for an upload by someone else.",
    confirm: "dpkg-deb -f {deb} Version\napt-cache policy {package}",
    references: "deb-version(7)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, _: &'a Upload<'a>, pair: &'a Pair<'a>, output: &mut Output<'a>) {
    let (Some(old), Some(new)) = (pair.old.filter(|_| pair.keeps_its_name()), pair.new) else {
        return;
    };
    let (was, is) = (&old.package, &new.package);
    // A local build of the same source lacks the suffix of a rebuild.
    let is_same_source = old.has_source_of(new) && was.source_version == is.source_version;
    if world.stack.inventory.baseline.kind == BaselineKind::Suite
        && !is_same_source
        && compare_versions(&is.version, &was.version).is_lt()
    {
        let message = format!("{} {} is below the archive's {}", is.name, is.version, was.version);
        let suite =
            was.listed.iter().map(|it| format!("{} has {} {}", it.suite, was.name, was.version));
        output.report_alike(
            Topic::about(new),
            [Fault::of_package()],
            Wording::new(message).evidence(suite),
        );
    }
}
