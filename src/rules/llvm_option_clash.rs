use crate::policy::LlvmLibraryKind::{self, Clang, Llvm};
use crate::scan::probes;
use crate::stack::Origin;

use super::prelude::*;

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
    fix: "Link the shared libclang-cpp in place of clang's static libraries. As a last \
        resort, link LLVM statically as well.",
    example: "dh_auto_configure -- -DCLANG_LINK_CLANG_DYLIB=ON",
    fixed_in: PackagingFile::Rules,
    confirm: "readelf -d {file} | grep NEEDED\ngrep -aoF -e {text} {file}",
    references: "https://github.com/pocl/pocl/issues/46",
    run: &[Check::Package(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let catalogue = world.catalogue;
    if world.stack.is_built_with_llvm_itself(member) {
        return;
    }
    for binary in member.binaries() {
        let Some(major) = linked(binary, Llvm, catalogue) else { continue };
        let name = file_name(&binary.path);
        let other_copy = member
            .pins()
            .iter()
            .find(|pin| pin.origin == Origin::Static && pin.path.as_ref() == Some(&binary.path));
        let fault = |copy: &str| [Fault::of(Thing::Named(copy.to_owned())).in_file(&binary.path)];
        let found = |message: String, sign: &str| {
            let evidence = format!(
                "{name} links libLLVM {major}, and the string {sign} shows a static copy in it"
            );
            Wording::new(message).inferred().evidence([evidence]).text(sign)
        };
        if let Some(sign) =
            binary.found(probes::LLVM_OPTIONS).next().or(other_copy.map(|pin| pin.text.as_str()))
        {
            let message = format!("{name} holds a static LLVM beside the shared one");
            output.report_alike(
                Topic::about(member).key("llvm"),
                fault("static LLVM"),
                found(message, sign).breaks("may abort when it is loaded"),
            );
        } else if let Some(sign) =
            member.found(binary, probes::STATIC_CLANG, "a static clang").next()
            && binary.elf.is_library
            && linked(binary, Clang, catalogue).is_none()
            && let Answer::Found(others) =
                world.ledger.search(|| drivers_with_shared_clang(world, member, major))
        {
            let message = format!("the static clang in {name} clashes with libclang-cpp {major}");
            let evidence = format!(
                "a program that also loads {} may abort: `registered more than once`",
                listed(others)
            );
            output.report_alike(
                Topic::about(member).key("clang"),
                fault("static clang"),
                found(message, sign).evidence([evidence]),
            );
        }
    }
}

fn linked(binary: &Binary, kind: LlvmLibraryKind, catalogue: &Catalogue) -> Option<Major> {
    catalogue
        .llvm_libraries_of(kind)
        .find_map(|library| binary.elf.needed.iter().find_map(|it| library.sonames.major_of(it)))
}

fn drivers_with_shared_clang<'a>(
    world: &World<'a>,
    holder: &Member,
    major: Major,
) -> Option<BTreeSet<&'a str>> {
    let catalogue = world.catalogue;
    let is_its_package = |name: &str| {
        catalogue.llvm_libraries_of(Clang).any(|it| it.packages.major_of(name) == Some(major))
    };
    let needs_it = |other: &&Member| match other.is_read() {
        true => other
            .binaries()
            .iter()
            .any(|it| it.elf.is_library && linked(it, Clang, catalogue) == Some(major)),
        false => other.package.depends_on().any(|wanted| is_its_package(wanted.name())),
    };
    let is_beside = |other: &&Member| {
        other.is(Role::Driver)
            && !other.is_superseded
            && other.name() != holder.name()
            && other.is_on(&holder.package.architecture)
            && !other.package.clashes_with(&holder.package)
    };
    let names = BTreeSet::from_iter(
        world.stack.packages().iter().filter(is_beside).filter(needs_it).map(Member::name),
    );
    Some(names).filter(|names| !names.is_empty())
}
