use std::collections::{BTreeSet, HashMap};

use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::BitcodeModule;
use crate::severity::Severity;
use crate::words::{counted, listed};

pub const RULE: Rule = Rule {
    id: "bitcode-wrong-architecture",
    severity: Severity::Error,
    summary: "bitcode for a CPU is in a package of another architecture",
    breaks: "ships a kernel library for the wrong CPU",
    checks: "A stand-alone module for a Linux CPU is in an `Architecture: all` package, or in a package of another \
        architecture. A package outside the stack may have such modules beside its own, as compilers do.",
    harm: "Users get the kernel library of the machine that built the package, and theirs is missing.",
    seen: "Reported in pocl issue 359.",
    fix: "Install the module in an `Architecture: any` package, and compile it for `DEB_HOST_GNU_TYPE`.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Architecture\n{module} | llvm-dis-{llvm} | grep 'target triple'",
    references: "https://github.com/pocl/pocl/issues/359",
    reads: Reads::own(Scope::Any, &[Fact::Modules]),
    check: Check::Packages(check),
};

fn check<'a>(context: &RuleContext<'a>, output: &mut RuleOutput) {
    let (targets, mut homes) = (&context.catalogue.targets, HashMap::new());
    for member in context.subjects() {
        let own = &member.package.architecture;
        // A port with another C library, such as musl-linux-amd64, ends in the name of its processor.
        let processor = own.rsplit('-').next().unwrap_or(own);
        let mut has_native = false;
        let is_foreign = |module: &&'a BitcodeModule| {
            let homes = homes
                .entry(module.triple())
                .or_insert_with(|| targets.architectures_of(module.triple()));
            has_native |= homes.contains(&processor);
            module.place.is_stand_alone() && !homes.is_empty() && !homes.contains(&processor)
        };
        let foreign: Vec<_> = member.package.contents().bitcode.iter().filter(is_foreign).collect();
        if !foreign.is_empty() && (member.role.is_some() || !has_native) {
            let triples: BTreeSet<&str> = foreign.iter().map(|module| module.triple()).collect();
            let message =
                format!("bitcode for {} in a package of architecture {own}", listed(triples));
            let evidence = format!("the target triple of {}", counted(foreign.len(), "module"));
            output.observe(
                Observation::about(member, message).evidence([evidence]).modules(&foreign),
            );
        }
    }
}
