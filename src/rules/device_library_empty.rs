use crate::facts::Control;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "device-library-empty",
    severity: Severity::Error,
    summary: "a device library ships no device code",
    breaks: "is empty, so no kernel links",
    checks: "A device library package, other than a -dev or transitional one, ships no device code.",
    harm: "It meets a driver's dependency, and every kernel then fails to link.",
    seen: "Reported in LLVM issue 54979.",
    fix: "See in the build log whether any target was built, and that the package's .install file follows the \
        directory where upstream now puts the files.",
    fixed_in: PackagingFile::Rules,
    confirm: "dpkg-deb -c {deb}",
    references: "https://github.com/llvm/llvm-project/issues/54979",
    run: &[Check::Package(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    if should_hold_code(member.name(), world.catalogue)
        && !is_transitional(&member.package, world.catalogue)
        && world.ledger.search(|| member.device_code().pop()).is_missing()
    {
        let evidence = format!("none among {}", counted(member.files().count(), "file"));
        output.report_alike(
            Topic::about(member),
            [Fault::of_package()],
            Wording::new("ships no device code").evidence([evidence]),
        );
    }
}

fn should_hold_code(name: &str, catalogue: &Catalogue) -> bool {
    catalogue.role_of(name) == Some(Role::DeviceLibrary)
        && !catalogue.patterns(List::CompanionPackages).matches(name)
}

/// It says so, or stands for another device library.
fn is_transitional(package: &Control, catalogue: &Catalogue) -> bool {
    package.is_transitional()
        || package.depends_on().any(|wanted| should_hold_code(wanted.name(), catalogue))
}
