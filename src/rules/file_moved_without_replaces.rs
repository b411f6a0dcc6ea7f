use std::collections::{BTreeMap, HashSet};

use super::prelude::*;
use crate::stack::merged;
use crate::stack::{Question, Stack};

pub const RULE: Rule = Rule {
    id: "file-moved-without-replaces",
    severity: Severity::Error,
    summary: "a file moved to a package that does not replace the old one",
    breaks: "fails to upgrade: it overwrites a file of another package",
    checks: "A package has a path that another package of its upload has; or it gains one that a package of the baseline, \
        of the suite or of `--upgrade-from` has. It does not replace that version, neither conflicts with the other, and \
        neither diverts the path. Replaces does not help if only one of the two spells it with /usr. It is a warning \
        for a package of another source, since few systems may have both.",
    harm: "dpkg stops with `trying to overwrite` if it unpacks this package first.",
    seen: "Seen to fail with dpkg, on generated packages.",
    fix: "Add Breaks and Replaces for the versions that had the file.",
    example: "Breaks: libfoo1 (<< 1.0-2~)\nReplaces: libfoo1 (<< 1.0-2~)",
    bug_severity: "serious",
    confirm: "dpkg-deb -c {other_deb} | grep -F -e {text}\ndpkg-deb -c {deb} | grep -F -e {text}\n\
        dpkg-deb -f {deb} Replaces Conflicts",
    references: "deb-control(5)",
    run: &[Check::Package(check_package), Check::Change(check_change)],
    ..DEFAULTS
};

/// The paths that two packages share, by the other's index and whether they spell them differently.
type Shared<'a> = BTreeMap<(usize, bool), Vec<&'a str>>;

/// Those of `paths` that the packages of `view` for which `is_other` holds have too.
fn shared<'a>(
    new: &Member,
    paths: impl IntoIterator<Item = &'a str>,
    view: &Stack<'a>,
    is_other: impl Fn(&Member<'a>, &'a str) -> bool,
) -> Shared<'a> {
    let mut found = Shared::new();
    for path in paths {
        for (index, spelling) in view.path_index().at(path) {
            let other = &view.members[index];
            let is_beside =
                other.is_on(&new.package.architecture) || new.is_on(&other.package.architecture);
            let is_made_by_a_script = other.is_read() && !other.known_contents().has(spelling);
            if other.name() != new.name()
                && is_beside
                && !is_made_by_a_script
                && is_other(other, path)
            {
                found.entry((index, spelling != path)).or_default().push(path);
            }
        }
    }
    found
}

fn check_package<'a>(context: &RuleContext<'a>, new: &'a Member<'a>, output: &mut RuleOutput) {
    let stack = context.stack;
    let had = |member: &Member, path: &str| {
        context
            .pair_of(member)
            .and_then(|(_, pair)| pair.old)
            .is_some_and(|it| it.known_contents().has(path))
    };
    // It is reported on the one that gained the path, or else on the first.
    let is_sibling = |other: &Member, path| {
        other.is_subject
            && other.has_source_of(new)
            && other.package.source_version == new.package.source_version
            && (had(new, path), new.index) < (had(other, path), other.index)
    };
    report_shared(new, stack, shared(new, new.paths(), stack, is_sibling), output);
    if let Some((_, older)) = context.older {
        let is_former =
            |it: &Member| it.has_source_of(new) && it.package.version != new.package.version;
        let may_have_had =
            |it: &&Member| is_former(it) && it.name() != new.name() && !gives_way(it, new, true);
        older.packages().iter().filter(may_have_had).for_each(|it| _ = it.paths());
        report_moved(new, older, shared(new, new.paths(), older, |it, _| is_former(it)), output);
    }
}

fn check_change<'a>(
    context: &RuleContext<'a>,
    upload: &Upload<'a>,
    pair: &Pair<'a>,
    output: &mut RuleOutput,
) {
    let (stack, before) = (context.stack, upload.before);
    let Some(new) = pair.new.filter(|_| pair.old.is_none() || pair.changed().is_some()) else {
        return;
    };
    let own = context.ledger.certain(|| {
        HashSet::<&str>::from_iter(
            pair.old.filter(|_| pair.keeps_its_name()).into_iter().flat_map(Member::paths),
        )
    });
    let gained = Vec::from_iter(
        new.paths().filter(|path| own.as_ref().is_some_and(|it| !it.contains(path))),
    );
    if gained.is_empty() {
        return;
    }
    upload
        .old
        .iter()
        .filter(|it| !it.is_read() && !gives_way(it, new, true))
        .for_each(|it| _ = it.paths());
    let is_old = |it: &Member| upload.old.iter().any(|old| old.index == it.index);
    // Under its other name a file is not overwritten, and it is deleted only if that package drops it.
    let is_kept = |old: &Member, path| {
        stack
            .namesake(old.name(), upload.architecture)
            .is_some_and(|it| it.known_contents().has(path))
    };
    let is_holder =
        |old: &Member, path| is_old(old) && (old.known_contents().has(path) || !is_kept(old, path));
    report_moved(new, before, shared(new, gained.iter().copied(), before, is_holder), output);

    let is_stranger = |it: &Member, _| {
        !it.has_source_of(new)
            && !it.is_superseded
            && upload.old.iter().all(|old| old.name() != it.name())
    };
    report_shared(new, stack, shared(new, gained.iter().copied(), stack, is_stranger), output);
    if !stack.suites().is_empty() && new.package.listed.is_none() {
        look_up(upload, new, gained, output);
    }
}

