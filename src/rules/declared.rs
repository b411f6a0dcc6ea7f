//! Runs the rules that a policy file declares.

use super::prelude::*;
use crate::facts::distinct;
use crate::formats::packaging::architecture;
use crate::formats::packaging::relations::compare_versions;
use crate::policy::{DeclaredRule, Selector};
use crate::scan::probes;

pub fn rule(declared: &DeclaredRule) -> Rule<'_> {
    Rule {
        id: &declared.id,
        severity: declared.severity,
        summary: &declared.summary,
        breaks: declared.message.as_ref().unwrap_or(&declared.summary),
        harm: &declared.harm,
        fix: &declared.fix,
        seen: &declared.seen,
        fixed_in: declared.fixed_in,
        confirm: &declared.confirm,
        references: &declared.references,
        declared: Some(declared),
        ..DEFAULTS
    }
}

/// Why a selector holds for a package.
#[derive(Default)]
struct Match<'a> {
    evidence: Vec<String>,
    paths: Vec<&'a str>,
    modules: Vec<&'a DeviceCode>,
    /// The package that `pulls_in` found.
    other: Option<&'a str>,
}

/// Gives `None` unless its part of the selector holds.
type Condition = for<'a> fn(&Selector, &Closure<'a>, &World<'a>, &mut Match<'a>) -> Option<()>;

const CONDITIONS: [Condition; 7] =
    [identity, paths, modules, markers, major, assertions, pulled_in];

pub fn check<'a>(
    rule: &DeclaredRule,
    world: &World<'a>,
    closure: &Closure<'a>,
    output: &mut Output<'a>,
) {
    let matches = |selectors: &[Selector]| {
        Vec::from_iter(selectors.iter().filter_map(|it| evaluate(it, closure, world)))
    };
    let may_be_selected = world.ledger.may_hold(|| !matches(&rule.select).is_empty());
    if !may_be_selected || world.ledger.exemption(|| !matches(&rule.unless).is_empty()) {
        return;
    }
    let selected =
        world.ledger.search(|| Some(matches(&rule.select)).filter(|all| !all.is_empty()));
    let Answer::Found(selected) = selected else { return };

    let mut wording = Wording::new(rule.message.as_ref().unwrap_or(&rule.summary)).inferred();
    let mut faults = Vec::new();
    for Match { evidence, paths, modules, other } in selected {
        wording = wording.evidence(evidence);
        let fault = Fault { other: other.map(str::to_owned), ..Fault::of_package() };
        faults.extend(modules.iter().map(|it| fault.clone().at(&it.place)));
        match modules.first() {
            Some(first) => {
                wording = wording.with_tools_for(first);
                faults.extend(paths.into_iter().map(|it| fault.clone().in_file(it)));
            }
            None => faults.extend(fault.in_each(paths)),
        }
    }
    output.report_alike(Topic::about(closure.root), faults, wording);
}

/// Whether the root meets any of the selectors.
pub fn selects<'a>(selectors: &[Selector], closure: &Closure<'a>, world: &World<'a>) -> bool {
    world
        .ledger
        .search(|| selectors.iter().find_map(|it| evaluate(it, closure, world)))
        .found()
        .is_some()
}

/// A condition that cannot be decided is recorded only if no other is known to fail.
fn evaluate<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    world: &World<'a>,
) -> Option<Match<'a>> {
    let may_hold = |condition: &Condition| {
        world
            .ledger
            .may_hold(|| condition(selector, closure, world, &mut Match::default()).is_some())
    };
    holds(CONDITIONS.iter().all(may_hold))?;
    let mut found = Match::default();
    for condition in CONDITIONS {
        world.ledger.search(|| condition(selector, closure, world, &mut found)).found()?;
    }
    if found.evidence.is_empty() {
        found.evidence.push(format!("the package is {}", closure.root.name()));
    }
    Some(found)
}

