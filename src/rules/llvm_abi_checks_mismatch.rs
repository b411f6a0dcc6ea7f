use crate::scan::probes::{ABI_CHECKS_OFF, ABI_CHECKS_ON, abi_checks};

use super::prelude::*;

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
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -W --dyn-syms {file} | grep ABIBreakingChecks",
    references: "pocl-devel mailing list, December 2018",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, closure, member| {
        closure.root.is(Role::Driver) && member.binaries().iter().any(|it| abi_checks(it).is_some())
    }),
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let imports =
        |binary: &Binary| [ABI_CHECKS_ON, ABI_CHECKS_OFF].map(|it| binary.elf.imports.contains(it));
    if root.binaries().iter().all(|binary| imports(binary) == [false, false]) {
        return;
    }
    let linking = closure.linking();
    let mut clashes: BTreeMap<(usize, bool), (&Member, Vec<&str>)> = BTreeMap::new();
    for (_, object) in linking.of(root) {
        let [wants_on, wants_off] = imports(object.binary);
        let checks_of = |library: Library<'a>| match library {
            Library::Found(file) => {
                Some((file.member, abi_checks(file.member.binary(file.path)?)?))
            }
            Library::InUnread(member) if world.catalogue.is_libllvm(member.name()) => {
                member.require();
                None
            }
            _ => None,
        };
        let libraries = closure.needed(&linking, object).filter(|(name, _)| {
            wants_on != wants_off && world.catalogue.llvm_library(name).is_some()
        });
        if let Answer::Found((supplier, on)) =
            world.ledger.search(|| libraries.filter_map(|(_, it)| checks_of(it())).next())
            && on != wants_on
        {
            clashes
                .entry((supplier.index, on))
                .or_insert((supplier, Vec::new()))
                .1
                .push(&object.binary.path);
        }
    }
    for ((_, on), (supplier, paths)) in clashes {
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
        output.report_alike(
            Topic::new(vec![root.into(), supplier.into()])
                .key(stem(root.name()))
                .in_closure(closure),
            Fault::of_package().with(supplier.name()).in_each(paths),
            Wording::new(message).evidence(evidence),
        );
    }
}
