//! Runs the rules that a policy file declares.

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::{Binary, Closure, Member, Need, StoredModule, file_name, probes};
use crate::formats::architecture;
use crate::formats::relations::compare_versions;
use crate::policy::{DeclaredRule, Kind, Selector};
use crate::words::counted;

pub fn rule(declared: &DeclaredRule) -> Rule<'_> {
    Rule {
        id: &declared.id,
        severity: declared.severity,
        summary: &declared.summary,
        checks: "",
        harm: &declared.harm,
        fix: &declared.fix,
        example: "",
        confirm: &declared.confirm,
        references: &declared.references,
        check: Check::Declared(declared),
    }
}

/// Why a selector holds for a package.
#[derive(Default)]
struct Match<'a> {
    evidence: Vec<String>,
    paths: Vec<&'a str>,
    modules: Vec<&'a StoredModule>,
    /// If either is set, the other conditions hold and one could not be decided.
    needs: Vec<Need<'a>>,
    unsearched: Option<&'a str>,
}

impl Match<'_> {
    fn is_certain(&self) -> bool {
        self.needs.is_empty() && self.unsearched.is_none()
    }
}

pub fn check<'a>(rule: &'a DeclaredRule, case: &Case<'a>, verdicts: &mut Verdicts) {
    for closure in case.subject_closures() {
        let root = closure.root;
        let matches = |selectors: &'a [Selector]| -> (Vec<Match>, Vec<Match>) {
            selectors
                .iter()
                .filter_map(|selector| evaluate(selector, closure, case))
                .partition(Match::is_certain)
        };
        let ((selected, undecided), (exempt, maybe_exempt)) =
            (matches(&rule.select), matches(&rule.unless));
        if !exempt.is_empty() {
            continue;
        }
        if selected.is_empty() {
            for found in undecided {
                verdicts.lacks(vec![root.into()], found.needs);
                if let Some(marker) = found.unsearched {
                    verdicts.doubt(
                        vec![root.into()],
                        format!("its saved facts lack a search for `{marker}`"),
                    );
                }
            }
            continue;
        }
        // An exemption has to be known. What could show it is worth fetching.
        maybe_exempt.iter().for_each(|found| verdicts.wish_for(&found.needs, |_| true));
        let mut observation = Observation::about(root, &rule.summary).inferred();
        for found in selected {
            observation =
                observation.evidence(found.evidence).modules(&found.modules).files(found.paths);
        }
        verdicts.observe(observation);
    }
}

/// `None` if some condition is known not to hold.
fn evaluate<'a>(
    selector: &'a Selector,
    closure: &Closure<'a>,
    case: &Case<'a>,
) -> Option<Match<'a>> {
    let mut found = Match::default();
    test_identity(selector, closure.root, &mut found)?;
    test_contents(selector, closure.root, &mut found)?;
    test_major(selector, closure, case, &mut found)?;
    test_assertions(selector, closure, case, &mut found)?;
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

fn test_identity(selector: &Selector, member: &Member, found: &mut Match) -> Option<()> {
    let package = member.package;
    let order = |bound: &String| compare_versions(package.upstream_version(), bound);
    any_or_unset(&selector.component, |name| {
        member.component.is_some_and(|component| component.name == *name)
    })?;
    any_or_unset(&selector.kind, |&kind| member.is(kind))?;
    any_or_unset(&selector.package, |pattern| pattern.matches(&package.name))?;
    holds(architecture::list_matches(&selector.architecture, &package.architecture))?;
    holds(selector.upstream_from.as_ref().is_none_or(|bound| order(bound).is_ge()))?;
    holds(selector.upstream_below.as_ref().is_none_or(|bound| order(bound).is_lt()))?;
    if !selector.relation.is_empty() {
        let mut related = package.relations.iter().flat_map(|(field, items)| {
            items.iter().flat_map(|item| &item.alternatives).map(move |other| (field, other.name()))
        });
        let (field, name) = related.find(|(_, name)| selector.relation.matches(name))?;
        found.evidence.push(format!("{field} {name}"));
    }
    Some(())
}

