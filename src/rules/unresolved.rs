//! The evidence and the advice for references that lead nowhere, whatever their kind.

use super::prelude::*;
use crate::formats::references::Kind as Text;
use crate::resolve::Unresolved;

pub fn fault(missing: &Unresolved) -> Fault {
    let (name, reference) = (name_of(missing), &missing.reference);
    let thing = match reference.kind {
        Kind::Library => Thing::Soname(name),
        Kind::Symbol => Thing::Symbol(name),
        _ => Thing::File(name),
    };
    Fault::of(thing).in_file(reference.file)
}

pub fn warning_unless_certain(missing: Unresolved) -> (Fault, Unresolved) {
    (
        fault(&missing).severity((!missing.reference.is_certain).then_some(Severity::Warning)),
        missing,
    )
}

/// Whether the package that would meet it is in Recommends or Suggests.
pub fn is_recommended(root: &Member, missing: &Unresolved) -> bool {
    matches!(&missing.cause, Cause::NotDependedOn(owner) if root.package.suggests(owner))
}

/// About the root alone.
pub fn topic(closure: &Closure) -> Topic {
    topic_with_suppliers(closure, &[])
}

/// About the root, and the packages that have something else than it names.
pub fn topic_with_suppliers(closure: &Closure, missing: &[Unresolved]) -> Topic {
    let suppliers =
        BTreeSet::from_iter(missing.iter().filter_map(|it| Some(it.cause.member()?.index)));
    Topic::new(root_and(closure, |it| suppliers.contains(&it.index)))
        .key(stem(closure.root.name()))
        .in_closure(closure)
}

/// `verb` follows the package's name, and the names follow it.
pub fn wording(root: &Member, verb: &str, all: &[Unresolved]) -> Wording {
    let mut by_name: BTreeMap<String, Vec<&Unresolved>> = BTreeMap::new();
    all.iter().for_each(|it| by_name.entry(name_of(it)).or_default().push(it));
    let mut lists = Lists::default();
    let evidence = Vec::from_iter(by_name.iter().map(|(name, uses)| {
        let holders = lists.abridged(uses.iter().map(|it| file_name(it.reference.file)), 3);
        match uses[0].reference.kind {
            Kind::Link => format!("{name} needs its target, {}", where_it_is(name, &uses[0].cause)),
            _ => {
                let verb = if uses.len() > 1 { "require" } else { "requires" };
                format!("{holders} {verb} {name}, {}", where_it_is(name, &uses[0].cause))
            }
        }
    }));
    // A list of sonames has always been whole, and overrides may match it.
    let shown = if all[0].reference.kind == Kind::Library { usize::MAX } else { 4 };
    let wording =
        Wording::new(format!("{} {verb} {}", root.name(), lists.abridged(by_name.keys(), shown)))
            .evidence(evidence)
            .lists(lists)
            .fix(advice_for_linked(all).or_else(|| advice(all.iter().map(|it| &it.cause))))
            .text(all[0].reference.name.split('@').next().unwrap_or_default());
    match all[0].cause {
        Cause::OldLibrary(file) => wording.against(file.member, Some(Place::of(file.path))),
        Cause::NotLinked(_) => wording.confirmed_by(
            "nm -Dj --undefined-only {file} | grep -F -e {text}\nreadelf -d {file} | grep NEEDED",
        ),
        _ => wording,
    }
}

pub fn name_of(Unresolved { reference, .. }: &Unresolved) -> String {
    let name = &reference.name;
    match reference.kind {
        Kind::Link => format!("/{name}"),
        Kind::Text(Text::CmakePackage) => format!("the CMake package {name}"),
        Kind::Text(Text::PkgConfigPackage) => format!("the pkg-config package {name}"),
        Kind::Text(Text::LinkLibrary) => format!("-l{name}"),
        _ => name.clone(),
    }
}

