use std::collections::BTreeMap;

use super::{
    Check, Fact, Observation, PackageRef, PackagingFile, Reads, Rule, RuleContext, RuleOutput,
    Scope,
};
use crate::facts::{Binary, stem};
use crate::policy::Role;
use crate::scan::probes::{ABI_CHECKS_OFF, ABI_CHECKS_ON, abi_checks};
use crate::severity::Severity;
use crate::stack::{Closure, Library, Member};

pub const RULE: Rule = Rule {
    id: "llvm-abi-checks-mismatch",
    severity: Severity::Error,
    summary: "a library and its libLLVM differ in LLVM's ABI-breaking checks",
    breaks: "fails to load with its libLLVM",
    checks: "An ELF file imports `llvm::EnableABIBreakingChecks` and its libLLVM defines \
        `llvm::DisableABIBreakingChecks`, or the reverse.",
    harm: "It was compiled against an LLVM with assertions and runs against one without, or the reverse. Their \
        data structures differ, so the dynamic linker refuses to load it.",
    seen: "Inferred: the dynamic linker finds no definition of the symbol.",
    fix: "Rebuild against the `llvm-N-dev` that belongs to the libLLVM in the archive, and do not define \
        `LLVM_ENABLE_ABI_BREAKING_CHECKS` in debian/rules.",
    example: "",
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -W --dyn-syms {file} | grep ABIBreakingChecks",
    references: "pocl-devel mailing list, December 2018",
    reads: Reads::own(Scope::Any, &[Fact::HostCode]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in &context.closures {
        let defines_checks = |member: &Member| {
            member.package.contents().binaries.iter().any(|binary| abi_checks(binary).is_some())
        };
        if output
            .can_judge(closure, |member| defines_checks(member) && closure.root.is(Role::Driver))
        {
            check_root(context, closure, output);
        }
    }
}

fn check_root(context: &RuleContext, closure: &Closure, output: &mut RuleOutput) {
    let root = closure.root;
    let mut clashes: BTreeMap<(usize, bool), Vec<&Binary>> = BTreeMap::new();
    for binary in &root.package.contents().binaries {
        let imports = |symbol| binary.elf.imports.contains(symbol);
        let libraries: Vec<_> = binary
            .elf
            .needed
            .iter()
            .filter(|name| context.catalogue.llvm_library(name).is_some())
            .collect();
        if libraries.is_empty() || imports(ABI_CHECKS_ON) == imports(ABI_CHECKS_OFF) {
            continue;
        }
        let checks_of = |name: &&String| match closure.library(name, root, Some(binary)) {
            Library::Found(supplier, library) => Some((supplier, abi_checks(library?)?)),
            _ => None,
        };
        match libraries.iter().find_map(checks_of) {
            Some((supplier, on)) if on != imports(ABI_CHECKS_ON) => {
                clashes.entry((supplier.index, on)).or_default().push(binary)
            }
            Some(_) => {}
            None => drop(output.lacks(vec![root.into()], closure.libllvm_needs())),
        }
    }
    for ((supplier, on), binaries) in clashes {
        let supplier = &context.stack.members[supplier];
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
        let observation = Observation::new(vec![PackageRef::from(root), supplier.into()], message)
            .key(stem(root.name()));
        output.observe(
            observation
                .evidence(evidence)
                .in_closure(closure)
                .files(binaries.iter().map(|binary| &binary.path)),
        );
    }
}
