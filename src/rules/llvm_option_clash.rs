use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::{Binary, file_name};
use crate::formats::Major;
use crate::policy::{Catalogue, Role};
use crate::scan::probes;
use crate::severity::Severity;
use crate::stack::{Member, Origin};
use crate::words::listed;

pub const RULE: Rule = Rule {
    id: "llvm-option-clash",
    severity: Severity::Warning,
    summary: "two copies of LLVM or clang register their options in one libLLVM",
    breaks: "aborts programs that also load another OpenCL driver",
    checks: "A file links libLLVM and holds a static LLVM too. Or it links libLLVM and holds a static clang, and \
        another driver that can be installed beside it needs libclang-cpp of the same major.",
    harm: "Both copies register their command-line options in the one libLLVM, and the program aborts with \
        `registered more than once`, even if each was loaded with RTLD_LOCAL.",
    seen: "Seen to fail: bookworm's comgr beside pocl, and sid's beside libclang-cpp 21. The case of a static \
        LLVM is inferred.",
    fix: "Link the shared libclang-cpp in place of clang's static libraries, or link LLVM statically as well.",
    example: "dh_auto_configure -- -DCLANG_LINK_CLANG_DYLIB=ON",
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -d {file} | grep NEEDED\ngrep -aoF -e {text} {file}",
    references: "https://github.com/pocl/pocl/issues/46",
    reads: Reads::own(Scope::Any, &[Fact::HostCode]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let catalogue = context.catalogue;
    for member in
        context.subjects().iter().filter(|it| !context.stack.is_built_with_llvm_itself(it))
    {
        for binary in &member.package.contents().binaries {
            let Some(major) = linked(binary, 0, catalogue) else { continue };
            output.lacks_search(member, probes::STATIC_CLANG, "a static clang");
            let name = file_name(&binary.path);
            let is_other_copy = |pin: &&crate::stack::Pin| {
                pin.origin == Origin::Static && pin.path.as_ref() == Some(&binary.path)
            };
            let other_major = member.pins.iter().find(is_other_copy).map(|pin| pin.text.as_str());
            let found = |message: String, sign: &str| {
                Observation::about(member, message)
                    .inferred()
                    .evidence([format!("{name} links libLLVM {major} and holds the string {sign}")])
                    .text(sign)
                    .files([&binary.path])
            };
            if let Some(sign) = binary.found(probes::LLVM_OPTIONS).next().or(other_major) {
                let message = format!("{name} holds a static LLVM beside the shared one");
                output.observe(
                    found(message, sign)
                        .key("llvm")
                        .breaks(Some("aborts when it is loaded".to_owned())),
                );
            } else if let Some(sign) = binary.found(probes::STATIC_CLANG).next()
                && binary.elf.is_library
                && linked(binary, 1, catalogue).is_none()
            {
                let others = drivers_with_shared_clang(context, member, major);
                if !others.is_empty() {
                    let names = listed(
                        others
                            .iter()
                            .map(|other| other.name())
                            .collect::<std::collections::BTreeSet<_>>(),
                    );
                    let message =
                        format!("the static clang in {name} clashes with libclang-cpp {major}");
                    output.observe(
                        found(message, sign)
                            .key("clang")
                            .evidence([format!("libclang-cpp {major} is loaded by {names}")]),
                    );
                }
            }
        }
    }
}

/// The major of an `[[llvm_library]]` that it links. libLLVM is the first, and libclang-cpp the second.
fn linked(binary: &Binary, library: usize, catalogue: &Catalogue) -> Option<Major> {
    let sonames = &catalogue.llvm_libraries.get(library)?.sonames;
    binary.elf.needed.iter().find_map(|name| sonames.major_of(name))
}

fn drivers_with_shared_clang<'a>(
    context: &RuleContext<'a>,
    holder: &Member,
    major: Major,
) -> Vec<&'a Member<'a>> {
    let catalogue = context.catalogue;
    let needs_it = |other: &Member| match &other.package.contents {
        Some(contents) => contents
            .binaries
            .iter()
            .any(|it| it.elf.is_library && linked(it, 1, catalogue) == Some(major)),
        None => other.package.depends_on().any(|wanted| {
            catalogue
                .llvm_libraries
                .get(1)
                .is_some_and(|it| it.packages.major_of(wanted.name()) == Some(major))
        }),
    };
    let is_beside = |other: &&Member| {
        other.is(Role::Driver)
            && !other.is_superseded
            && other.name() != holder.name()
            && other.is_on(&holder.package.architecture)
            && !other.package.clashes_with(holder.package)
    };
    context.stack.members.iter().filter(is_beside).filter(|other| needs_it(other)).collect()
}