/// A clause that follows the name of what is missing.
fn where_it_is(name: &str, cause: &Cause) -> String {
    match cause {
        Cause::NotDependedOn(package) | Cause::NotDependedOnForDlopen(Some(package)) => {
            format!("which is in {package}, and Depends does not pull that in")
        }
        Cause::OffSearchPath(file) => {
            format!("which is at /{}, where the loader does not find it", file.path)
        }
        Cause::OffCmakePath(file) => {
            format!("which is at /{}, where CMake does not look", file.path)
        }
        Cause::Lost(old) => format!("which was in {} {}", old.name(), old.package.version),
        Cause::NotLoadable(file) => {
            format!("and /{} is no ELF file for this architecture", file.path)
        }
        Cause::OtherSoname(member, soname) => format!("but {} has {soname}", member.name()),
        Cause::BrokenLink(file) => format!("which is a broken link in {}", file.member.name()),
        Cause::NotLinked(soname) => format!("which is in {soname}, and it no longer links that"),
        Cause::LinkLoop => "which is a loop of links".to_owned(),
        Cause::OldLibrary(file) => format!(
            "which is not in {} of {} {}",
            file_name(file.path),
            file.member.name(),
            file.member.package.version
        ),
        Cause::NotShipped(Some(path)) if name.trim_start_matches('/') != path => {
            format!("and no dependency has /{path}")
        }
        Cause::NotShipped(_) | Cause::NotDependedOnForDlopen(None) => {
            "which no dependency has".to_owned()
        }
    }
}

/// A library that is linked should not be named in debian/control.
fn advice_for_linked(all: &[Unresolved]) -> Option<String> {
    let packages = all.iter().map(|it| match (it.reference.kind, &it.cause) {
        (Kind::Library, Cause::NotDependedOn(package)) => Some(package),
        _ => None,
    });
    let packages = listed(packages.collect::<Option<BTreeSet<_>>>()?);
    Some(format!(
        "Let `${{shlibs:Depends}}` bring {packages}: see that Depends has it, and that dh_shlibdeps does not skip the file."
    ))
}

/// `None` if no cause says more than the rule's own advice.
pub fn advice<'c, 'a: 'c>(causes: impl IntoIterator<Item = &'c Cause<'a>>) -> Option<String> {
    let (mut packages, mut loaded, mut steps) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let mut is_anything_unshipped = false;
    for cause in causes {
        steps.extend(match cause {
            Cause::NotDependedOn(package) => {
                packages.insert(package);
                None
            }
            Cause::NotDependedOnForDlopen(package) => {
                loaded.insert(package.as_deref().unwrap_or("the library's package"));
                None
            }
            Cause::OffSearchPath(file) => Some(format!(
                "Install the library under its soname where ld.so looks, or make its user search \
                 /{}.",
                directory(file.path)
            )),
            Cause::OtherSoname(member, soname) => Some(format!(
                "Rebuild against {soname}. If the soname changed while {} kept its name, rename \
                 that package.",
                member.name()
            )),
            Cause::NotLinked(soname) => Some(format!("Link it with {soname} again.")),
            Cause::NotLoadable(file) => {
                Some(format!("Find out why the build of {} made such a file.", file.member.name()))
            }
            Cause::BrokenLink(file) => {
                Some(format!("Fix the link /{} in {}.", file.path, file.member.name()))
            }
            Cause::OldLibrary(file) => Some(format!(
                "Depend on a version of {} that has these symbols, or rebuild against this one.",
                file.member.name()
            )),
            Cause::OffCmakePath(file) => Some(format!(
                "Install /{} where find_package looks, or give its place as a hint.",
                file.path
            )),
            Cause::LinkLoop | Cause::NotShipped(_) | Cause::Lost(_) => {
                is_anything_unshipped = true;
                None
            }
        });
    }
    let mut advice = Vec::new();
    if !packages.is_empty() {
        advice.push(format!("Add {} to Depends.", listed(packages)));
    }
    if !loaded.is_empty() {
        advice.push(format!(
            "Add {} to Depends by hand, since dh_shlibdeps does not see a library that is loaded \
             with dlopen.",
            listed(loaded)
        ));
    }
    advice.extend(steps);
    if is_anything_unshipped && !advice.is_empty() {
        advice.push("Ship what no package has, or stop naming it.".to_owned());
    }
    (!advice.is_empty()).then(|| advice.join(" "))
}

/// Whether a member is a direct dependency with a library. Only such a one can have moved or
/// renamed a library that the root asks for.
pub fn supplies_libraries(closure: &Closure, member: &Member) -> bool {
    closure.dependencies_of(closure.root).any(|direct| direct.index == member.index)
        && (member.binaries().iter().any(|binary| binary.elf.soname.is_some())
            || member.links().keys().any(|it| it.contains(".so.")))
}
