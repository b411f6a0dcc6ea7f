use super::prelude::*;
use super::unresolved;
use crate::resolve::Unresolved;

pub const RULE: Rule = Rule {
    id: "symbol-unresolved",
    severity: Severity::Error,
    summary: "a library lacks a symbol version or a versioned symbol that a file needs",
    breaks: "fails to load: a library lacks a symbol that it needs",
    levels: "error or warning",
    checks: "A file of a GPU package needs a symbol or a symbol version that its library does not define. \
        That is an error.",
    exceptions: "It is a warning if the library has no versions at all, since ld.so then only complains.\n\
        A plugin may take a symbol from its host. So one without a version counts only if another version of \
        the library has it, or if a public library or a program no longer links the library that has it.\n\
        Libraries outside the GPU packages are not fetched for this, and base libraries are compared only by \
        their versions.",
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
fn supplies<'a>(world: &World<'a>, closure: &Closure<'a>, member: &Member<'a>) -> bool {
    (closure.root.is_read() || !world.catalogue.is_llvm_library(member.name()))
        && unresolved::supplies_libraries(closure, member)
}

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let mut report = |mut missing: Vec<Unresolved<'a>>, topic: fn(Topic) -> Topic| {
        // `llvm-abi-checks-mismatch` explains that one.
        missing.retain(|it| !it.reference.name.contains("ABIBreakingChecks"));
        let topic = topic(unresolved::topic_with_suppliers(closure, &missing));
        output.report(
            topic,
            missing.into_iter().map(unresolved::warning_unless_certain),
            move |missing| unresolved::wording(root, "cannot resolve", missing),
        );
    };
    if world.judges_loading(closure) {
        report(closure.unresolved(Kind::Symbol), |topic| topic);
    }
    report(closure.broken_imports(), |topic| topic.key("unversioned").blaming_a_dependency());
    if let Some(old) = world.pair_of(root).and_then(|(_, pair)| pair.changed()) {
        report(closure.no_longer_linked(old), |topic| topic.key("not linked"));
    }
}
