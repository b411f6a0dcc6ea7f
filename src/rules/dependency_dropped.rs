use std::collections::{HashMap, HashSet};

use std::cell::LazyCell;
use std::sync::LazyLock;

use regex::Regex;

use super::prelude::*;
use crate::formats::packaging::relations::{Alternative, Dependency};
use crate::resolve::is_named_for;

pub const RULE: Rule = Rule {
    id: "dependency-dropped",
    severity: Severity::Warning,
    summary: "the upload lost a dependency, a version bound or a provided name",
    breaks: "lost a dependency or a version bound",
    checks: "The upstream version is the same, and a package has lost a dependency, a version bound or a \
        name in Provides.",
    exceptions: "A dependency that another one still brings does not count.\n\
        Nor does what a rebuild explains: another version in a name or bound, a library that is no longer \
        linked, or a Python that is no longer supported.\n\
        Nor does a package that is merged into this one.",
    harm: "The package can be installed without something that the same code needed before.",
    seen: "Inferred from the two control files.",
    fix: "Restore the relation in debian/control.",
    may_be_intended: true,
    confirm: "dpkg-deb -f {other_deb} Pre-Depends Depends Provides\ndpkg-deb -f {deb} Pre-Depends Depends Provides",
    references: "deb-control(5)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

const FIX_FOR_LIBRARIES: &str =
    "See that Depends still has `${shlibs:Depends}`, and restore the rest in debian/control.";

/// OCaml and Haskell put a checksum of a library's interface into the name that it provides.
static ABI_CHECKSUM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(-ocaml|-dev|^ocaml)(-[\d.]+)?-[0-9a-z]{5}$").expect("a valid pattern")
});

/// The same for two names that a rebuild may turn into each other.
fn family(name: &str) -> String {
    stem(&ABI_CHECKSUM.replace(name, "$1"))
}

/// A module is built for each version of Python that the archive supports at the time.
static ONE_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(lib)?python3\.\d+").expect("a valid pattern"));

#[derive(Clone)]
enum Lost<'a> {
    Dependency(&'a Dependency),
    Bound(&'a Dependency),
    Provides(&'a str),
}

/// The two versions of one package.
struct Comparison<'a> {
    upload: &'a Upload<'a>,
    old: &'a Member<'a>,
    new: &'a Member<'a>,
    closure: Closure<'a>,
}

fn check<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let (Some(old), Some(new)) = (pair.changed().filter(|_| pair.has_same_upstream()), pair.new)
    else {
        return;
    };
    let both =
        Comparison { upload, old, new, closure: world.stack.closure(new, upload.architecture) };
    let mut lost = both.lost_dependencies();
    if pair.keeps_its_name() {
        lost.extend(both.lost_provides());
    }
    let unknown = both.closure.members().filter(|it| it.is_unmet() && !it.is_base);
    let unknown = BTreeSet::from_iter(unknown.map(Member::name));
    let faults = lost.into_iter().map(|it| (Fault::of(it.thing()), it));
    output.report(Topic::about(new).key(stem(new.name())), faults, move |lost| {
        let (mut lists, former) =
            (Lists::default(), abridged(lost.iter().map(Lost::former_phrase), 4));
        let has_library = lost.iter().any(|it| it.is_linked_by(new));
        Wording::new(format!("{} {}", new.name(), in_words(lost, &mut lists)))
            .formerly(format!("{} lost {former}", new.name()))
            .fix(has_library.then(|| FIX_FOR_LIBRARIES.to_owned()))
            .evidence(
                lost.iter().map(|it| format!("{} has `{}`", old.package.version, it.relation())),
            )
            .evidence((!unknown.is_empty()).then(|| {
                format!("the dependencies of {} are not known", lists.abridged(&unknown, 3))
            }))
            .lists(lists)
            .against(old, None)
    });
}

/// What follows the package's name.
fn in_words(lost: &[Lost], lists: &mut Lists) -> String {
    let mut by_verb: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for one in lost {
        let (verb, item) = match one {
            Lost::Dependency(it) => ("no longer depends on", names(it)),
            Lost::Provides(name) => ("no longer provides", (*name).to_owned()),
            Lost::Bound(it) => ("now accepts other versions of", names(it)),
        };
        by_verb.entry(verb).or_default().push(item);
    }
    joined(
        by_verb.into_iter().map(|(verb, items)| format!("{verb} {}", lists.abridged(items, 4))),
        ", and ",
    )
}

fn names(dependency: &Dependency) -> String {
    joined(dependency.alternatives.iter().map(Alternative::name), " | ")
}

impl Lost<'_> {
    fn thing(&self) -> Thing {
        match self {
            Lost::Dependency(it) => Thing::Dependency(names(it)),
            Lost::Bound(it) => Thing::Dependency(it.to_string()),
            Lost::Provides(name) => Thing::Field(format!("Provides: {name}")),
        }
    }

    fn is_linked_by(&self, member: &Member) -> bool {
        let Lost::Dependency(dependency) = self else { return false };
        let mut needed = member.known_contents().binaries.iter().flat_map(|it| &it.elf.needed);
        needed.any(|soname| is_named_for(dependency.alternatives[0].name(), soname))
    }

    fn relation(&self) -> String {
        match self {
            Lost::Dependency(it) | Lost::Bound(it) => format!("Depends: {it}"),
            Lost::Provides(name) => format!("Provides: {name}"),
        }
    }

    fn former_phrase(&self) -> String {
        match self {
            Lost::Dependency(it) => format!("its dependency on {}", names(it)),
            Lost::Bound(it) => format!("the bound in `{it}`"),
            Lost::Provides(name) => format!("`Provides: {name}`"),
        }
    }
}

