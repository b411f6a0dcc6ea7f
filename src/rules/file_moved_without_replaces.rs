use super::prelude::*;

use crate::stack::Stack;
use crate::system::Resolved;

pub const RULE: Rule = Rule {
    id: "file-moved-without-replaces",
    severity: Severity::Error,
    summary: "a file moved to a package that does not replace the old one",
    breaks: "fails to upgrade: it overwrites a file of another package",
    checks: "A package has a path that another package has too, and does not replace that package. The \
        other may be of the upload, of the old version, of the suite or of `--upgrade-from`. It also \
        fires if the upload loses what settled such a clash.",
    exceptions: "Conflicts in either direction settle it, and so does a diversion.\n\
        Replaces does not help if only one of the two spells the path with /usr.\n\
        Both may have the same link to a directory.",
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
type Shared<'a> = BTreeMap<(usize, bool), (&'a Member<'a>, Vec<&'a str>)>;

/// Those of `paths` that the packages of `view` for which `is_other` holds have too.
fn shared<'a>(
    new: &Member,
    paths: impl IntoIterator<Item = &'a str>,
    view: &'a Stack<'a>,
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
                found.entry((index, spelling != path)).or_insert((other, Vec::new())).1.push(path);
            }
        }
    }
    found
}

fn check_package<'a>(world: &World<'a>, new: &'a Member<'a>, output: &mut Output<'a>) {
    let stack = world.stack;
    let had = |member: &Member, path: &str| {
        world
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
    report_shared(world, new, shared(new, new.paths(), stack, is_sibling), output);
    if let Some((_, older)) = world.older {
        let is_former =
            |it: &Member| it.has_source_of(new) && it.package.version != new.package.version;
        let may_have_had =
            |it: &&Member| is_former(it) && it.name() != new.name() && !gives_way(it, new, true);
        older.packages().iter().filter(may_have_had).for_each(Member::require);
        report_moved(world, new, shared(new, new.paths(), older, |it, _| is_former(it)), output);
    }
}

fn check_change<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let (stack, before) = (world.stack, upload.before);
    let Some(new) = pair.new.filter(|_| pair.old.is_none() || pair.changed().is_some()) else {
        return;
    };
    let is_stranger = |it: &Member| {
        !it.has_source_of(new)
            && !it.is_superseded
            && upload.old.iter().all(|old| old.name() != it.name())
    };
    if let Some(old) = pair.old {
        let was_kept_apart = |it: &Member| {
            is_stranger(it) && are_apart(old, it, false) && !are_apart(new, it, false)
        };
        stack
            .packages()
            .iter()
            .filter(|it| it.is_on(upload.architecture) && was_kept_apart(it))
            .for_each(Member::require);
        report_shared(
            world,
            new,
            shared(new, new.paths(), stack, |it, _| was_kept_apart(it)),
            output,
        );
    }

    let gained = upload.gained_paths(pair);
    if gained.is_empty() {
        return;
    }
    upload.old.iter().filter(|it| !gives_way(it, new, true)).for_each(|it| it.require());
    let is_old = |it: &Member| upload.old.iter().any(|old| old.index == it.index);
    // Under its other name a file is not overwritten, and it is deleted only if that package drops it.
    let is_kept = |old: &Member, path| {
        stack
            .namesake(old.name(), upload.architecture)
            .is_some_and(|it| it.known_contents().has(path))
    };
    let is_holder =
        |old: &Member, path| is_old(old) && (old.known_contents().has(path) || !is_kept(old, path));
    report_moved(world, new, shared(new, gained.iter().copied(), before, is_holder), output);
    report_shared(
        world,
        new,
        shared(new, gained.iter().copied(), stack, |it, _| is_stranger(it)),
        output,
    );

    let private = [format!("usr/share/doc/{}/", new.name()), "usr/lib/debug/".to_owned()];
    let public = Vec::from_iter(
        gained.into_iter().filter(|path| !private.iter().any(|it| path.starts_with(it))),
    );
    if new.package.listed.is_none() && !stack.knows_owners_of(&public, upload.architecture) {
        let why = stack.inventory.why_no_contents.as_deref().unwrap_or("it was not read");
        output.undecided(format!(
            "{} could not be looked up in the suite's Contents index: {why}",
            counted(public.len(), "new path")
        ));
    }
}

