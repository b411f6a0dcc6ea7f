use super::prelude::*;
use super::unresolved;
use crate::formats::references::Kind as Text;

pub const RULE: Rule = Rule {
    id: "dev-file-unresolved",
    severity: Severity::Warning,
    summary: "a CMake or pkg-config file requires something that is not pulled in",
    breaks: "its CMake or pkg-config files require something that it does not depend on",
    levels: "error or warning",
    checks: "A CMake or pkg-config file of a GPU package requires a file, library or package that Depends \
        does not bring. It is an error if the upload brings the fault, and otherwise a warning.",
    exceptions: "It stays a warning if Recommends or Suggests bring what is missing.\n\
        What CMake does under a condition does not count.\n\
        CMake's own Find modules are taken to be there.",
    harm: "`find_package`, pkg-config or the link fails in a build that has only the package's dependencies.",
    seen: "Seen to fail: `find_package(rocfft)` in sid does not find hip.",
    fix: "Ship what the file requires, or correct the file.",
    confirm: "grep -nF -e {text} {file}\ndpkg-deb -f {deb} Depends Recommends",
    references: "cmake-packages(7)\npkg-config(1)",
    run: &[Check::Closure(check)],
    is_only_new_outside_gpus: true,
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    if !closure.is_judged_in_full() || !world.follows_references(closure) {
        return;
    }
    let kinds = [Text::CmakePackage, Text::PkgConfigPackage, Text::BuildFile, Text::LinkLibrary];
    let missing = kinds.into_iter().flat_map(|kind| closure.unresolved(Kind::Text(kind)));
    let faults = missing.map(|it| {
        (unresolved::fault(&it).certain_to_fail(!unresolved::is_recommended(root, &it)), it)
    });
    output.report(unresolved::topic(closure), faults, move |missing| {
        let names = BTreeSet::from_iter(
            missing.iter().map(|it| file_name(&unresolved::name_of(it)).to_owned()),
        );
        let names = abridged(names, 2);
        unresolved::wording(root, "has CMake or pkg-config files that cannot find", missing)
            .breaks(format!(
                "its CMake or pkg-config files require {names}, which Depends does not bring"
            ))
            // The file may spell the directory with a variable.
            .text(file_name(&missing[0].reference.name))
    });
}