fn holds(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn any_or_unset<T>(items: &[T], test: impl Fn(&T) -> bool) -> Option<()> {
    holds(items.is_empty() || items.iter().any(test))
}

fn identity<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    _: &World<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    let (member, package) = (closure.root, &closure.root.package);
    any_or_unset(&selector.component, |name| {
        member.component.is_some_and(|component| component.name == *name)
    })?;
    any_or_unset(&selector.kind, |&kind| member.is(kind))?;
    any_or_unset(&selector.package, |pattern| pattern.matches(&package.name))?;
    if member.is_unmet() {
        // Only its name is known.
        member.require();
        return None;
    }
    let order = |bound: &String| compare_versions(package.upstream_version(), bound);
    holds(architecture::list_matches(&selector.architecture, &package.architecture))?;
    holds(selector.upstream_from.as_ref().is_none_or(|bound| order(bound).is_ge()))?;
    holds(selector.upstream_below.as_ref().is_none_or(|bound| order(bound).is_lt()))?;
    if !selector.relation.is_empty() {
        let mut related = package
            .relations
            .keys()
            .flat_map(|field| package.related(field).map(move |it| (field, it.name())));
        let (field, name) = related.find(|(_, name)| selector.relation.matches(name))?;
        found.evidence.push(format!("{field} {name}"));
    }
    Some(())
}

fn paths<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    _: &World<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    if !selector.path.is_empty() {
        let matches =
            |path: &&str| selector.path.matches(path) || selector.path.matches(&format!("/{path}"));
        found.paths.extend(closure.root.paths().filter(matches));
        found.evidence.push(format!("it ships {}", file_name(found.paths.first()?)));
    }
    Some(())
}

fn modules<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    _: &World<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    if !selector.tests_modules() {
        return Some(());
    }
    for (code, places) in distinct(closure.root.code_in(&[Format::LlvmBitcode, Format::Spirv])) {
        let attribute = code.attributes.keys().find(|name| selector.attribute.matches(name));
        let has_triple = selector.triple.is_empty() || selector.triple.matches(code.triple());
        if has_triple && (selector.attribute.is_empty() || attribute.is_some()) {
            if found.modules.is_empty() {
                found
                    .evidence
                    .extend(attribute.map(|name| format!("functions have the attribute {name}")));
            }
            found.modules.extend(places);
        }
    }
    let triple = found.modules.first()?.triple();
    found.evidence.push(format!("{} for {triple}", counted(found.modules.len(), "module")));
    Some(())
}

fn markers<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    _: &World<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    let (root, before) = (closure.root, found.paths.len());
    for text in selector.marker.iter() {
        for binary in root.binaries() {
            if root.found(binary, &probes::marker(text), &format!("`{text}`")).next().is_some() {
                found.evidence.push(format!("{} holds the string {text}", file_name(&binary.path)));
                found.paths.push(&binary.path);
            }
        }
    }
    holds(selector.marker.is_empty() || found.paths.len() > before)
}

fn major<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    world: &World<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    if !selector.tests_llvm() {
        return Some(());
    }
    // A package that only depends on the driver would repeat the driver's finding, so it takes
    // its LLVM from there only if it holds what the selector looks for.
    let (user, major) = match selector.tests_contents() {
        true => world.llvm_user_of(closure)?,
        false => (closure.root, closure.root.major()?),
    };
    holds(selector.allows(major))?;
    let pin = user.pins().iter().find(|pin| pin.majors.contains(&major))?;
    found.evidence.push(pin.to_string());
    if user.index == closure.root.index && found.paths.is_empty() {
        found.paths.extend(pin.path.as_deref());
    }
    Some(())
}

fn assertions<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    world: &World<'a>,
    _: &mut Match<'a>,
) -> Option<()> {
    let Some(wanted) = selector.llvm_assertions else { return Some(()) };
    let is_own = |library: &&Binary| {
        let major =
            library.elf.soname.as_ref().and_then(|soname| world.catalogue.major_of_soname(soname));
        major.is_none() || major == closure.root.major()
    };
    let holders =
        closure.members().filter(|it| it.is_read() || world.catalogue.is_libllvm(it.name()));
    let libraries = holders.flat_map(|member| member.binaries()).filter(is_own);
    holds(
        world.ledger.search(|| libraries.filter_map(probes::abi_checks).next()).found()? == wanted,
    )
}

fn pulled_in<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    world: &World<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    let Some(inner) = &selector.pulls_in else { return Some(()) };
    for member in closure.members().skip(1).filter(|member| closure.may_be_in_stack(member)) {
        if let Some(other) =
            evaluate(inner, &world.stack.closure(member, closure.architecture), world)
        {
            found.evidence.push(format!(
                "{} pulls in {} {}: {}",
                closure.root.name(),
                member.name(),
                member.package.version,
                other.evidence[0]
            ));
            found.other = Some(member.name());
            return Some(());
        }
    }
    None
}
