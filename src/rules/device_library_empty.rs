use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::Package;
use crate::policy::{Catalogue, Kind, List};
use crate::severity::Severity;
use crate::words::counted;

pub const RULE: Rule = Rule {
    id: "device-library-empty",
    severity: Severity::Error,
    summary: "a device library ships no device code",
    checks: "A device library package, other than a -dev or transitional one, ships no device code.",
    harm: "It meets a driver's dependency, and every kernel then fails to link.",
    fix: "See in the build log whether any target was built, and that the package's .install file follows the \
        folder where upstream now puts the files.",
    example: "",
    confirm: "dpkg-deb -c {deb}",
    references: "https://github.com/llvm/llvm-project/issues/54979",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for member in case.subjects() {
        let contents = member.package.contents();
        let is_empty =
            case.stack.device_code(member).next().is_none() && contents.unreadable.is_empty();
        if !is_empty
            || !should_hold_code(member.name(), case.catalogue)
            || is_transitional(member.package, case.catalogue)
        {
            continue;
        }
        if contents.gaps.is_empty() {
            let evidence = format!("none among {}", counted(contents.files.len(), "file"));
            verdicts
                .observe(Observation::about(member, "ships no device code").evidence([evidence]));
        } else {
            verdicts.doubt(vec![member.into()], "no device code in the files that could be read");
        }
    }
}

fn should_hold_code(name: &str, catalogue: &Catalogue) -> bool {
    catalogue.kind_of(name) == Some(Kind::DeviceLibrary)
        && !catalogue.patterns(List::CompanionPackages).matches(name)
}

/// It says so, or stands for another device library.
fn is_transitional(package: &Package, catalogue: &Catalogue) -> bool {
    let words = format!("{} {}", package.section, package.synopsis).to_lowercase();
    ["oldlibs", "metapackage", "transitional", "dummy"].iter().any(|word| words.contains(word))
        || package.depends_on().any(|wanted| should_hold_code(wanted.name(), catalogue))
}
