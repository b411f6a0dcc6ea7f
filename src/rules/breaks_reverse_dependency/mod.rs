mod dropped;

use std::collections::HashSet;

use super::prelude::*;
use crate::fault::{self, Found};

pub const RULE: Rule = Rule {
    id: "breaks-reverse-dependency",
    severity: Severity::Error,
    summary: "a package that depends on the upload gets a fault by it",
    breaks: "breaks its reverse dependencies",
    levels: "error or warning",
    checks: "A package of another source has a fault with the upload that it does not have without. The \
        finding has the level of that fault. Users count at any depth, and so do build dependencies \
        and libraries that are loaded with dlopen.",
    exceptions: "It is a warning if the upload's Breaks covers that package.\n\
        A package that the upload drops stays while something needs it, and is judged too.\n\
        The users of a dropped package get a warning with their `nmu` lines if it has a successor, and \
        otherwise an error.\n\
        A lost symbol without a version counts for the packages that you give, and for those that depend on \
        its library.",
    harm: "Those packages fail to start, install or build once the upload is in the archive.",
    seen: "Seen to fail under ld.so, on generated libraries, and with experimental's comgr in sid.",
    fix: "Restore what was lost, or add Breaks and have those packages rebuilt.",
    bug_severity: "serious",
    confirm: "grep -aoF -e {text} {other_file} | sort -u\ndpkg-deb -f {other_deb} Depends\ndpkg-deb -c {deb}",
    references: "deb-control(5)\nld.so(8)",
    run: &[Check::Fallout(check), Check::Change(dropped::check)],
    ..DEFAULTS
};

/// A fault of `user` that the world without the upload lacks.
#[derive(Clone)]
pub struct Fallout<'a> {
    pub user: &'a Member<'a>,
    pub rule: &'a Rule<'a>,
    pub found: Found<'a>,
}

/// What was lost, as far as that decides the advice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss<'a> {
    Soname,
    Symbol,
    /// A symbol whose caller is among the inputs, so that a rebuild would not help.
    Call,
    File,
    Gpu,
    Relation,
    /// Only the upload's Breaks or Conflicts stand against it.
    Excluded,
    /// Nothing that has a name. This has the id of the rule.
    Other(&'a str),
}

impl<'a> Fallout<'a> {
    fn loss(&self) -> Loss<'a> {
        match self.found.fault.thing {
            Thing::Soname(_) => Loss::Soname,
            Thing::Symbol(_) if self.user.is_subject => Loss::Call,
            Thing::Symbol(_) => Loss::Symbol,
            Thing::File(_) => Loss::File,
            Thing::Gpu(_) => Loss::Gpu,
            Thing::Dependency(_) => Loss::Relation,
            Thing::Exclusion(_) => Loss::Excluded,
            _ => Loss::Other(self.rule.id),
        }
    }
}

impl Loss<'_> {
    fn key(&self) -> &str {
        match self {
            Loss::Soname => "soname",
            Loss::Symbol => "symbol",
            Loss::Call => "call",
            Loss::File => "file",
            Loss::Gpu => "gpu",
            Loss::Relation | Loss::Excluded => "relation",
            Loss::Other(rule) => rule,
        }
    }

    /// What a user does with the thing that is lost.
    fn verb(self) -> Option<&'static str> {
        match self {
            Loss::Soname => Some("needs"),
            Loss::Symbol | Loss::Call => Some("calls"),
            Loss::File => Some("requires"),
            Loss::Gpu => Some("has code for"),
            Loss::Relation => Some("depends on"),
            Loss::Excluded | Loss::Other(_) => None,
        }
    }

    /// `breaks` is the relation that keeps the users out.
    fn advice(self, old: &str, breaks: &str) -> String {
        match self {
            Loss::Soname => format!(
                "Restore the soname, or rename {old} for the new one and ask the release team for \
                 a transition."
            ),
            Loss::Symbol => format!(
                "Restore the symbols, or change the soname and the package's name. For a private \
                 symbol, add `Breaks: {breaks}` and have those rebuilt."
            ),
            Loss::Call => {
                "Export the symbols again, or change the files that call them.".to_owned()
            }
            Loss::File => {
                format!("Ship it again, or add `Breaks: {breaks}` and have those packages adapted.")
            }
            Loss::Gpu => "Build for those GPUs again, or have those packages rebuilt without them."
                .to_owned(),
            Loss::Relation | Loss::Excluded => "Keep or provide that package, or have those \
                                                packages rebuilt or changed with this upload."
                .to_owned(),
            Loss::Other(rule) => format!(
                "Add `Breaks: {breaks}` and have those packages adapted before you upload. A \
                 binNMU of theirs would pass that bound, so raise it to the fixed version once \
                 that is known. `ocl-audit explain {rule}` describes their fault."
            ),
        }
    }
}

/// Fallout that is told together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    loss: Loss<'a>,
    /// The upload's Breaks or Conflicts name the users, so apt protects them.
    is_declared: bool,
}

