use crate::facts::{IcdFile, is_registered_icd};
use crate::stack::ICD;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "icd-library-missing",
    severity: Severity::Error,
    summary: "an .icd file names a library that is not shipped",
    breaks: "OpenCL programs do not find this platform",
    checks: "An `.icd` file names a library that neither the package nor its dependencies ship. With \
        `--installed`, it fires for any file in /etc/OpenCL/vendors whose library is not there.",
    exceptions: "The file is read as ocl-icd reads it, so a carriage return or a space is part of the name.",
    harm: "The ICD loader skips the driver without a word, and programs find no platform.",
    seen: "Inferred from how ocl-icd reads the file.",
    fix: "Write the library's soname into the .icd file, and depend on the package that ships it.",
    confirm: "cat -A {file}\ndpkg-deb -c {deb}",
    references: "libOpenCL(7)",
    run: &[Check::Closure(check), Check::Icd(check_installed)],
    supplied_by: Some(|_, closure, member| member.has_source_of(closure.root)),
    ..DEFAULTS
};

fn is_icd_provider(member: &Member) -> bool {
    member.package.provides().any(|it| it.name() == ICD)
}

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let supplies = |member: &Member| member.has_source_of(root);
    if !root.reads_bitcode() {
        return;
    }
    // Several drivers may share one ICD file, in a package that they depend on. It is judged with each.
    let is_shared =
        |it: &Member| !is_icd_provider(it) && it.package.dependencies().next().is_none();
    let has_driver = |it: &&Member| {
        is_icd_provider(it) && it.package.depends_on().any(|wanted| wanted.name() == root.name())
    };
    if is_shared(root) && world.stack.named(ICD, closure.architecture).iter().any(has_driver) {
        return;
    }
    let shared = closure
        .dependencies_of(root)
        .filter(|it| is_icd_provider(root) && it.is_read() && is_shared(it));
    let mut broken = Vec::new();
    for icd in [root]
        .into_iter()
        .chain(shared)
        .flat_map(|it| it.paths())
        .filter(|path| is_registered_icd(path))
    {
        if let Some(flaw) = flaw(closure, icd, output) {
            let thing = flaw.library.map(|it| Thing::Soname(it.to_owned())).unwrap_or_default();
            broken.push((Fault::of(thing).in_file(icd), (file_name(icd), flaw)));
        }
    }
    let is_only_the_file = is_shared(root)
        && root.component.is_none()
        && root.binaries().is_empty()
        && root.name().ends_with("-common");
    if !broken.is_empty() && is_only_the_file && world.stack.suites().is_empty() {
        output.undecided("its ICD file is for a driver that depends on it, and none was given");
    } else {
        let topic =
            Topic::new(root_and(closure, supplies)).key(stem(root.name())).in_closure(closure);
        output.report(topic, broken, move |broken| {
            Wording::new(format!("the ICD loader cannot find the library of {}", root.name()))
                .evidence(broken.iter().map(|(name, flaw)| format!("{name} {}", flaw.what)))
                .fix(broken.iter().find_map(|(_, flaw)| flaw.fix.clone()))
        });
    }
}

/// On a system, the library may be gone, and the file may be from no package.
fn check_installed<'a>(icd: &'a IcdFile, output: &mut Output<'a>) {
    if icd.resolves_to.is_none() {
        let message = format!("the ICD loader cannot find the library of {}", file_name(&icd.path));
        let evidence =
            format!("it names {:?}, which is nowhere that the dynamic linker looks", icd.library);
        output.report_alike(
            Topic::new(vec![icd.into()]).yielding(),
            [Fault::of_file(&icd.path)],
            Wording::new(message)
                .evidence([evidence])
                .in_place(Some(Place::of(format!("/{}", icd.path)))),
        );
    }
}

/// What is wrong with an ICD file.
#[derive(Clone)]
struct Flaw<'a> {
    /// The library that it names, if that is what is missing.
    library: Option<&'a str>,
    what: String,
    fix: Option<String>,
}

impl Flaw<'_> {
    fn of_file(what: impl ToString) -> Option<Self> {
        Some(Flaw { library: None, what: what.to_string(), fix: None })
    }
}

fn flaw<'a>(closure: &Closure<'a>, icd: &'a str, output: &mut Output<'a>) -> Option<Flaw<'a>> {
    let file = match closure.file(icd, Scope::Any, |it| it.is(Role::Driver)) {
        Answer::Found(file) => file,
        Answer::Missing => return Flaw::of_file("is a link that leads nowhere"),
        Answer::Unknown => return None,
    };
    let Some(text) = closure.stack.ledger.certain(|| file.member.text(file.path))? else {
        output
            .undecided(format!("{icd} leads to {}, which was not read as an ICD file", file.path));
        return None;
    };
    let name = text.split('\n').next().unwrap_or_default();
    if name.trim().is_empty() {
        return Flaw::of_file("has no name on its first line");
    } else if name != name.trim() {
        return Flaw::of_file(format!("names {name:?}, white space included"));
    }
    match closure.dlopen(name, None) {
        // The name of a dependency does not show that an ICD file is right, so it is read.
        Library::InUnread(member) => {
            member.require();
            None
        }
        Library::Missing | Library::Assumed => {
            let fix = match name.contains("/debian/") || name.starts_with("/build/") {
                true => Some(format!(
                    "The .icd file names a path of the build. Write `{}` into it.",
                    file_name(name)
                )),
                false => super::unresolved::advice([&closure.cause_for_library(name)]),
            };
            let what = format!("names {name}, which is not shipped where the dynamic linker looks");
            Some(Flaw { library: Some(name), what, fix })
        }
        Library::Found(_) | Library::Unknown => None,
    }
}
