use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "gpu-code-stripped",
    severity: Severity::Warning,
    summary: "a code object in a file of its own has lost its symbol table",
    breaks: "its GPU code objects are stripped, and may not load",
    checks: "An AMD code object for HSA is a file of its own, and has no `.symtab`.",
    harm: "The HIP runtime refuses it with `null sections(STRTAB)`, so its kernels do not load.",
    seen: "Reported in TheRock's pull request 4590. It was not run on a GPU.",
    fix: "Keep these files from dh_strip in debian/rules.",
    example: "override_dh_strip:\n\tdh_strip -X.hsaco -X.co",
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -SW {file} | grep -E '[.](dyn|sym|str)(sym|str|tab)'",
    references: "https://github.com/ROCm/TheRock/pull/4590",
    run: &[Check::Package(check)],
    prevents_use: true,
    judges_loose_files: true,
    ..DEFAULTS
};

fn check<'a>(_: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let mut files = member.code_in(&[Format::AmdCodeObject]);
    files.retain(|object| object.place.steps.is_empty());
    if files.is_empty() || !member.has_symbols() {
        return;
    }
    let is_stripped = |object: &&DeviceCode| {
        object.amd().is_some_and(|it| it.is_stripped && it.version.is_some())
    };

    let (count, stripped) = (files.len(), files.into_iter().filter(is_stripped));
    output.report(
        Topic::about(member),
        stripped.map(|it| (Fault::of_package().at(&it.place), it)),
        move |stripped| {
            Wording::new(format!(
                "no symbol table in {}",
                share(stripped.len(), count, "code object file")
            ))
            .evidence(["the section headers list no .symtab"])
        },
    );
}
