use super::{
    Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope, root_and,
};
use crate::facts::{file_name, is_icd, stem};
use crate::policy::Role;
use crate::severity::Severity;
use crate::stack::{Closure, Library, Member, Need};

pub const RULE: Rule = Rule {
    id: "icd-library-missing",
    severity: Severity::Error,
    summary: "an .icd file names a library that is not shipped",
    breaks: "OpenCL programs do not find this platform",
    checks: "An `.icd` file names a library that the package's closure does not ship. The file is read as ocl-icd \
        reads it: the first line without its newline, so a carriage return or a space is part of the name. With \
        `--installed`, each file in /etc/OpenCL/vendors must also lead to a library that is there.",
    harm: "The ICD loader skips the driver without a word, and programs find no platform.",
    seen: "Inferred from how ocl-icd reads the file.",
    fix: "Write the library's soname into the .icd file, and depend on the package that ships it.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "cat -A {file}\ndpkg-deb -c {deb}",
    references: "libOpenCL(7)",
    reads: Reads::own(Scope::Drivers, &[Fact::Texts, Fact::Loading]),
    check: Check::Packages(check),
};

enum Fault<'a> {
    /// The file itself is wrong.
    Certain(String),
    /// Unless a package that is not at hand ships that name.
    NotFound(&'a str, String),
    Unread(&'a str),
}

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in context.driver_closures() {
        let root = closure.root;
        let supplies = |member: &Member| member.has_source_of(root);
        if !output.can_judge(closure, supplies) {
            continue;
        }
        let mut broken = Vec::new();
        for icd in root.package.contents().paths().filter(|path| is_icd(path)) {
            let involved = || root_and(closure, supplies);
            match fault(closure, icd) {
                Some(Fault::Certain(what)) => broken.push((icd, what)),
                Some(Fault::NotFound(name, what)) => {
                    let is_likely =
                        |need: &Need| need.is(Role::Driver) || need.is_named_for(file_name(name));
                    if !output.lacks_likeliest(involved(), closure.all_needs(), is_likely) {
                        broken.push((icd, what));
                    }
                }
                Some(Fault::Unread(path)) => output.undecided(
                    involved(),
                    format!("{icd} leads to {path}, which was not read as an ICD file"),
                ),
                None => {}
            }
        }
        if !broken.is_empty() {
            let message = format!("the ICD loader cannot find the library of {}", root.name());
            output.observe(
                Observation::new(root_and(closure, supplies), message)
                    .key(stem(root.name()))
                    .evidence(
                        broken.iter().map(|(icd, fault)| format!("{} {fault}", file_name(icd))),
                    )
                    .in_closure(closure)
                    .files(broken.iter().map(|(icd, _)| icd)),
            );
        }
    }
    // On a system, the library may be gone, and the file may be from no package.
    for icd in context.stack.inventory.icds.iter().filter(|icd| icd.resolves_to.is_none()) {
        if !output.observations.iter().any(|known| known.paths.contains(&icd.path)) {
            let message =
                format!("the ICD loader cannot find the library of {}", file_name(&icd.path));
            let evidence = format!(
                "it names {:?}, which is nowhere that the dynamic linker looks",
                icd.library
            );
            output.observe(
                Observation::new(vec![icd.into()], message)
                    .evidence([evidence])
                    .in_system_file(&icd.path),
            );
        }
    }
}

fn fault<'a>(closure: &Closure<'a>, icd: &'a str) -> Option<Fault<'a>> {
    let Some((holder, path)) = closure.tree.find_file(icd) else {
        return Some(Fault::NotFound(icd, "is a link that leads nowhere".to_owned()));
    };
    let Some(text) = closure.member(holder).package.contents().texts.get(path) else {
        return Some(Fault::Unread(path));
    };
    Some(match text.split('\n').next().unwrap_or_default() {
        name if matches!(closure.library(name, closure.root, None), Library::Found(..)) => {
            return None;
        }
        name if name.trim().is_empty() => {
            Fault::Certain("has no name on its first line".to_owned())
        }
        name if name != name.trim() => {
            Fault::Certain(format!("names {name:?}, white space included"))
        }
        name => Fault::NotFound(
            name,
            format!("names {name}, which is not shipped where the dynamic linker looks"),
        ),
    })
}
