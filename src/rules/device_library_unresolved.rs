use crate::formats::device::spirv::{Callers, demangled};

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "device-library-unresolved",
    severity: Severity::Error,
    summary: "a device library's SPIR-V calls a function that nothing defines",
    breaks: "kernels that call some built-in functions fail to build",
    levels: "error or warning",
    checks: "A function that a device library's SPIR-V exports calls another that nothing defines. That is \
        an error.",
    exceptions: "It is a warning if only functions on `half` are affected.",
    harm: "With rusticl, a kernel fails to build with `nir_shader not fully linked` if it calls a function that \
        reaches the import.",
    seen: "Seen to fail: `sin`, `cos`, `tan` and `fma` with libclc 22 and rusticl. The case of `half` was not run.",
    fix: "Add the source file that defines the function to libclc's list for its SPIR-V targets, and rebuild.",
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | spirv-dis | grep Import | grep -F -e {text}",
    references: "spirv-dis(1)",
    run: &[Check::Package(check)],
    ..DEFAULTS
};

const NAMED_FUNCTIONS: usize = 12;

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    if !member.is(Role::DeviceLibrary) {
        return;
    }
    let supplied = world.catalogue.patterns(List::SpirvSupplied);

    let mut faults = Vec::new();
    for module in member.code_in(&[Format::Spirv]) {
        for (symbol, callers) in module.spirv().into_iter().flat_map(|detail| &detail.callers) {
            let (name, _) = demangled(symbol);
            let fault = Fault::of(Thing::Function(symbol.clone()))
                .at(&module.place)
                .severity(callers.only_half.then_some(Severity::Warning));
            faults.extend((!supplied.matches(name)).then_some((fault, (name, callers))));
        }
    }
    output.report(Topic::about(member), faults, word);
}

fn word(imports: &[(&str, &Callers)]) -> Wording {
    let mut callers_of: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
    imports
        .iter()
        .for_each(|(name, callers)| callers_of.entry(name).or_default().extend(&callers.names));
    let mut functions = Vec::from_iter(BTreeSet::from_iter(callers_of.values().flatten()));
    // The names that users call are short, and libclc's own are long.
    functions.sort_by_key(|name| name.len());
    let kind = if imports.iter().all(|(_, it)| it.only_half) { " on half" } else { "" };
    let mut lists = Lists::default();
    let evidence = callers_of.iter().map(|(name, callers)| {
        format!("{name} is reached from {}{kind}", lists.abridged(callers, NAMED_FUNCTIONS))
    });
    Wording::new(format!("its SPIR-V imports {}, which nothing defines", listed(callers_of.keys())))
        .breaks(format!("kernels that call {}{kind} fail to build", abridged(functions, 4)))
        .evidence(evidence)
        .lists(lists)
        .text(imports[0].0)
}
