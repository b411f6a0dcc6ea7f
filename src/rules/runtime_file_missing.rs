use super::unresolved;
use crate::formats::references::Kind as Text;
use crate::policy::pattern::with_major;
use crate::policy::{PinList, RuntimeFile};
use crate::scan::probes;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "runtime-file-missing",
    severity: Severity::Warning,
    summary: "a header, program or module that is opened at run time is not pulled in",
    breaks: "may lack a file that it opens at run time",
    levels: "error, warning or info",
    checks: "A GPU package opens a file at run time that neither it nor its dependencies ship. That may be \
        a path that the policy describes, a program that a script always runs, a header that embedded \
        kernel source includes, or the C++ headers that hipcc needs.",
    exceptions: "It is an error for `opencl-c-base.h` with comgr or rusticl, and for pocl's CPU devices and \
        headers.\n\
        A script's program and the C++ headers are errors if the upload brings the fault.\n\
        It is info for a path that is named and never opened.\n\
        Anything else is a warning.",
    harm: "When the file is opened, the kernel fails to build or the script fails. It goes unnoticed on a developer's \
        machine, which has the whole toolchain.",
    seen: "Seen to fail for comgr's header. That pocl and rusticl open the other files of error level was seen with strace. The rest is inferred.",
    fix: "Add the package that ships the file to Depends.",
    example: "Depends: libclang-common-${llvm:Version}-dev, ${shlibs:Depends}",
    confirm: "grep -aoF -e {text} {file} | sort -u\n\
        apt-cache depends --recurse --important {package} | grep -E '^(lib)?(clang|llvm|lld|pocl|clc)' | sort",
    references: "https://github.com/pocl/pocl/issues/747\nhttps://bugs.debian.org/1120886",
    run: &[Check::Closure(check)],
    supplied_by: Some(|world, closure, member| {
        world.catalogue.runtime_files.iter().any(|entry| supplies(entry, closure, member))
    }),
    ..DEFAULTS
};

/// A path that should be shipped and is not.
#[derive(Clone)]
struct Missing<'a> {
    path: String,
    /// The file that asks for it, and the string that shows that.
    named_by: &'a str,
    sign: &'a str,
}

const NAMED_IN_THE_FILE: &str = "grep -aoF -e {text} {file} | sort -u\ndpkg-deb -f {deb} Depends";
const GCC_PACKAGES: &str =
    "apt-cache depends --recurse --important {package} | grep -E '^lib(gcc|stdc[+][+])-.*-dev'";

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let is_in_driver = root.reads_bitcode() || world.owner_of(closure).is_some();
    let is_judged_itself = closure.is_judged_in_full() && world.judges_loading(closure);
    // LLVM's own programs name each other, and look along PATH too.
    if is_in_driver
        || (is_judged_itself
            && !world.stack.is_built_with_llvm_itself(root)
            && !root.is(Role::Toolchain))
    {
        world
            .catalogue
            .runtime_files
            .iter()
            .for_each(|entry| check_entry(world, closure, entry, output));
    }
    if !is_judged_itself {
        return;
    }

    let programs = closure.unresolved(Kind::Text(Text::Program)).into_iter();
    let faults = programs.map(|it| {
        (unresolved::fault(&it).certain_to_fail(!unresolved::is_recommended(root, &it)), it)
    });
    output.report(unresolved::topic(closure).key("program"), faults, move |missing| {
        unresolved::wording(root, "has a script that cannot run", missing)
            .confirmed_by(NAMED_IN_THE_FILE)
    });
    let faults =
        closure.unresolved(Kind::Header).into_iter().map(|it| (unresolved::fault(&it), it));
    output.report(unresolved::topic(closure).key("header"), faults, move |missing| {
        unresolved::wording(root, "compiles kernels without", missing)
            .confirmed_by(NAMED_IN_THE_FILE)
            .inferred()
    });

    if root.is(Role::Compiler) {
        check_cxx_headers(world, closure, output);
    }
}

/// clang takes the C++ headers of the newest GCC that it finds, and HIP's wrapper includes them.
fn check_cxx_headers<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let version_of = |member: &Member| {
        world.catalogue.patterns(List::GccPackages).kept_in(member.name())?.parse::<u32>().ok()
    };
    let Some((version, gcc)) = closure
        .members()
        .filter_map(|it| Some((version_of(it)?, it)))
        .max_by_key(|(version, _)| *version)
    else {
        // An unmet clang would bring one.
        return closure
            .members()
            .filter(|it| it.is_unmet() && it.name().starts_with("clang"))
            .for_each(Member::require);
    };
    let (header, provider) =
        (format!("/usr/include/c++/{version}/cmath"), format!("libstdc++-{version}-dev"));
    if closure.members().all(|it| it.name() != provider)
        && closure.lacks(&header, Scope::Any, |it| it.name().starts_with("libstdc++"))
    {
        output.report_alike(
            Topic::about(closure.root).key("c++ headers").in_closure(closure),
            [Fault::of(Thing::File(header.clone())).certain_to_fail(true)],
            Wording::new(format!("clang picks GCC {version}, whose C++ headers are not pulled in"))
                .breaks("no HIP program compiles: 'cmath' file not found")
                .evidence([
                    format!("{} is the newest GCC that it pulls in", gcc.name()),
                    format!("not shipped: {header}"),
                ])
                .fix(format!("Add {provider} to Depends."))
                .confirmed_by(GCC_PACKAGES),
        );
    }
}

