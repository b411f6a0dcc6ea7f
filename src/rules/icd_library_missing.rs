use std::collections::HashSet;

use super::{Case, Check, Observation, Party, Rule, Verdicts};
use crate::facts::{Closure, Lookup, Member, file_name, is_icd, stem};
use crate::policy::Kind;
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "icd-library-missing",
    severity: Severity::Error,
    summary: "an .icd file names a library that is not shipped",
    checks: "An `.icd` file names a library that the package's closure does not ship. The file is read as ocl-icd \
        reads it: the first line without its newline, so a carriage return or a space is part of the name.",
    harm: "The ICD loader skips the driver without a word, and programs find no platform.",
    fix: "Write the library's soname into the .icd file, and depend on the package that ships it.",
    example: "",
    confirm: "cat -A {file}\ndpkg-deb -c {deb}",
    references: "libOpenCL(7)",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in &case.closures {
        let root = closure.root;
        let supplies = |member: &Member| {
            member.is(Kind::Driver) && member.package.source == root.package.source
        };
        let Some(parties) = verdicts.parties_to(closure, supplies) else { continue };
        let icds: Vec<&str> = root.package.contents().paths().filter(|path| is_icd(path)).collect();
        let libraries = if icds.is_empty() { HashSet::new() } else { closure.library_names() };
        let fault_of = |icd| Some((icd, fault(closure, &libraries, icd, &parties, verdicts)?));
        let broken: Vec<_> = icds.into_iter().filter_map(fault_of).collect();
        if !broken.is_empty() {
            let evidence = broken.iter().map(|(icd, fault)| format!("{} {fault}", file_name(icd)));
            let observation = Observation::new(
                parties,
                format!("the ICD loader cannot find the library of {}", root.name()),
            );
            let observation =
                observation.key(stem(root.name())).evidence(evidence).in_package(root);
            verdicts.observe(observation.files(broken.iter().map(|(icd, _)| icd)));
        }
    }
}

fn fault(
    closure: &Closure,
    libraries: &HashSet<&str>,
    icd: &str,
    parties: &[Party],
    verdicts: &mut Verdicts,
) -> Option<String> {
    let fault = match closure.find(icd) {
        Lookup::File(holder, path) => {
            let Some(text) = holder.package.contents().texts.get(path) else {
                verdicts.doubt(
                    parties.to_vec(),
                    format!("{icd} leads to {path}, which was not read as an ICD file"),
                );
                return None;
            };
            match text.split('\n').next().unwrap_or_default() {
                name if libraries.contains(name) => return None,
                name if name.starts_with('/') && closure.has_file(name) => return None,
                name if name.trim().is_empty() => {
                    return Some("has no name on its first line".to_owned());
                }
                name if name != name.trim() => {
                    return Some(format!("names {name:?}, white space included"));
                }
                name => {
                    format!("names {name}, which is not shipped where the dynamic linker looks")
                }
            }
        }
        _ => "is a link that leads nowhere".to_owned(),
    };
    let is_undecided = verdicts
        .lacks_likeliest(parties.to_vec(), closure.needs(), |member| member.is(Kind::Driver));
    (!is_undecided).then_some(fault)
}
