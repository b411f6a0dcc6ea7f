use super::unresolved;
use crate::resolve::Unresolved;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "library-unresolved",
    severity: Severity::Error,
    summary: "a library that a file needs or loads is not pulled in",
    breaks: "fails to load a library that it needs",
    levels: "error or warning",
    checks: "A file of a GPU package needs a library that ld.so would not find with only the package's \
        dependencies installed. That is an error, also for a library that the policy says is loaded \
        with dlopen.",
    exceptions: "It is a warning if a file merely names a GPU package's soname and calls dlopen, unless \
        Recommends, Suggests or the policy make that optional.\n\
        Base libraries such as libc are taken to be there. So is a library whose package is depended on and \
        is no GPU package.\n\
        LLVM's libraries belong to `llvm-dependency-missing`.",
    harm: "Where nothing else has installed the library, the file fails to load, or fails when it needs the library.",
    seen: "Seen to fail: sid's ocloc cannot compile without libigc and libigdfcl.",
    fix: "Ship the library, or depend on the package that does.",
    example: "Depends: libigc2, libigdfcl2, ${shlibs:Depends}",
    confirm: "grep -aoF -e {text} {file}\nreadelf -d {file} | grep -E 'NEEDED|PATH'\ndpkg-deb -f {deb} Depends",
    references: "ld.so(8)",
    run: &[Check::Closure(check)],
    supplied_by: Some(|world, closure, member| {
        !world.catalogue.is_llvm_library(member.name())
            && unresolved::supplies_libraries(closure, member)
    }),
    prevents_use: true,
    is_only_new_outside_gpus: true,
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    if !world.follows_references(closure) {
        return;
    }

    let root = closure.root;
    let (certain, probed): (Vec<_>, Vec<_>) =
        closure.unresolved(Kind::Library).into_iter().partition(|it| it.reference.is_certain);
    let names = |missing: &[Unresolved]| {
        listed(BTreeSet::from_iter(missing.iter().map(|it| &it.reference.name)))
    };

    let topic = unresolved::topic_with_suppliers(closure, &certain);
    output.report(
        topic,
        certain.into_iter().map(unresolved::warning_unless_certain),
        move |missing| {
            unresolved::wording(root, "cannot load", missing)
                .breaks(format!("fails to load {}", names(missing)))
        },
    );
    let topic = unresolved::topic_with_suppliers(closure, &probed)
        .key(format!("{} dlopen", stem(root.name())));
    output.report(
        topic,
        probed.into_iter().map(unresolved::warning_unless_certain),
        move |missing| {
            unresolved::wording(root, "cannot load", missing)
                .breaks(format!(
                    "does not depend on {}, which it loads with dlopen",
                    names(missing)
                ))
                .inferred()
        },
    );
}