fn check<'a>(
    _: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    caused: &[Fallout<'a>],
    output: &mut Output<'a>,
) {
    let mut groups: BTreeMap<Group, Vec<Fallout>> = BTreeMap::new();
    let mut declared = BTreeMap::new();
    for fallout in first_causes(caused) {
        let user = fallout.user;
        let is_declared = *declared.entry(user.index).or_insert_with(|| {
            // Breaks protects the user only in a package that is installed with the one that harms it.
            let beside = [user]
                .into_iter()
                .chain(pair.new)
                .map(|it| upload.after.closure(it, upload.architecture));
            beside.into_iter().any(|it| {
                it.members().any(|it| it.is_subject && it.package.clashes_with(&user.package))
            })
        });
        groups
            .entry(Group { loss: fallout.loss(), is_declared })
            .or_default()
            .push(fallout.clone());
    }
    for (group, all) in groups {
        let old = stem(pair.old.unwrap_or(pair.subject).name());
        let declared = if group.is_declared { " declared" } else { "" };
        let topic = Topic::of_pair(pair)
            .involving(all.iter().map(|it| it.user))
            .key(format!("{old} {}{declared}", group.loss.key()));
        let faults = all.into_iter().map(|it| {
            let severity = if is_for_a_rebuild(group, &it) {
                Severity::Warning
            } else {
                it.rule.severity_of(&it.found)
            };
            (
                Fault::of(it.found.fault.thing.clone())
                    .with(it.user.name())
                    .severity(Some(severity)),
                it,
            )
        });
        output.report(topic, faults, move |all| word(pair, group, all));
    }
}

/// A package that cannot be installed has no other fault worth telling, and one that breaks is not
/// also said to be kept out.
fn first_causes<'f, 'a>(all: &'f [Fallout<'a>]) -> impl Iterator<Item = &'f Fallout<'a>> {
    let users_with = |test: fn(Loss) -> bool| {
        HashSet::<usize>::from_iter(all.iter().filter(|it| test(it.loss())).map(|it| it.user.index))
    };
    let (uninstallable, broken) =
        (users_with(|it| it == Loss::Relation), users_with(|it| it != Loss::Excluded));
    all.iter().filter(move |it| match it.loss() {
        Loss::Relation => true,
        Loss::Excluded => !broken.contains(&it.user.index),
        _ => !uninstallable.contains(&it.user.index),
    })
}

/// Whether nothing that is installed stops working. apt holds the upgrade back for a dropped package
/// that needs its old siblings, until its users are rebuilt.
fn is_for_a_rebuild(group: Group, fallout: &Fallout) -> bool {
    let is_cruft = fallout.user.is_dropped || fallout.user.package.is_cruft();
    group.is_declared || group.loss == Loss::Gpu || (group.loss == Loss::Relation && is_cruft)
}

fn word(pair: &Pair, group: Group, all: &[Fallout]) -> Wording {
    let (own, old, mut lists) =
        (pair.name(), pair.old.unwrap_or(pair.subject).name(), Lists::default());
    let users = lists.abridged(BTreeSet::from_iter(all.iter().map(|it| it.user.name())), 4);
    let things = lists.abridged(things_in(all.iter()), 3);
    let by_rule = format!("{own} breaks {users}: {}", all[0].rule.id);
    let message = match group.loss {
        Loss::Excluded => format!("{own} can no longer be installed with {users}"),
        _ if pair.new.is_none() => format!("{old} is no longer built, which breaks {users}"),
        Loss::Other(_) => by_rule.clone(),
        Loss::Relation => format!("{own} no longer meets {things}, which breaks {users}"),
        _ => format!("{own} no longer provides {things}, which breaks {users}"),
    };
    let bounds =
        all.iter().map(|it| format!("{} (<= {})", it.user.name(), it.user.package.version));
    let fix = match group.is_declared {
        true => {
            "Breaks covers them. Have them rebuilt or changed, so that they can be installed again."
                .to_owned()
        }
        false => group.loss.advice(old, &listed(BTreeSet::from_iter(bounds))),
    };
    let verb = if all.iter().all(|it| is_for_a_rebuild(group, it)) {
        "requires a rebuild of"
    } else {
        "breaks"
    };

    let first = fault::word(&[&all[0].found]);
    let evidence = evidence(group.loss, all, &mut lists);
    Wording { basis: first.basis, ..Wording::new(message) }
        .formerly(by_rule)
        .breaks(format!("{verb} {users}"))
        .fix(fix)
        .evidence(evidence)
        .evidence(first.evidence.iter().filter(|_| matches!(group.loss, Loss::Other(_))))
        .lists(lists)
        .against(all[0].user, first.sample.place)
        .text(first.sample.text.as_deref().unwrap_or(own))
}

fn things_in<'f, 'a: 'f>(all: impl Iterator<Item = &'f Fallout<'a>>) -> BTreeSet<String> {
    all.map(|it| it.found.fault.thing.to_string()).collect()
}

/// A line for each user and rule.
fn evidence(loss: Loss, all: &[Fallout], lists: &mut Lists) -> Vec<String> {
    let mut by_user: BTreeMap<_, Vec<&Fallout>> = BTreeMap::new();
    for fallout in all {
        by_user
            .entry((fallout.user.name(), &fallout.user.package.version, fallout.rule.id))
            .or_default()
            .push(fallout);
    }
    let describe = |((name, version, rule), own): (_, Vec<&Fallout>)| match loss.verb() {
        Some(verb) => format!(
            "{name} {version} {verb} {} ({rule})",
            lists.abridged(things_in(own.into_iter()), 4)
        ),
        None => {
            let topics = fault::by_topic(own.iter().map(|it| &it.found));
            format!("{name} {version}: {rule}: {}", fault::word(&topics[0]).message)
        }
    };
    by_user.into_iter().map(describe).collect()
}