impl<'a> Comparison<'a> {
    fn lost_dependencies(&self) -> Vec<Lost<'a>> {
        let (old, new) = (&self.old.package, &self.new.package);
        let mut now: HashMap<&str, Vec<&Alternative>> = HashMap::new();
        new.depends_on().for_each(|it| now.entry(it.name()).or_default().push(it));
        let earlier: HashSet<&str> = old.depends_on().map(Alternative::name).collect();
        let gained = now.keys().filter(|it| !earlier.contains(*it) || ONE_PYTHON.is_match(it));
        let successors: HashSet<String> = gained.map(|it| family(it)).collect();
        let brought = self.brought();

        let judge = |dependency: &'a Dependency| {
            let first = &dependency.alternatives[0];
            if dependency.alternatives.iter().any(|it| now.contains_key(it.name())) {
                return loses_a_bound(dependency, &now).then_some(Lost::Bound(dependency));
            }
            if dependency.alternatives.iter().any(&brought) {
                return self.loses_its_sibling_version(first).then_some(Lost::Bound(dependency));
            }
            let is_explained = successors.contains(&family(first.name()))
                || self.upload.after.catalogue.is_always_installed(first.name())
                || self.is_no_longer_linked(first)
                || self.has_merged(first.name());
            (!is_explained).then_some(Lost::Dependency(dependency))
        };
        old.dependencies().filter_map(judge).collect()
    }

    /// Tells whether the new closure still has a package, through another dependency.
    fn brought(&self) -> impl Fn(&Alternative) -> bool {
        let unmet = HashSet::<&str>::from_iter(
            self.closure.members().filter(|it| it.is_unmet()).map(Member::name),
        );
        move |wanted| {
            let offers = self.upload.after.named(wanted.name(), self.upload.architecture);
            let mut offers = offers.into_iter().filter(|it| self.closure.contains(it.index));
            unmet.contains(wanted.name())
                || offers.any(|it| it.name() == wanted.name() || it.package.satisfies(wanted))
        }
    }

    /// Whether a package of the same source was held at one version, and no longer is.
    fn loses_its_sibling_version(&self, wanted: &Alternative) -> bool {
        let is_exact =
            |it: &Alternative| it.name() == wanted.name() && it.exact_version().is_some();
        let holds_it =
            |member: &Member| member.is_subject && member.package.depends_on().any(is_exact);
        is_exact(wanted)
            && self.upload.old.iter().any(|it| it.name() == wanted.name())
            && !self.closure.members().any(holds_it)
    }

    fn is_no_longer_linked(&self, wanted: &Alternative) -> bool {
        let needed = |member: &'a Member<'a>| {
            BTreeSet::from_iter(member.binaries().iter().flat_map(|it| &it.elf.needed))
        };
        let is_its = |soname: &&String| is_named_for(wanted.name(), soname);
        let (earlier, now) = (needed(self.old), needed(self.new));
        // Some packages of libraries, such as zlib1g, are not named for their soname.
        let has_odd_name = wanted.name().contains("lib")
            && !wanted.name().ends_with("-dev")
            && !earlier.iter().any(is_its);
        let is_unaccounted = |soname: &&String| {
            !self.old.package.depends_on().any(|it| is_named_for(it.name(), soname))
                && !self.upload.after.catalogue.patterns(List::BaseLibraries).matches(soname)
        };
        (&earlier - &now)
            .iter()
            .any(|soname| is_its(soname) || (has_odd_name && is_unaccounted(soname)))
    }

    /// Whether the new package has taken over all the files of a package of its source.
    fn has_merged(&self, name: &str) -> bool {
        let Some(sibling) = self.upload.old.iter().find(|it| it.name() == name) else {
            return false;
        };
        let documentation = self.upload.after.catalogue.patterns(List::Documentation);
        let mut paths = sibling.paths().filter(|it| !documentation.matches(it)).peekable();
        let has = |path| {
            self.upload.successor_of(path).is_some_and(|it| self.new.known_contents().has(it))
        };
        paths.peek().is_some() && paths.all(has)
    }

    fn lost_provides(&self) -> Vec<Lost<'a>> {
        let provided = |member: &'a Member<'a>| {
            member.package.provides().map(|it| it.name()).chain([member.name()])
        };
        let had: HashSet<&str> = provided(self.old).collect();
        // A name may become another of its family, but not one that was there already.
        let key = |name: &str| {
            if had.contains(name) && !ONE_PYTHON.is_match(name) {
                name.to_owned()
            } else {
                family(name)
            }
        };
        let own: HashSet<String> = provided(self.new).map(key).collect();
        let all = LazyCell::new(|| {
            HashSet::<String>::from_iter(self.upload.new_packages().flat_map(provided).map(key))
        });
        let is_lost = |name: &&str| {
            let is_in =
                |names: &HashSet<String>| names.contains(*name) || names.contains(&family(name));
            !is_in(&own) && !is_in(&all)
        };
        self.old
            .package
            .provides()
            .map(|it| it.name())
            .filter(is_lost)
            .map(Lost::Provides)
            .collect()
    }
}

fn loses_a_bound(dependency: &Dependency, now: &HashMap<&str, Vec<&Alternative>>) -> bool {
    dependency.alternatives.iter().any(|old| {
        now.get(old.name()).is_some_and(|now| {
            (0..2).any(|side| old.bounds()[side] && now.iter().all(|it| !it.bounds()[side]))
        })
    })
}