fn test_contents<'a>(
    selector: &'a Selector,
    member: &Member<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    let contents = member.package.contents();
    if !selector.path.is_empty() {
        found.paths.extend(contents.paths().filter(|path| {
            selector.path.matches(path) || selector.path.matches(&format!("/{path}"))
        }));
        found.evidence.push(format!("it ships {}", file_name(found.paths.first()?)));
    }
    if selector.tests_modules() {
        for module in &contents.modules {
            let attribute =
                module.code.attributes.keys().find(|name| selector.attribute.matches(name));
            if any_or_unset(&selector.triple, |pattern| pattern.matches(module.triple())).is_some()
                && (selector.attribute.is_empty() || attribute.is_some())
            {
                if found.modules.is_empty() {
                    found.evidence.extend(
                        attribute.map(|name| format!("functions have the attribute {name}")),
                    );
                }
                found.modules.push(module);
            }
        }
        found.evidence.push(format!(
            "{} for {}",
            counted(found.modules.len(), "module"),
            found.modules.first()?.triple()
        ));
    }
    if !selector.marker.is_empty() {
        let marked = selector.marker.iter().flat_map(|text| {
            contents
                .binaries
                .iter()
                .filter(|binary| binary.strings.contains_key(&probes::marker(text)))
                .map(move |binary| (binary, text))
        });
        let marked: Vec<_> = marked.collect();
        if marked.is_empty() {
            let is_unsearched = |text: &&String| {
                !contents.binaries.is_empty() && !contents.searched.contains(&probes::marker(text))
            };
            found.unsearched = Some(selector.marker.iter().find(is_unsearched)?);
        }
        found.evidence.extend(
            marked.iter().map(|(binary, text)| {
                format!("{} holds the string {text}", file_name(&binary.path))
            }),
        );
        found.paths.extend(marked.iter().map(|(binary, _)| binary.path.as_str()));
    }
    Some(())
}

fn test_major<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    case: &Case<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    if !selector.tests_llvm() {
        return Some(());
    }
    let is_root = |runner: &Member| runner.index == closure.root.index;
    // A package that only depends on the driver would repeat the driver's finding, so it takes
    // its LLVM from there only if it holds what the selector looks for.
    let runner = if selector.tests_contents() {
        case.runner_of(closure)
    } else {
        closure.root.major.map(|major| (closure.root, major))
    };
    let Some((runner, major)) = runner else {
        let may_tell = |need: &Need| {
            selector.tests_contents() && case.catalogue.kind_of(&need.name) == Some(Kind::Driver)
        };
        found.needs.extend(closure.needs().into_iter().filter(may_tell));
        return holds(!found.needs.is_empty());
    };
    any_or_unset(&selector.llvm, |&listed| listed == major)?;
    holds(selector.llvm_from.is_none_or(|bound| major >= bound))?;
    holds(selector.llvm_below.is_none_or(|bound| major < bound))?;
    let pin = runner.pins.iter().find(|pin| pin.majors.contains(&major))?;
    found.evidence.push(pin.to_string());
    if is_root(runner) && found.paths.is_empty() {
        found.paths.extend(pin.path.as_deref());
    }
    Some(())
}

fn test_assertions<'a>(
    selector: &Selector,
    closure: &Closure<'a>,
    case: &Case,
    found: &mut Match<'a>,
) -> Option<()> {
    let Some(wanted) = selector.llvm_assertions else { return Some(()) };
    let major_of = |library: &Binary| case.catalogue.major_of_soname(library.elf.soname.as_ref()?);
    match closure.abi_checks(|library| {
        major_of(library).is_none_or(|major| Some(major) == closure.root.major)
    }) {
        Some((_, on)) => holds(on == wanted),
        None => {
            let needs = closure.libllvm_needs();
            holds(!needs.is_empty()).map(|()| found.needs.extend(needs))
        }
    }
}