/// For the paths of an old version. If the present one has them too, that is reported instead.
fn report_moved<'a>(
    world: &World<'a>,
    new: &'a Member<'a>,
    all: Shared<'a>,
    output: &mut Output<'a>,
) {
    for ((_, is_aliased), (old, paths)) in all {
        if gives_way(old, new, is_aliased) {
            continue;
        }
        let (name, relation) = (new.name(), versions_with_the_file(world, old, new));
        let fix = match is_aliased {
            true => format!(
                "Add `Conflicts: {relation}` to {name}. dpkg does not see through the /usr merge, and would delete the file."
            ),
            false => format!("Add `Breaks: {relation}` and `Replaces: {relation}` to {name}."),
        };
        report(world, Clash { new, holder: old, paths, fix }, Topic::about(new).yielding(), output);
    }
}

/// A relation on all versions of `old` before the upload. dpkg compares the version of the binary
/// package, which need not be that of its source.
fn versions_with_the_file(world: &World, old: &Member, new: &Member) -> String {
    let successor = world.stack.subjects().iter().find(|it| it.name() == old.name());
    let has_source_version =
        |it: &Member| it.package.version.starts_with(&it.package.source_version);
    match successor.or(Some(new).filter(|_| has_source_version(old) && has_source_version(new))) {
        Some(it) => format!("{} (<< {})", old.name(), it.package.as_bound()),
        None => format!("{} (<= {})", old.name(), old.package.version),
    }
}

fn report_shared<'a>(
    world: &World<'a>,
    new: &'a Member<'a>,
    all: Shared<'a>,
    output: &mut Output<'a>,
) {
    for ((_, is_aliased), (other, paths)) in all {
        if !are_apart(new, other, is_aliased) {
            let fix = format!(
                "Ship it in only one of the two, or make {} conflict with {}.",
                new.name(),
                other.name()
            );
            report(world, Clash { new, holder: other, paths, fix }, Topic::about(new), output);
        }
    }
}

fn are_apart(one: &Member, other: &Member, is_aliased: bool) -> bool {
    gives_way(one, other, is_aliased) || gives_way(other, one, is_aliased)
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

/// Paths that two packages have, with no relation that settles it.
struct Clash<'a> {
    new: &'a Member<'a>,
    holder: &'a Member<'a>,
    paths: Vec<&'a str>,
    fix: String,
}

fn report<'a>(world: &World<'a>, clash: Clash<'a>, topic: Topic, output: &mut Output<'a>) {
    let Clash { new, holder, mut paths, fix } = clash;
    let name = holder.name();
    let is_diverted = |path: &str| {
        world
            .ledger
            .exemption(|| [new, holder].iter().any(|it| it.handling().diversions.contains(path)))
    };
    paths.retain(|path| {
        !is_diverted(path) && !world.ledger.exemption(|| is_one_directory(world, new, holder, path))
    });
    if let Some(first) = paths.first().filter(|_| is_diverted("")) {
        return output
            .undecided(format!("{name} has /{first} too, and a preinst computes what it diverts"));
    }
    let faults = paths.into_iter().map(|it| (Fault::of_file(it).with(name), it));
    output.report(topic.key(stem(name)), faults, move |paths| {
        let mut lists = Lists::default();
        let names = lists.abridged(paths.iter().map(|path| file_name(path)), 3);
        Wording::new(format!("{} takes {names} from {name} and does not replace it", new.name()))
            .evidence([format!(
                "{name} {} also ships {}",
                holder.package.version,
                lists.abridged(paths.iter().map(|it| format!("/{it}")), 3)
            )])
            .fix(fix.clone())
            .lists(lists)
            .text(paths[0])
            .against(holder, None)
    });
}

/// dpkg lets two packages have a link that leads to the same directory.
fn is_one_directory<'a>(
    world: &World<'a>,
    new: &'a Member<'a>,
    holder: &Member,
    path: &str,
) -> bool {
    let Some(architecture) = world.stack.architectures().iter().find(|it| new.is_on(it)) else {
        return false;
    };
    let end = |member: &Member| {
        let target = member.links().get(path)?;
        let whole = if target.starts_with('/') {
            target.clone()
        } else {
            format!("{}/{target}", directory(path))
        };
        match world
            .stack
            .closure(new, architecture)
            .resolve(&whole, Scope::Any, |it| it.has_source_of(new))?
        {
            Resolved::Directory(real) => Some(real),
            _ => None,
        }
    };
    end(new).is_some_and(|own| Some(own) == end(holder))
}
