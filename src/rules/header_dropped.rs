use super::prelude::*;
use super::unresolved;
use crate::formats::references::Kind as Text;

pub const RULE: Rule = Rule {
    id: "header-dropped",
    severity: Severity::Error,
    summary: "a header includes another that the upload lost",
    breaks: "its headers include one that is no longer there",
    levels: "error or warning",
    checks: "A header includes another that the old version brought and the upload does not. That is an \
        error.",
    exceptions: "It is a warning if the include is under a condition.",
    harm: "Whatever includes that header no longer compiles. For a driver, that can be every kernel.",
    seen: "Inferred from the two file lists.",
    fix: "Install the header again, or depend on the package that has it.",
    fixed_in: PackagingFile::Rules,
    confirm: "grep -nF -e {text} {file}\ndpkg-deb -c {deb} | grep -F -e {text} || echo not shipped",
    references: "dh_missing(1)",
    run: &[Check::Closure(check)],
    ..DEFAULTS
};

fn check<'a>(_: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let missing = [Text::Include, Text::ConditionalInclude]
        .into_iter()
        .flat_map(|kind| closure.lost_headers(kind));
    output.report(
        unresolved::topic(closure),
        missing.map(unresolved::warning_unless_certain),
        move |missing| unresolved::wording(root, "has headers that cannot include", missing),
    );
}
