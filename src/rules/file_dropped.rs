use std::cell::LazyCell;

use super::prelude::*;

use crate::change::{is_interface, is_kept_by_upstream};
use crate::resolve::is_named_for;

pub const RULE: Rule = Rule {
    id: "file-dropped",
    severity: Severity::Warning,
    summary: "the upload no longer ships a file or soname of its baseline",
    breaks: "no longer ships some of its files",
    levels: "error or warning",
    checks: "A file of the old version is in no package of the upload, or is no longer where its users look \
        for it. If the upstream version is the same, it is an error for an .icd file, library, \
        program, header, device module, CMake or pkg-config file. Anything else is a warning.",
    exceptions: "With a new upstream version, only those kinds count, with plugins and a library's helpers. \
        Headers then count only for a driver, or if all are gone.\n\
        A package that is left empty always counts.\n\
        Documentation does not count, nor a path that changed only in a version.\n\
        A lost soname counts if its package keeps its name.",
    harm: "Whatever used the file fails after the upgrade.",
    seen: "Inferred from the two file lists.",
    fix: "If the build still makes it, list it in debian/*.install; dh_missing shows what is left out.",
    may_be_intended: true,
    fixed_in: PackagingFile::Rules,
    confirm: "dpkg-deb -c {other_deb} | grep -F -e {text}\ndpkg-deb -c {deb} | grep -F -e {text} || echo not shipped",
    references: "dh_missing(1)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

fn check<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let Some(old) = pair.changed() else { return };
    let Some(paths) = world.ledger.certain(|| upload.dropped_paths(pair)) else { return };
    let lost = lost_files(upload, pair, old, paths);
    let topic = Topic::of_pair(pair).key(stem(old.name()));

    let sonames = lost_sonames(upload, pair, old, &lost).into_iter();
    let faults = sonames.map(|it| {
        (Fault::of(Thing::Soname(it.to_owned())).certain_to_fail(pair.has_same_upstream()), it)
    });
    let faults = Vec::from_iter(faults);
    let files =
        lost.into_iter().map(|it| (Fault::of_file(it.path).certain_to_fail(it.is_needed), it));
    output.report(topic.clone(), files, move |lost| word_files(pair, old, lost));
    output.report(topic.key(format!("{} soname", stem(old.name()))), faults, move |sonames| {
        word_sonames(pair, old, sonames)
    });
    report_missing_successors(upload, pair, output);
}

#[derive(Clone)]
struct Lost<'a> {
    path: &'a str,
    /// Its users ask for it by name, and nothing suggests that it was meant to go.
    is_needed: bool,
}

fn holds_only_documentation(upload: &Upload, member: &Member) -> bool {
    let documentation = upload.after.catalogue.patterns(List::Documentation);
    member.paths().all(|it| documentation.matches(it))
}

/// Those of the dropped paths that count.
fn lost_files<'a>(
    upload: &Upload<'a>,
    pair: &Pair<'a>,
    old: &'a Member<'a>,
    paths: Vec<&'a str>,
) -> Vec<Lost<'a>> {
    let is_header = |path: &str| path.contains("/include/");
    let has_headers =
        LazyCell::new(|| upload.new_packages().flat_map(Member::paths).any(is_header));
    let is_emptied = pair
        .new
        .is_some_and(|new| !new.package.is_transitional() && holds_only_documentation(upload, new));
    // A new upstream release may drop any one file, but not a whole kind.
    let is_a_mistake = |path: &str| {
        pair.has_same_upstream()
            || is_emptied
            || (pair.new.is_some() && is_header(path) && !*has_headers)
    };
    let counts = |path: &&str| {
        is_a_mistake(path)
            || is_kept_by_upstream(old, path, upload.after.catalogue)
            || (is_header(path) && !*has_headers)
    };
    let lost = paths
        .into_iter()
        .filter(counts)
        .map(|path| Lost { path, is_needed: is_a_mistake(path) && is_interface(old, path) });

    // A package of another source may have taken the file over.
    let is_gained = |it: &Member| !it.is_subject && !upload.pulled_in_before().contains(it.name());
    let closure = upload.after.closure(pair.subject, upload.architecture);
    let may_be_taken_over =
        LazyCell::new(|| pair.new.is_some() && closure.members().any(is_gained));
    let is_gone = |lost: Lost<'a>| match (lost.is_needed && *may_be_taken_over)
        .then(|| closure.file(lost.path, Scope::Any, is_gained))
    {
        Some(Answer::Found(_)) => None,
        Some(Answer::Unknown) => Some(Lost { is_needed: false, ..lost }),
        Some(Answer::Missing) | None => Some(lost),
    };
    lost.filter_map(is_gone).collect()
}

