//! Those who ask for a package by a name or version that the upload no longer builds.

use super::super::prelude::*;
use crate::facts::BuildDependency;
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::relations::Alternative;
use crate::formats::packaging::wanna_build::{self, ANY, is_package_name, is_version};

#[derive(Clone, Copy)]
enum User<'a> {
    Package(&'a Member<'a>),
    Source(&'a BuildDependency),
}

/// The old package of a pair, and what takes its place.
#[derive(Clone, Copy)]
struct Dropped<'a> {
    pair: &'a Pair<'a>,
    old: &'a Member<'a>,
    /// Under another name.
    successor: Option<&'a Member<'a>>,
    /// A rebuild makes its users depend on the successor.
    is_library: bool,
}

pub fn check<'a>(
    _: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let Some(old) = pair.changed().filter(|_| upload.ends_old_version(pair)) else { return };
    let (packages, sources) = users(upload, old);
    if packages.is_empty() && sources.is_empty() {
        return;
    }
    let is_library = old.binaries().iter().any(|it| it.elf.soname.is_some());
    let successor =
        pair.new.or_else(|| with_its_library(upload, old)).filter(|_| !pair.keeps_its_name());
    let dropped = Dropped { pair, old, successor, is_library };
    // The old package stays until its users have moved, so a successor makes it a transition.
    let severity = successor.map(|_| Severity::Warning);
    let fault = |user: User| {
        Fault::of(Thing::Dependency(old.name().to_owned())).with(&user.name()).severity(severity)
    };

    let key = if is_library && successor.is_some() {
        "transition"
    } else if packages.is_empty() {
        "build"
    } else {
        "relation"
    };
    let topic = Topic::of_pair(pair)
        .involving(packages.iter().copied())
        .key(format!("{} {key}", stem(old.name())));
    let users =
        packages.into_iter().map(User::Package).chain(sources.into_iter().map(User::Source));
    output.report(topic, users.map(|it| (fault(it), it)), move |users| dropped.word(users));
}

/// The packages that need `old` to stay, and the sources whose builds nothing else serves.
fn users<'a>(upload: &Upload<'a>, old: &Member) -> (Vec<&'a Member<'a>>, Vec<&'a BuildDependency>) {
    let (after, architecture) = (upload.after, upload.architecture);
    let needs_it = |alternatives: &[&Alternative]| {
        let mut offers =
            alternatives.iter().flat_map(|it| after.graph.satisfying(it, architecture));
        alternatives.iter().any(|it| old.package.satisfies(it))
            && offers.all(|it| after.members[it].is_dropped)
    };
    let is_user = |it: &&Member| {
        it.is_on(architecture)
            && !it.is_subject
            && !it.is_superseded
            && !it.has_source_of(old)
            && it.package.dependencies().any(|it| needs_it(&Vec::from_iter(&it.alternatives)))
    };
    let packages =
        upload.left_as_cruft(old).into_iter().flat_map(|_| after.packages()).filter(is_user);
    let builders = after.inventory.baseline.builders_on(architecture).into_iter();
    (
        packages.collect(),
        builders.filter(|(_, wanted)| needs_it(wanted)).map(|(it, _)| it).collect(),
    )
}

/// A new package with another version of one of the old one's libraries.
fn with_its_library<'a>(upload: &Upload<'a>, old: &Member) -> Option<&'a Member<'a>> {
    let stems = |member: &Member| {
        let sonames = member.binaries().iter().filter_map(|it| it.elf.soname.as_deref());
        BTreeSet::from_iter(sonames.map(crate::change::without_versions))
    };
    let earlier = stems(old);
    upload.new_packages().find(|it| !stems(it).is_disjoint(&earlier))
}

impl User<'_> {
    fn name(self) -> String {
        match self {
            User::Package(member) => member.name().to_owned(),
            User::Source(builder) => format!("src:{}", builder.source),
        }
    }

    /// `None` if a rebuild would not change it. Text from an index that is no name stays out of a command.
    fn nmu(self, library: &str) -> Option<String> {
        let User::Package(Member { package, .. }) = self else { return None };
        let (source, version) = (&package.source, &package.source_version);
        let suite = package.listed.as_ref().map_or("unstable", |it| &it.suite);
        let is_valid = is_package_name(source) && is_version(version) && is_package_name(library);
        (is_valid && package.architecture != ALL && !package.is_cruft()).then(|| {
            wanna_build::Target { source, version, suite }.request(
                "nmu",
                &[ANY],
                &format!("Rebuild against {library}"),
            )
        })
    }
}

impl Dropped<'_> {
    fn word(self, all: &[User]) -> Wording {
        let (own, old, mut lists) = (self.pair.name(), self.old.name(), Lists::default());
        let users = lists.abridged(BTreeSet::from_iter(all.iter().map(|it| it.name())), 4);
        let relations = all.iter().filter_map(|it| {
            if let User::Source(it) = it { Some(it.dependency.to_string()) } else { None }
        });
        let relations = Some(lists.abridged(BTreeSet::from_iter(relations), 3))
            .filter(|it| !it.is_empty())
            .unwrap_or(old.to_owned());
        let unmet = format!("{own} no longer meets {relations}, which breaks {users}");
        let unbuilt = format!("{old} is no longer built, which breaks {users}");
        let mut wording = match self.successor.map(Member::name) {
            Some(new) if self.is_library => {
                Wording::new(format!("{old} becomes {new}, so {users} must be rebuilt")).fix(
                    "Ask for a transition with `reportbug release.debian.org`. Once your \
                     upload is built, request the rebuilds with the `nmu` lines."
                        .to_owned(),
                )
            }
            Some(new) => Wording::new(format!("{old} becomes {new}, so {users} must be changed"))
                .fix(format!(
                    "Ask their maintainers to move to {new}. {old} stays in the archive until \
                     they have."
                )),
            None if self.pair.keeps_its_name() => Wording::new(&unmet).fix(
                "Keep or provide that version until those sources have changed their \
                 Build-Depends."
                    .to_owned(),
            ),
            None => Wording::new(&unbuilt).fix(format!(
                "Keep or provide {old} until nothing depends or build-depends on it."
            )),
        };
        if let Some(new) = self.successor.filter(|_| self.is_library) {
            wording.nmu.extend(BTreeSet::from_iter(all.iter().filter_map(|it| it.nmu(new.name()))));
        }
        let describe = |user: &User| match user {
            User::Package(it) => format!("{} {} depends on {old}", it.name(), it.package.version),
            User::Source(it) => {
                format!("src:{} {} build-depends on {}", it.source, it.version, it.dependency)
            }
        };
        let verb = if self.successor.is_some() { "requires a rebuild of" } else { "breaks" };
        let wording = wording
            .formerly(unmet)
            .formerly(unbuilt)
            .breaks(format!("{verb} {users}"))
            .evidence(BTreeSet::from_iter(all.iter().map(describe)))
            .lists(lists);
        match all[0] {
            User::Package(user) => {
                wording.against(user, None).confirmed_by("dpkg-deb -f {other_deb} Depends")
            }
            User::Source(builder) => wording
                .text(&builder.source)
                .confirmed_by("apt-cache showsrc {text} | grep ^Build-Depends"),
        }
    }
}
