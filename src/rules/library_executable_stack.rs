use crate::formats::packaging::relations::compare_versions;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "library-executable-stack",
    severity: Severity::Warning,
    summary: "a shared library asks for an executable stack",
    breaks: "cannot be loaded with dlopen under glibc 2.41",
    levels: "error or warning",
    checks: "A shared library of a GPU package asks for an executable stack. It is an error for a driver \
        where libc6 is 2.41 or later, and otherwise a warning.",
    exceptions: "On some architectures, a library that says nothing asks for one.",
    harm: "From 2.41 on, glibc refuses to `dlopen` such a library, and drivers are loaded that way. Before that, \
        it makes the stack of every thread executable.",
    seen: "Inferred from public reports. bookworm's libamdhip64-5 has the mark, and its glibc still loads it.",
    fix: "Give each assembly file a `.note.GNU-stack` section, or link with `-z noexecstack` in debian/rules.",
    example: "export DEB_LDFLAGS_MAINT_APPEND = -Wl,-z,noexecstack",
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -lW {file} | grep -E 'GNU_STACK|Flg'",
    references: "ld(1)",
    run: &[Check::Closure(check)],
    ..DEFAULTS
};

const FIRST_REFUSING_GLIBC: &str = "2.41~";

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    if !root.is_subject || !world.judges_loading(closure) {
        return;
    }
    let asks = |binary: &&Binary| {
        let mark = binary.elf.loading.as_ref().and_then(|loading| loading.executable_stack);
        binary.elf.is_library
            && world.catalogue.targets.has_executable_stack(closure.architecture, mark)
    };
    let libraries = Vec::from_iter(root.loadable_binaries().filter(asks));
    if libraries.is_empty() {
        return;
    }
    // Drivers are loaded with dlopen. Another library may only ever be linked.
    let is_in_driver = root.role.is_some() || world.owner_of(closure).is_some();
    let libc = world.stack.packages().iter().filter(|_| is_in_driver).find(|it| {
        world.catalogue.patterns(List::Libc).matches(it.name())
            && it.is_on(closure.architecture)
            && compare_versions(&it.package.version, FIRST_REFUSING_GLIBC).is_ge()
    });

    let faults = libraries
        .into_iter()
        .map(|it| (Fault::of_file(&it.path).severity(libc.map(|_| Severity::Error)), it));
    output.report(Topic::about(root), faults, move |libraries| {
        Wording::new("asks for an executable stack")
            .evidence(
                libraries
                    .iter()
                    .map(|it| format!("the program headers of {}", file_name(&it.path))),
            )
            .evidence(
                libc.map(|it| format!("{} {} refuses to dlopen it", it.name(), it.package.version)),
            )
    });
}
