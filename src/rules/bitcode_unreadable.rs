use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "bitcode-unreadable",
    severity: Severity::Error,
    summary: "a bitcode file is cut short or malformed",
    breaks: "ships bitcode that LLVM cannot read",
    checks: "A file, or a member of a static library, starts as LLVM bitcode or SPIR-V and is cut short or malformed.",
    harm: "LLVM refuses the file when a driver loads it, and no other rule can say what is in it.",
    seen: "Seen to fail: `llvm-dis` refuses such a file.",
    fix: "Rebuild the package. If the damage returns, look in debian/rules for a step that rewrites the file, \
        and exclude it there.",
    example: "override_dh_strip:\n\tdh_strip -X.bc",
    fixed_in: PackagingFile::Rules,
    confirm: "llvm-dis-{llvm} -o /dev/null {file}",
    references: "llvm-bcanalyzer(1)",
    run: &[Check::Package(check)],
    judges_loose_files: true,
    ..DEFAULTS
};

fn check<'a>(_: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let faults = member.damaged_modules().iter().map(|it| (Fault::of_file(&it.path), it));
    output.report(Topic::about(member), faults, |damaged| {
        Wording::new(format!("{} cannot be read", counted(damaged.len(), "module")))
            .evidence(damaged.iter().map(|it| format!("{}: {}", file_name(&it.path), it.cause)))
    });

    // Elsewhere a `.bc` file may well be a script for the calculator.
    if member.role.is_some() {
        let modules = member.code_in(&[Format::LlvmBitcode, Format::Spirv]);
        let known: BTreeSet<&str> = modules.iter().map(|it| it.place.path.as_str()).collect();
        let named_so =
            member.files().filter(|path| path.ends_with(".bc") || path.ends_with(".spv"));
        let others =
            abridged(named_so.filter(|path| !known.contains(path) && !member.has_gap_in(path)), 3);
        if !others.is_empty() {
            output.undecided(format!(
                "named as bitcode or SPIR-V, and not starting as such: {others}"
            ));
        }
    }
}
