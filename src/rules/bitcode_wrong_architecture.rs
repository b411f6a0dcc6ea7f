use std::collections::BTreeSet;

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::StoredModule;
use crate::formats::architecture;
use crate::severity::Severity;
use crate::words::{counted, listed};

pub const RULE: Rule = Rule {
    id: "bitcode-wrong-architecture",
    severity: Severity::Error,
    summary: "bitcode for a CPU is in a package of another architecture",
    checks: "A stand-alone module for a Linux CPU is in an `Architecture: all` package, or in a package of another \
        architecture.",
    harm: "Users get the kernel library of the machine that built the package, and theirs is missing.",
    fix: "Install the module in an `Architecture: any` package, and compile it for `DEB_HOST_GNU_TYPE`.",
    example: "",
    confirm: "dpkg-deb -f {deb} Architecture\n{module} | llvm-dis-{llvm} | grep 'target triple'",
    references: "https://github.com/pocl/pocl/issues/359",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for member in case.subjects() {
        let own = &member.package.architecture;
        // A port with another C library, such as musl-linux-amd64, ends in the name of its processor.
        let processor = own.rsplit('-').next().unwrap_or(own);
        let is_foreign = |module: &&StoredModule| {
            let homes = architecture::of_triple(module.triple());
            module.offset.is_none() && !homes.is_empty() && !homes.contains(&processor)
        };
        let foreign: Vec<_> = member.package.contents().bitcode().filter(is_foreign).collect();
        if !foreign.is_empty() {
            let triples: BTreeSet<&str> = foreign.iter().map(|module| module.triple()).collect();
            let message =
                format!("bitcode for {} in a package of architecture {own}", listed(triples));
            let evidence = format!("the target triple of {}", counted(foreign.len(), "module"));
            verdicts.observe(
                Observation::about(member, message).evidence([evidence]).modules(&foreign),
            );
        }
    }
}
