use std::collections::BTreeMap;

use super::{Case, Check, Observation, Party, Rule, Verdicts};
use crate::facts::probes::{ABI_CHECKS_OFF, ABI_CHECKS_ON};
use crate::facts::{Binary, Closure, Member, stem};
use crate::policy::Kind;
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "llvm-abi-checks-mismatch",
    severity: Severity::Error,
    summary: "a library and its libLLVM differ in LLVM's ABI-breaking checks",
    checks: "An ELF file imports `llvm::EnableABIBreakingChecks` and its libLLVM defines \
        `llvm::DisableABIBreakingChecks`, or the reverse.",
    harm: "It was compiled against an LLVM with assertions and runs against one without, or the reverse. Their \
        data structures differ, so the dynamic linker refuses to load it.",
    fix: "Rebuild against the `llvm-N-dev` that belongs to the libLLVM in the archive, and do not define \
        `LLVM_ENABLE_ABI_BREAKING_CHECKS` in debian/rules.",
    example: "",
    confirm: "readelf -W --dyn-syms {file} | grep ABIBreakingChecks",
    references: "pocl-devel mailing list, December 2018",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in &case.closures {
        let defines_checks = |member: &Member| {
            member.package.contents().binaries.iter().any(|binary| binary.abi_checks().is_some())
        };
        if verdicts
            .parties_to(closure, |member| defines_checks(member) && closure.root.is(Kind::Driver))
            .is_some()
        {
            check_root(case, closure, verdicts);
        }
    }
}

fn check_root(case: &Case, closure: &Closure, verdicts: &mut Verdicts) {
    let root = closure.root;
    let mut clashes: BTreeMap<(usize, bool), Vec<&Binary>> = BTreeMap::new();
    for binary in &root.package.contents().binaries {
        let imports = |symbol| binary.elf.imports.contains(symbol);
        let libraries: Vec<_> = binary
            .elf
            .needed
            .iter()
            .filter(|name| case.catalogue.llvm_library(name).is_some())
            .collect();
        if libraries.is_empty() || imports(ABI_CHECKS_ON) == imports(ABI_CHECKS_OFF) {
            continue;
        }
        match closure.abi_checks(|library| libraries.iter().any(|name| library.answers_to(name))) {
            Some((supplier, on)) if on != imports(ABI_CHECKS_ON) => {
                clashes.entry((supplier.index, on)).or_default().push(binary)
            }
            Some(_) => {}
            None => drop(verdicts.lacks(vec![root.into()], closure.libllvm_needs())),
        }
    }
    for ((supplier, on), binaries) in clashes {
        let supplier = &case.stack.members[supplier];
        let [defined, imported] = if on { ["Enable", "Disable"] } else { ["Disable", "Enable"] };
        let message = format!(
            "{} was built for another configuration of LLVM than {}",
            root.name(),
            supplier.name()
        );
        let evidence = [
            format!("{} imports llvm::{imported}ABIBreakingChecks", root.name()),
            format!("{} defines llvm::{defined}ABIBreakingChecks", supplier.name()),
        ];
        let observation = Observation::new(vec![Party::from(root), supplier.into()], message)
            .key(stem(root.name()));
        verdicts.observe(
            observation
                .evidence(evidence)
                .in_package(root)
                .files(binaries.iter().map(|binary| &binary.path)),
        );
    }
}
