use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::BUILT_USING;
use crate::formats::Major;
use crate::formats::packaging::relations::{Alternative, without_epoch};
use crate::policy::{Catalogue, List};
use crate::severity::Severity;
use crate::stack::{Origin, Pin};
use crate::words::listed;

pub const RULE: Rule = Rule {
    id: "static-llvm-undeclared",
    severity: Severity::Info,
    summary: "a static LLVM is not named in Static-Built-Using",
    breaks: "does not declare its static LLVM",
    checks: "LLVM is linked statically, and neither Static-Built-Using nor Built-Using names it.",
    harm: "Nothing tells the archive to rebuild the package when that LLVM is fixed.",
    seen: "Inferred. No kernel fails.",
    fix: "Name LLVM's source package and version in Static-Built-Using, through a substitution variable.",
    example: "Static-Built-Using: ${llvm:Source}\n\n\
        LLVM_SOURCE = $(shell dpkg-query -W \\\n\
        \t-f '$${source:Package} (= $${source:Version})' llvm-21-dev)\n\
        override_dh_gencontrol:\n\tdh_gencontrol -- '-Vllvm:Source=$(LLVM_SOURCE)'",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Static-Built-Using Built-Using\nreadelf -p .rodata {file} | grep -E 'LLVM[0-9]+[.]'",
    references: "deb-control(5)",
    reads: Reads::own(Scope::Any, &[Fact::HostCode]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for member in
        context.subjects().iter().filter(|member| !context.stack.is_built_with_llvm_itself(member))
    {
        let relations = BUILT_USING.iter().filter_map(|field| member.package.relations.get(*field));
        let declared: Vec<Major> = relations
            .flatten()
            .flat_map(|item| &item.alternatives)
            .filter_map(|source| major_of(source, context.catalogue))
            .collect();
        let is_undeclared = |pin: &&Pin| {
            pin.origin == Origin::Static && !declared.iter().any(|major| pin.majors.contains(major))
        };
        let undeclared: Vec<&Pin> = member.pins.iter().filter(is_undeclared).collect();
        if !undeclared.is_empty() {
            let majors = listed(undeclared.iter().flat_map(|pin| &pin.majors));
            let observation = Observation::about(
                member,
                format!("holds a static LLVM {majors} that Static-Built-Using does not name"),
            );
            output.observe(
                observation
                    .inferred()
                    .evidence(&undeclared)
                    .files(undeclared.iter().filter_map(|pin| pin.path.as_ref())),
            );
        }
    }
}

/// A source of LLVM with no major in its name, such as a snapshot, has it in its version.
fn major_of(source: &Alternative, catalogue: &Catalogue) -> Option<Major> {
    catalogue.major_of_package(source.name()).or_else(|| {
        let version = source
            .version()
            .filter(|_| catalogue.patterns(List::ToolchainSources).matches(source.name()))?;
        Major::in_version(without_epoch(&version))
    })
}
