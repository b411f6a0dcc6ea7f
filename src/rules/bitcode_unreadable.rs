use std::collections::BTreeSet;

use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::file_name;
use crate::severity::Severity;
use crate::words::{abridged, counted};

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
    reads: Reads::own(Scope::Any, &[Fact::Modules]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for member in context.subjects() {
        let contents = member.package.contents();
        let damaged = &contents.unreadable;
        if !damaged.is_empty() {
            let evidence = damaged
                .iter()
                .map(|damage| format!("{}: {}", file_name(&damage.path), damage.cause));
            let observation = Observation::about(
                member,
                format!("{} cannot be read", counted(damaged.len(), "module")),
            );
            output.observe(
                observation.evidence(evidence).files(damaged.iter().map(|damage| &damage.path)),
            );
        }
        // Elsewhere a `.bc` file may well be a script for the calculator.
        if member.role.is_some() {
            let modules = contents.bitcode.iter().map(|module| &module.place.path);
            let modules = modules.chain(contents.spirv.iter().map(|module| &module.place.path));
            let known: BTreeSet<&String> = modules
                .chain(contents.gaps.iter().filter_map(|gap| Some(&gap.place.as_ref()?.path)))
                .collect();
            let is_named_so = |path: &&String| path.ends_with(".bc") || path.ends_with(".spv");
            let others = contents.files.iter().filter(is_named_so);
            let others = abridged(others.filter(|path| !known.contains(path)), 3);
            if !others.is_empty() {
                output.undecided(
                    vec![member.into()],
                    format!("named as bitcode or SPIR-V, and not starting as such: {others}"),
                );
            }
        }
    }
}