/// Those that the old package's name promised, unless the library is among the files that are errors.
fn lost_sonames<'a>(
    upload: &Upload<'a>,
    pair: &Pair<'a>,
    old: &Member,
    files: &[Lost],
) -> BTreeSet<&'a str> {
    let libraries = upload.lost_libraries(pair).into_iter().filter(|_| pair.answers_to_old_name());
    let unreported =
        libraries.filter(|library| !files.iter().any(|it| it.is_needed && it.path == library.path));
    let is_promised = |soname: &&str| {
        is_named_for(old.name(), soname) || (pair.has_same_upstream() && soname.contains(".so."))
    };
    unreported.filter_map(|it| it.elf.soname.as_deref()).filter(is_promised).collect()
}

/// A package that has handed all its files to others must depend on those.
fn report_missing_successors<'a>(
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let (Some(old), Some(new)) =
        (pair.changed(), pair.new.filter(|it| holds_only_documentation(upload, it)))
    else {
        return;
    };
    let closure = upload.after.closure(new, upload.architecture);
    let successors = Vec::from_iter(
        upload.departed_paths(pair).into_iter().filter_map(|it| upload.successor_of(it)),
    );
    for heir in upload.new_packages().filter(|it| !closure.contains(it.index)) {
        let paths = successors.iter().filter(|it| heir.known_contents().has(it));
        let faults =
            paths.map(|&it| (Fault::of_file(it).with(heir.name()).certain_to_fail(true), it));
        let topic = Topic::about(new).key(format!("{} {}", stem(new.name()), stem(heir.name())));
        output.report(topic, faults, move |paths| {
            let (name, heir) = (new.name(), heir.name());
            Wording::new(format!(
                "{name} is now empty and does not depend on {heir}, which has its files"
            ))
            .breaks("loses its files on upgrade")
            .evidence([format!(
                "{} {} has {} that {heir} now has",
                old.name(),
                old.package.version,
                counted(paths.len(), "file")
            )])
            .fix(format!("Add {heir} to the Depends of {name}."))
            .text(paths[0])
            .against(old, None)
        });
    }
}

fn word_files(pair: &Pair, old: &Member, lost: &[Lost]) -> Wording {
    let mut lists = Lists::default();
    let names = lists.abridged(BTreeSet::from_iter(lost.iter().map(|it| file_name(it.path))), 4);
    let message = match pair.new {
        Some(new) => format!("{} no longer ships {names}", new.name()),
        None => format!("{} is no longer built, and no package ships {names}", old.name()),
    };
    let upstream = if pair.has_same_upstream() { ", of the same upstream version," } else { "" };
    let needed =
        BTreeSet::from_iter(lost.iter().filter(|it| it.is_needed).map(|it| file_name(it.path)));
    Wording::new(message)
        .evidence([format!(
            "{} {}{upstream} has {} that the upload lacks",
            old.name(),
            old.package.version,
            counted(lost.len(), "file")
        )])
        .evidence((!needed.is_empty()).then(|| {
            format!("programs or builds that use {} will fail", lists.abridged(needed, 4))
        }))
        .lists(lists)
        .against(old, None)
        .text(lost.iter().find(|it| it.is_needed).unwrap_or(&lost[0]).path)
}

fn word_sonames(pair: &Pair, old: &Member, sonames: &[&str]) -> Wording {
    let claim = if pair.keeps_its_name() {
        "keeps its name".to_owned()
    } else {
        format!("provides {}", old.name())
    };
    let fix = "Restore the soname, or rename the package for the new one and ask for a transition.";
    Wording::new(format!(
        "{} {claim} and no longer has the soname {}",
        pair.name(),
        listed(sonames)
    ))
    .evidence([format!("{} {} has a library with that soname", old.name(), old.package.version)])
    .fix(fix.to_owned())
    .against(old, None)
    .text(sonames[0])
}
