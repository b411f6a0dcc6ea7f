//! Runs the rules that a policy file declares.

use super::{Check, Fact, Observation, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::{Binary, BitcodeModule, file_name};
use crate::formats::packaging::architecture;
use crate::formats::packaging::relations::compare_versions;
use crate::policy::{DeclaredRule, Role, Selector};
use crate::scan::probes;
use crate::stack::{Closure, Member, Need};
use crate::words::counted;

pub fn rule(declared: &DeclaredRule) -> Rule<'_> {
    Rule {
        id: &declared.id,
        severity: declared.severity,
        summary: &declared.summary,
        breaks: declared.message.as_ref().unwrap_or(&declared.summary),
        checks: "",
        harm: &declared.harm,
        fix: &declared.fix,
        seen: &declared.seen,
        example: "",
        fixed_in: declared.fixed_in,
        reads: Reads::own(Scope::Any, facts_read_by(declared)),
        confirm: &declared.confirm,
        references: &declared.references,
        check: Check::Declared(declared),
    }
}

fn facts_read_by(rule: &DeclaredRule) -> &'static [Fact] {
    let any = |test: fn(&Selector) -> bool| rule.select.iter().any(test);
    let reads_elf =
        any(|it| it.tests_llvm() || it.llvm_assertions.is_some() || !it.marker.is_empty());
    match (any(Selector::tests_modules), reads_elf) {
        (true, true) => &[Fact::Modules, Fact::HostCode],
        (true, false) => &[Fact::Modules],
        (false, true) => &[Fact::HostCode],
        (false, false) => &[],
    }
}

/// Whether the package's control fields leave it open that a selector holds.
pub fn may_select(rule: &DeclaredRule, member: &Member) -> bool {
    let allows_its_major =
        |selector: &Selector| member.major.is_none_or(|major| selector.allows(major));
    rule.select.iter().any(|it| {
        test_identity(it, member, &mut Match::default()).is_some() && allows_its_major(it)
    })
}

/// Why a selector holds for a package.
#[derive(Default)]
struct Match<'a> {
    evidence: Vec<String>,
    paths: Vec<&'a str>,
    modules: Vec<&'a BitcodeModule>,
    /// If either is set, the other conditions hold and one could not be decided.
    needs: Vec<Need<'a>>,
    unsearched: Option<&'a str>,
}

impl Match<'_> {
    fn is_certain(&self) -> bool {
        self.needs.is_empty() && self.unsearched.is_none()
    }
}

pub fn check<'a>(rule: &'a DeclaredRule, context: &RuleContext<'a>, output: &mut RuleOutput) {
    for closure in context.subject_closures() {
        let root = closure.root;
        let matches = |selectors: &'a [Selector]| -> (Vec<Match>, Vec<Match>) {
            selectors
                .iter()
                .filter_map(|selector| evaluate(selector, closure, context))
                .partition(Match::is_certain)
        };
        let ((selected, undecided), (exempt, maybe_exempt)) =
            (matches(&rule.select), matches(&rule.unless));
        if !exempt.is_empty() {
            continue;
        }
        if selected.is_empty() {
            for found in undecided {
                output.lacks(vec![root.into()], found.needs);
                if let Some(marker) = found.unsearched {
                    output.undecided(
                        vec![root.into()],
                        format!("its saved facts lack a search for `{marker}`"),
                    );
                }
            }
            continue;
        }
        // An exemption has to be known. What could show it is worth fetching.
        maybe_exempt.iter().for_each(|found| output.wish_for(&found.needs, |_| true));
        let mut observation =
            Observation::about(root, rule.message.as_ref().unwrap_or(&rule.summary)).inferred();
        for found in selected {
            observation =
                observation.evidence(found.evidence).modules(&found.modules).files(found.paths);
        }
        output.observe(observation);
    }
}

/// `None` if some condition is known not to hold.
fn evaluate<'a>(
    selector: &'a Selector,
    closure: &Closure<'a>,
    context: &RuleContext<'a>,
) -> Option<Match<'a>> {
    let mut found = Match::default();
    test_identity(selector, closure.root, &mut found)?;
    test_contents(selector, closure.root, &mut found)?;
    test_major(selector, closure, context, &mut found)?;
    test_assertions(selector, closure, context, &mut found)?;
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
        let has_triple =
            |triple: &str| selector.triple.is_empty() || selector.triple.matches(triple);
        for (code, places) in contents.distinct_bitcode() {
            let attribute = code.attributes.keys().find(|name| selector.attribute.matches(name));
            if has_triple(code.triple()) && (selector.attribute.is_empty() || attribute.is_some()) {
                if found.modules.is_empty() {
                    found.evidence.extend(
                        attribute.map(|name| format!("functions have the attribute {name}")),
                    );
                }
                found.modules.extend(places);
            }
        }
        let spirv = contents
            .spirv
            .iter()
            .filter(|it| selector.attribute.is_empty() && has_triple(&it.header.triple));
        found.paths.extend(spirv.clone().map(|module| module.place.path.as_str()));
        let triples = found
            .modules
            .iter()
            .map(|it| it.triple())
            .chain(spirv.map(|it| it.header.triple.as_str()));
        let triples = Vec::from_iter(triples);
        found.evidence.push(format!(
            "{} for {}",
            counted(triples.len(), "module"),
            triples.first()?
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
    context: &RuleContext<'a>,
    found: &mut Match<'a>,
) -> Option<()> {
    if !selector.tests_llvm() {
        return Some(());
    }
    let is_root = |runner: &Member| runner.index == closure.root.index;
    // A package that only depends on the driver would repeat the driver's finding, so it takes
    // its LLVM from there only if it holds what the selector looks for.
    let runner = if selector.tests_contents() {
        context.runner_of(closure)
    } else {
        closure.root.major.map(|major| (closure.root, major))
    };
    let Some((runner, major)) = runner else {
        let may_tell = |need: &Need| {
            selector.tests_contents() && context.catalogue.role_of(need.name) == Some(Role::Driver)
        };
        found.needs.extend(closure.needs().into_iter().filter(may_tell));
        return holds(!found.needs.is_empty());
    };
    holds(selector.allows(major))?;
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
    context: &RuleContext,
    found: &mut Match<'a>,
) -> Option<()> {
    let Some(wanted) = selector.llvm_assertions else { return Some(()) };
    let major_of =
        |library: &Binary| context.catalogue.major_of_soname(library.elf.soname.as_ref()?);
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
