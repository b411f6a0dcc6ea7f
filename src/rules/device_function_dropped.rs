use std::collections::HashSet;

use super::prelude::*;
use crate::policy;

pub const RULE: Rule = Rule {
    id: "device-function-dropped",
    severity: Severity::Warning,
    summary: "a device library no longer defines a function that kernels can call",
    breaks: "kernels that call some of its functions no longer link",
    levels: "error or warning",
    checks: "A module of a device library defined a function, and no module of the upload has taken it \
        over. It is an error if that is a builtin of OpenCL C, and neither the upstream version nor the \
        LLVM major has changed.",
    exceptions: "A driver's own modules are compared only if the upstream version is the same.\n\
        A module that now defines only other functions is not the same one rebuilt, and gets a warning.\n\
        The policy's `internal_device_functions` do not count.",
    harm: "A kernel that calls the function fails to build, and some drivers abort.",
    seen: "Seen to fail: Mesa 25.0 aborts on the `half` builtins that trixie's libclc-19 lacks.",
    fix: "Build the function again.",
    may_be_intended: true,
    fixed_in: PackagingFile::Rules,
    confirm: "{other_module} | llvm-nm-{llvm} --defined-only - | grep -F -e {text}\n\
        {module} | llvm-nm-{llvm} --defined-only - | grep -F -e {text} || echo not defined",
    references: "https://libclc.llvm.org/",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

const FOR_SPIRV: &str = "{other_module} | grep -ac -F -e {text}\n{module} | grep -ac -F -e {text}";

fn modules<'a>(member: &'a Member<'a>) -> BTreeMap<&'a str, Vec<&'a DeviceCode>> {
    let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for module in member
        .code_in(&[Format::LlvmBitcode, Format::Spirv])
        .into_iter()
        .filter(|it| it.place.is_stand_alone())
    {
        by_path.entry(module.place.path.as_str()).or_default().push(module);
    }
    by_path
}

fn defined<'a>(modules: &[&'a DeviceCode]) -> HashSet<&'a str> {
    modules.iter().flat_map(|it| it.code.defined.iter()).collect()
}

/// Newer clang leaves address space 0 out of a mangled name.
fn without_default_space(name: &str) -> String {
    name.replace("U3AS0", "")
}

/// Whether that is the mangled name of a builtin of OpenCL C. pocl puts `_cl_` before them.
fn is_builtin(symbol: &str) -> bool {
    let name = || {
        let counted = symbol.strip_prefix("_Z")?;
        let (length, rest) = counted.split_at(counted.find(|it: char| !it.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    };
    name().is_some_and(|it| policy::builtin_of(it.trim_start_matches("_cl_")).is_some())
}

fn check<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let Some(old) =
        pair.changed().filter(|old| pair.has_same_upstream() || old.is(Role::DeviceLibrary))
    else {
        return;
    };
    let earlier = modules(old);
    if earlier.is_empty() || !old.has_symbols() || !upload.new_packages().all(Member::has_symbols) {
        return;
    }
    let now = BTreeMap::from_iter(upload.new_packages().flat_map(modules));
    let successors = BTreeMap::from_iter(
        earlier.iter().filter_map(|(path, code)| Some((upload.successor_of(path)?, code))),
    );
    let mut moved = HashSet::new();
    for (path, code) in &now {
        let had = successors.get(path).map(|it| defined(it)).unwrap_or_default();
        moved.extend(defined(code).difference(&had).map(|name| (code[0].triple(), *name)));
    }

    let internal = world.catalogue.patterns(List::InternalDeviceFunctions);
    let mut faults = Vec::new();
    for (path, code) in successors {
        let Some(successor) = now.get(path) else { continue };
        let (had, kept) = (defined(code), defined(successor));
        let is_another_module = !kept.is_empty() && kept.is_disjoint(&had);
        let mut gone = &had - &kept;
        if !gone.is_empty() {
            let kept: HashSet<String> = kept.into_iter().map(without_default_space).collect();
            gone.retain(|name| !kept.contains(&without_default_space(name)));
        }
        let gone =
            BTreeSet::from_iter(gone.into_iter().filter(|name| {
                !moved.contains(&(code[0].triple(), *name)) && !internal.matches(name)
            }));

        // Another clang or release may give a builtin another name, or move it into a header.
        let is_rebuilt = pair.has_same_upstream()
            && code[0].written_by() == successor[0].written_by()
            && !is_another_module;
        for name in gone {
            let fault = Fault::of(Thing::Function(name.to_owned()))
                .in_file(path)
                .certain_to_fail(is_rebuilt && is_builtin(name));
            faults.push((fault, Lost { name, was: code[0], is: successor[0] }));
        }
    }
    output.report(Topic::of_pair(pair).key(stem(old.name())), faults, move |lost| {
        word(pair, old, lost)
    });
}

/// A function, with the module that had it and that module's successor.
#[derive(Clone)]
struct Lost<'a> {
    name: &'a str,
    was: &'a DeviceCode,
    is: &'a DeviceCode,
}

fn word(pair: &Pair, old: &Member, lost: &[Lost]) -> Wording {
    let (names, Lost { name, was, is }) =
        (BTreeSet::from_iter(lost.iter().map(|it| it.name)), &lost[0]);
    let mut lists = Lists::default();
    let wording =
        Wording::new(format!("{} no longer defines {}", pair.name(), lists.abridged(&names, 3)))
            .evidence([format!(
                "{} {} has {} that the upload lacks",
                old.name(),
                old.package.version,
                counted(names.len(), "function")
            )])
            .lists(lists)
            .text(name)
            .against(old, Some(was.place.clone()))
            .in_place(Some(is.place.clone()))
            .with_tools_for(is);
    if is.format == Format::Spirv { wording.confirmed_by(FOR_SPIRV) } else { wording }
}