fn supplies(entry: &RuntimeFile, closure: &Closure, member: &Member) -> bool {
    match &entry.provider {
        Some(provider) => member.name() == with_major(provider, member.known_major()),
        None => member.has_source_of(closure.root),
    }
}

/// The strings in `binary` by which `entry` applies, each with the major that it names.
fn signs<'a>(
    entry: &RuntimeFile,
    root: &Member<'a>,
    binary: &'a Binary,
    catalogue: &Catalogue,
) -> Vec<(&'a str, Option<Major>)> {
    let is_for_it = |entry: &RuntimeFile| entry.named_in.matches(&binary.path);
    if !entry.named_in.is_empty() && !is_for_it(entry) {
        return Vec::new();
    }
    let has_own_entry = |text: &str| {
        catalogue.runtime_files.iter().any(|it| is_for_it(it) && it.paths.matches(text))
    };
    let mut texts: BTreeSet<&str> = binary.found(probes::RUNTIME_PATHS).collect();
    texts.retain(|text| !entry.named_in.is_empty() || !has_own_entry(text));
    texts.extend(root.found(binary, &probes::runtime_file(entry), &entry.name));
    let major_in = |text: &str| {
        let own = entry.paths.iter().find_map(|pattern| pattern.major_of(text));
        own.or_else(|| catalogue.pins(PinList::Paths).major_of(text.trim_start_matches('/')))
    };
    let named = texts
        .into_iter()
        .filter(|text| entry.paths.matches(text))
        .map(|text| (text, major_in(text)));
    let linked = binary
        .elf
        .needed
        .iter()
        .filter_map(|name| Some((name.as_str(), Some(entry.links.major_of(name)?))));
    named.chain(linked).collect()
}

fn check_entry<'a>(
    world: &World<'a>,
    closure: &Closure<'a>,
    entry: &'a RuntimeFile,
    output: &mut Output<'a>,
) {
    let root = closure.root;
    let mut by_major: BTreeMap<Option<Major>, Vec<Missing>> = BTreeMap::new();
    for binary in root.binaries() {
        for (sign, major) in signs(entry, root, binary, world.catalogue) {
            let major = major.or_else(|| root.major());
            let provider = entry.provider.as_ref().map(|provider| with_major(provider, major));
            let is_likely = |it: &Member| {
                provider.as_ref().map_or(it.is(Role::Driver), |name| name == it.name())
            };
            let opened = entry
                .opens
                .iter()
                .map(|path| with_major(path, major).replace("{name}", file_name(sign)));
            let opened = opened.flat_map(|path| closure.expand(&path, binary));
            for path in opened.chain(entry.opens.is_empty().then(|| sign.to_owned())) {
                if closure.lacks(&path, Scope::Stack, is_likely) {
                    by_major.entry(major).or_default().push(Missing {
                        path,
                        named_by: &binary.path,
                        sign,
                    });
                }
            }
        }
    }

    for (major, missing) in by_major {
        let provider = entry.provider.as_ref().map(|provider| with_major(provider, major));
        let involved = root_and(closure, |it| {
            supplies(entry, closure, it) && provider.as_ref().is_none_or(|name| name == it.name())
        });
        let (message, fix) = match &provider {
            Some(provider) if involved.len() > 1 => (
                format!("{} names a path that {provider} does not ship", root.name()),
                format!(
                    "Rebuild against this {provider}, or compile in a path without the point release."
                ),
            ),
            Some(provider) => (
                format!("{} names a path from {provider} and does not pull it in", root.name()),
                format!("Add {provider} to Depends."),
            ),
            None => (
                format!("{} opens files that are not shipped ({})", root.name(), entry.name),
                "Install these files.".to_owned(),
            ),
        };
        // Entries for one provider are one fault, under the name of the general one.
        let general = world
            .catalogue
            .runtime_files
            .iter()
            .find(|it| it.named_in.is_empty() && it.provider == entry.provider);
        let kind = general.filter(|_| !entry.named_in.is_empty()).unwrap_or(entry);

        let topic = Topic::new(involved)
            .key(format!("{} {}", stem(root.name()), kind.name))
            .in_closure(closure);
        let severity = if entry.opened { entry.severity } else { Some(Severity::Info) };
        let fix =
            if entry.opened { fix } else { "None is needed: the path is not opened.".to_owned() };
        let faults = missing.into_iter().map(|it| {
            (Fault::of(Thing::File(it.path.clone())).in_file(it.named_by).severity(severity), it)
        });
        output.report(topic, faults, move |missing| {
            let paths = BTreeSet::from_iter(missing.iter().map(|it| &it.path));
            Wording {
                needs_no_fix: !entry.opened,
                breaks: entry.effect.clone(),
                ..Wording::new(&message)
            }
            .fix(fix.clone())
            .inferred()
            .evidence(paths.iter().map(|path| format!("not shipped: {path}")))
            .text(missing[0].sign)
        });
    }
}
