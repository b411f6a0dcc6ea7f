use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::{Binary, file_name};
use crate::formats::packaging::relations::compare_versions;
use crate::policy::List;
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "library-executable-stack",
    severity: Severity::Warning,
    summary: "a shared library asks for an executable stack",
    breaks: "cannot be loaded with dlopen under glibc 2.41",
    checks: "A shared library of a stack package asks for an executable stack, or does not say where that is the \
        architecture's default. It is an error if the libc6 at hand is 2.41 or later.",
    harm: "From 2.41 on, glibc refuses to `dlopen` such a library, and drivers are loaded that way. Before that, \
        it makes the stack of every thread executable.",
    seen: "Inferred from public reports. bookworm's libamdhip64-5 has the mark, and its glibc still loads it.",
    fix: "Give each assembly file a `.note.GNU-stack` section, or link with `-z noexecstack` in debian/rules.",
    example: "export DEB_LDFLAGS_MAINT_APPEND = -Wl,-z,noexecstack",
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -lW {file} | grep -E 'GNU_STACK|Flg'",
    references: "ld(1)",
    reads: Reads::own(Scope::Stack, &[Fact::Loading]),
    check: Check::Packages(check),
};

const FIRST_REFUSING_GLIBC: &str = "2.41~";

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let names = context.catalogue.patterns(List::Libc);
    let refusing: Vec<_> = context
        .stack
        .graph
        .packages
        .iter()
        .filter(|it| {
            names.matches(&it.name) && compare_versions(&it.version, FIRST_REFUSING_GLIBC).is_ge()
        })
        .collect();
    for closure in context.subject_closures().filter(|closure| context.is_in_stack(closure)) {
        let asks = |binary: &&Binary| {
            let mark = binary.elf.loading.as_ref().map(|loading| loading.executable_stack);
            binary.elf.is_library
                && mark.is_some_and(|it| {
                    context.catalogue.targets.has_executable_stack(closure.architecture, it)
                })
        };
        let libraries: Vec<&Binary> =
            closure.root.package.contents().binaries.iter().filter(asks).collect();
        if !libraries.is_empty() {
            let libc = refusing.iter().find(|libc| libc.is_on(closure.architecture));
            output.observe(
                Observation::about(closure.root, "asks for an executable stack")
                    .severity(libc.map(|_| Severity::Error))
                    .evidence(
                        libraries
                            .iter()
                            .map(|it| format!("the program headers of {}", file_name(&it.path))),
                    )
                    .evidence(
                        libc.map(|libc| {
                            format!("{} {} refuses to dlopen it", libc.name, libc.version)
                        }),
                    )
                    .files(libraries.iter().map(|library| &library.path)),
            );
        }
    }
}
