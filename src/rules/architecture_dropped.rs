use super::prelude::*;
use crate::facts::BinaryStanza;
use crate::formats::packaging::architecture::{self, ALL};

pub const RULE: Rule = Rule {
    id: "architecture-dropped",
    severity: Severity::Warning,
    summary: "debian/control no longer builds a package for an architecture",
    breaks: "is no longer built for some architectures",
    checks: "With `--suite`, the archive's version builds a package for one of the suite's \
        architectures, and the Architecture field in debian/control now leaves that out.",
    exceptions: "A package that becomes `Architecture: all` loses nothing.\n\
        A package that is no longer built at all belongs to `file-dropped`.",
    harm: "Users of that architecture get no further version. The old packages stay in unstable, \
        and keep the upload out of testing until they are removed.",
    seen: "Inferred from the suite's indexes.",
    fix: "Restore the architecture in debian/control, or ask ftp.debian.org to remove its packages.",
    may_be_intended: true,
    confirm: "apt-cache showsrc {text} | grep arch=\ngrep -E '^(Package|Architecture):' {file}",
    references: "deb-src-control(5)",
    run: &[Check::Source(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, tree: &'a SourceTree, output: &mut Output<'a>) {
    let baseline = &world.stack.inventory.baseline;
    if baseline.origin.is_none() {
        return;
    }
    for BinaryStanza { name, architectures } in
        tree.binaries.iter().filter(|it| it.architectures != [ALL])
    {
        let in_the_suite = world.stack.packages().iter().map(|it| &it.package).filter(|it| {
            it.listed.is_some() && it.name == *name && it.source == tree.name && !it.is_cruft()
        });
        let declared = baseline.architectures.get(name).into_iter().flatten();
        let mut lost =
            BTreeSet::from_iter(declared.chain(in_the_suite.map(|it| &it.architecture)).cloned());
        lost.retain(|it| it != ALL && !architecture::list_matches(architectures, it));
        let faults = lost.into_iter().map(|it| {
            (Fault::of(Thing::Named(it.clone())).in_file("debian/control").with(name), it)
        });
        output.report(Topic::new(vec![tree.into()]).key(stem(name)), faults, move |lost| {
            Wording::new(format!("{name} is no longer built for {}", listed(lost)))
                .evidence([format!(
                    "debian/control has `Architecture: {}`",
                    architectures.join(" ")
                )])
                .text(&tree.name)
        });
    }
}
