use super::prelude::*;
use super::unresolved;

pub const RULE: Rule = Rule {
    id: "symbol-unresolved",
    severity: Severity::Error,
    summary: "a library lacks a symbol version or a versioned symbol that a file needs",
    breaks: "fails to load: a library lacks a symbol that it needs",
    checks: "An ELF file of a GPU package needs a symbol version, or a versioned symbol, that the library which it \
        gets does not define. It is a warning if that library has no versions at all, since ld.so then only complains. \
        A plugin may take an unversioned import from its host, so one counts only if another version of the library has it: \
        see `breaks-reverse-dependency` and `partial-upgrade-breaks`. A library \
        outside the GPU packages is not fetched for this, and a base library is compared only by its versions.",
    harm: "ld.so refuses the file with `version not found`, or stops it with `undefined symbol`.",
    seen: "Seen to fail under ld.so, on generated libraries.",
    fix: "Depend on a version of the library that has these symbols, or rebuild against this one.",
    confirm: "objdump -T {file} | grep -F -e {text}\nobjdump -T {other_file} | grep -F -e {text} || echo not defined",
    references: "ld.so(8)\ndeb-symbols(5)",
    run: &[Check::Closure(check)],
    supplied_by: Some(supplies),
    prevents_use: true,
    ..DEFAULTS
};

/// LLVM's libraries have one version for each major, so an upload of them need not fetch every driver.
fn supplies<'a>(context: &RuleContext<'a>, closure: &Closure<'a>, member: &Member<'a>) -> bool {
    (closure.root.is_read() || !context.catalogue.is_llvm_library(member.name()))
        && unresolved::supplies_libraries(closure, member)
}

fn check<'a>(context: &RuleContext<'a>, closure: &Closure<'a>, output: &mut RuleOutput) {
    for is_versioned in [true, false] {
        if is_versioned && !context.is_for_gpus(closure) {
            continue;
        }
        let mut missing =
            if is_versioned { closure.unresolved(Kind::Symbol) } else { closure.lost_symbols() };
        missing.retain(|it| !it.reference.name.contains("ABIBreakingChecks"));
        if missing.is_empty() {
            continue;
        }
        let is_at_fault = |member: &Member| {
            missing.iter().any(|it| it.cause.member().is_some_and(|it| it.index == member.index))
        };
        let observation = unresolved::observation(
            closure,
            root_and(closure, is_at_fault),
            "cannot resolve",
            &missing,
        )
        .severity(missing.iter().all(|it| !it.reference.is_certain).then_some(Severity::Warning));
        output.observe(match is_versioned {
            true => observation,
            _ => Observation { is_fallout: true, ..observation.key("unversioned") },
        });
    }
}