/// Has the packages listed that hold one of `paths` in the suite.
fn look_up(upload: &Upload, new: &Member, mut paths: Vec<&str>, output: &mut RuleOutput) {
    let (stack, architecture) = (upload.after, upload.architecture);
    let private = [format!("usr/share/doc/{}/", new.name()), "usr/lib/debug/".to_owned()];
    paths.retain(|path| !private.iter().any(|it| path.starts_with(it)));
    let index = stack.inventory.file_indexes.get(architecture);
    if !paths.iter().all(|path| index.is_some_and(|it| it.asked.contains(*path))) {
        output.undecided(format!(
            "without the suite's Contents index, {} could not be looked up",
            counted(paths.len(), "new path")
        ));
        return stack.ledger.ask(Question {
            architecture: architecture.to_owned(),
            keys: paths.into_iter().map(str::to_owned).collect(),
        });
    }
    let paths: HashSet<&str> = paths.into_iter().map(merged).collect();
    let owners =
        index.iter().flat_map(|it| &it.owners).filter(|(path, _)| paths.contains(merged(path)));
    let is_unknown =
        |name: &&String| [stack, upload.before].iter().all(|it| it.graph.having(name).is_empty());
    output.wanted.listings.names.extend(owners.map(|(_, name)| name).filter(is_unknown).cloned());
}

/// For the paths of an old version. If the present one has them too, that is reported instead.
fn report_moved(new: &Member, view: &Stack, all: Shared, output: &mut RuleOutput) {
    for ((index, is_aliased), paths) in all {
        let old = &view.members[index];
        let relation = format!("{} (<< {})", old.name(), new.package.as_bound());
        let fix = match is_aliased {
            true => format!(
                "Add `Conflicts: {relation}` to {}. dpkg does not see through the /usr merge, and would delete the file.",
                new.name()
            ),
            false => {
                format!("Add `Breaks: {relation}` and `Replaces: {relation}` to {}.", new.name())
            }
        };
        if !gives_way(old, new, is_aliased) {
            let observation = observation(view, new, old, paths, output);
            output.observations.extend(observation.map(|it| it.fix(Some(fix)).yielding()));
        }
    }
}

fn report_shared(new: &Member, view: &Stack, all: Shared, output: &mut RuleOutput) {
    for ((index, is_aliased), paths) in all {
        let other = &view.members[index];
        if !gives_way(other, new, is_aliased) && !gives_way(new, other, is_aliased) {
            let fix = format!(
                "Ship it in only one of the two, or make {} conflict with {}.",
                new.name(),
                other.name()
            );
            let severity = (!other.has_source_of(new)).then_some(Severity::Warning);
            let observation = observation(view, new, other, paths, output);
            output.observations.extend(observation.map(|it| it.fix(Some(fix)).severity(severity)));
        }
    }
}

/// dpkg takes no virtual package for Replaces, and Breaks alone lets it unpack both.
fn gives_way(holder: &Member, taker: &Member, is_aliased: bool) -> bool {
    let (theirs, ours) = (&holder.package, &taker.package);
    let mut replaced =
        ours.related("Replaces").filter(|it| it.allows_architecture(&theirs.architecture));
    (!is_aliased
        && replaced.any(|it| it.name() == theirs.name && it.accepts(Some(&theirs.version))))
        || ours.excludes_by("Conflicts", theirs)
        || theirs.excludes_by("Conflicts", ours)
}

/// `None` if diversions settle it.
fn observation(
    view: &Stack,
    new: &Member,
    holder: &Member,
    mut paths: Vec<&str>,
    output: &mut RuleOutput,
) -> Option<Observation> {
    let (name, version) = (holder.name(), &holder.package.version);
    let diverts = |path: &str| {
        view.ledger
            .exemption(|| [new, holder].iter().any(|it| it.handling().diversions.contains(path)))
    };
    paths.retain(|path| !diverts(path));
    let first = *paths.first()?;
    if diverts("") {
        output
            .undecided(format!("{name} has /{first} too, and a preinst computes what it diverts"));
        return None;
    }
    let mut lists = Lists::default();
    let names = lists.abridged(paths.iter().map(|path| file_name(path)), 3);
    let observation = Observation::about(
        new,
        format!("{} takes {names} from {name} and does not replace it", new.name()),
    )
    .key(stem(name))
    .items(&paths)
    .lists(lists)
    .evidence([format!("{name} {version} has {} too", counted(paths.len(), "such path"))]);
    Some(observation.text(first).against(holder, None).files(paths))
}
