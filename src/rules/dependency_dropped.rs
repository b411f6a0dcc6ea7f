use std::collections::{BTreeSet, HashMap, HashSet};

use std::sync::LazyLock;

use regex::Regex;

use super::prelude::*;
use crate::formats::packaging::relations::{Alternative, Dependency};

pub const RULE: Rule = Rule {
    id: "dependency-dropped",
    severity: Severity::Warning,
    summary: "the upload lost a dependency, a version bound or a provided name",
    breaks: "lost a dependency or a version bound",
    checks: "With the same upstream version, a package lost a dependency that nothing else brings, a version bound, or \
        a name in Provides. What a rebuild explains does not count: another version in a name or bound, or a \
        library that is no longer linked.",
    harm: "The package can be installed without something that the same code needed before.",
    seen: "Inferred from the two control files.",
    fix: "Restore the relation. If the loss is intended, override this finding until the archive has this version.",
    confirm: "dpkg-deb -f {other_deb} Pre-Depends Depends Provides\ndpkg-deb -f {deb} Pre-Depends Depends Provides",
    references: "deb-control(5)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

/// OCaml and Haskell put a checksum of a library's interface into the name that it provides.
static ABI_CHECKSUM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(-ocaml|-dev|^ocaml)(-[\d.]+)?-[0-9a-z]{5}$").expect("a valid pattern")
});

/// The same for two names that a rebuild may turn into each other.
fn family(name: &str) -> String {
    stem(&ABI_CHECKSUM.replace(name, "$1"))
}

fn check<'a>(
    context: &RuleContext<'a>,
    upload: &Upload<'a>,
    pair: &Pair<'a>,
    output: &mut RuleOutput,
) {
    let (Some(old), Some(new)) = (pair.changed().filter(|_| pair.has_same_upstream()), pair.new)
    else {
        return;
    };
    let closure = context.stack.closure(new, upload.architecture);
    let needed = |member: &'a Member<'a>| {
        BTreeSet::from_iter(member.binaries().iter().flat_map(|it| &it.elf.needed))
    };
    let is_no_longer_linked = |wanted: &Alternative| {
        let is_its = |soname: &&String| crate::resolve::is_named_for(wanted.name(), soname);
        let (earlier, now) = (needed(old), needed(new));
        // Some packages of libraries, such as zlib1g, are not named for their soname.
        let has_odd_name = wanted.name().contains("lib")
            && !wanted.name().ends_with("-dev")
            && !earlier.iter().any(is_its);
        let is_unaccounted = |soname: &&String| {
            !old.package.depends_on().any(|it| crate::resolve::is_named_for(it.name(), soname))
        };
        (&earlier - &now).iter().any(|soname| {
            is_its(soname)
                || (has_odd_name
                    && is_unaccounted(soname)
                    && !context.catalogue.patterns(List::BaseLibraries).matches(soname))
        })
    };
    let mut now: HashMap<&str, Vec<&Alternative>> = HashMap::new();
    new.package.depends_on().for_each(|it| now.entry(it.name()).or_default().push(it));
    let earlier: HashSet<&str> = old.package.depends_on().map(Alternative::name).collect();
    let gained: HashSet<String> =
        now.keys().filter(|it| !earlier.contains(*it)).map(|it| family(it)).collect();
    let unmet: HashSet<&str> =
        closure.members().filter(|it| it.is_unmet()).map(Member::name).collect();
    let mut lost = Vec::new();
    for dependency in old.package.dependencies() {
        let first = &dependency.alternatives[0];
        if dependency.alternatives.iter().any(|it| now.contains_key(it.name())) {
            lost.extend(
                loses_a_bound(dependency, &now).then(|| format!("the bound in `{dependency}`")),
            );
            continue;
        }
        let has_successor = gained.contains(&family(first.name()));
        let is_brought = dependency.alternatives.iter().any(|wanted| {
            let offers = context.stack.named(wanted.name(), upload.architecture).into_iter();
            let mut offers = offers.filter(|it| closure.contains(it.index));
            unmet.contains(wanted.name())
                || offers.any(|it| it.name() == wanted.name() || it.package.satisfies(wanted))
        });
        if is_brought
            && first.exact_version().is_some()
            && upload.old.iter().any(|it| it.name() == first.name())
        {
            let is_held = |member: &Member| {
                member.is_subject
                    && member
                        .package
                        .depends_on()
                        .any(|it| it.name() == first.name() && it.exact_version().is_some())
            };
            lost.extend(
                (!closure.members().any(is_held)).then(|| format!("the bound in `{dependency}`")),
            );
        } else if !has_successor
            && !is_brought
            && !context.catalogue.is_always_installed(first.name())
            && !is_no_longer_linked(first)
        {
            lost.push(format!(
                "its dependency on {}",
                joined(dependency.alternatives.iter().map(|it| it.name()), " | ")
            ));
        }
    }
    let provided = |member: &'a Member<'a>| {
        member.package.provides().map(|it| it.name()).chain([member.name()])
    };
    let had: HashSet<&str> = provided(old).collect();
    // A name may become another of its family, but not one that was there already.
    let key = |name: &str| if had.contains(name) { name.to_owned() } else { family(name) };
    let own: HashSet<String> = provided(new).map(key).collect();
    let all = std::cell::LazyCell::new(|| {
        HashSet::<String>::from_iter(upload.new_packages().flat_map(provided).map(key))
    });
    for name in old.package.provides().map(|it| it.name()).filter(|_| pair.keeps_its_name()) {
        let is_in = |names: &HashSet<String>| names.contains(name) || names.contains(&family(name));
        lost.extend((!is_in(&own) && !is_in(&all)).then(|| format!("`Provides: {name}`")));
    }
    if !lost.is_empty() {
        let mut lists = Lists::default();
        let unknown =
            BTreeSet::from_iter(unmet.into_iter().filter(|it| !context.catalogue.is_base(it)));
        output.observe(
            Observation::about(new, format!("{} lost {}", new.name(), lists.abridged(&lost, 4)))
                .key(stem(new.name()))
                .evidence(lost.iter().map(|it| format!("{} has {it}", old.package.version)))
                .evidence((!unknown.is_empty()).then(|| {
                    format!("the dependencies of {} are not known", lists.abridged(unknown, 3))
                }))
                .items(lost)
                .lists(lists)
                .against(old, None),
        );
    }
}

fn loses_a_bound(dependency: &Dependency, now: &HashMap<&str, Vec<&Alternative>>) -> bool {
    dependency.alternatives.iter().any(|old| {
        now.get(old.name()).is_some_and(|now| {
            (0..2).any(|side| old.bounds()[side] && now.iter().all(|it| !it.bounds()[side]))
        })
    })
}
