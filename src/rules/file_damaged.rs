use super::prelude::*;
use crate::change::{is_interface, is_kept_by_upstream};
use crate::facts::Flaw;

pub const RULE: Rule = Rule {
    id: "file-damaged",
    severity: Severity::Warning,
    summary: "a file is cut short or malformed, or is no longer what it was",
    breaks: "ships files that cannot be used",
    levels: "error or warning",
    checks: "An ELF file, AMD code object or offload bundle ends early or breaks its format, which is an \
        error. It also fires for a file that was sound in the old version and is now empty, of another \
        kind, unreadable to users, no longer executable, or a script with a CR in its first line.",
    exceptions: "A file that is empty or of another kind has the level that `file-dropped` would give its \
        loss. A header always counts.\n\
        An ELF file that is now for another architecture is an error.\n\
        Documentation does not count.\n\
        A format that ocl-audit does not read is unchecked.",
    harm: "Whatever uses the file fails.",
    seen: "Inferred from the file.",
    fix: "Find the step of the build that writes the file or sets its mode.",
    may_be_intended: true,
    fixed_in: PackagingFile::Rules,
    confirm: "dpkg-deb -c {other_deb} | grep -F -e {text}\ndpkg-deb -c {deb} | grep -F -e {text}",
    references: "dh_fixperms(1)",
    run: &[Check::Package(check_package), Check::Change(check_change)],
    prevents_use: true,
    judges_loose_files: true,
    ..DEFAULTS
};

fn is_damage(flaw: Flaw) -> bool {
    matches!(flaw, Flaw::Truncated | Flaw::Malformed)
}

fn check_package<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let documentation = world.catalogue.patterns(List::Documentation);
    let mut by_flaw: BTreeMap<Flaw, Vec<&str>> = BTreeMap::new();
    for (path, &flaw) in member
        .flaws()
        .iter()
        .filter(|(path, flaw)| is_damage(**flaw) && !documentation.matches(path))
    {
        by_flaw.entry(flaw).or_default().push(path);
    }

    for (flaw, paths) in by_flaw {
        let faults =
            paths.into_iter().map(|it| (fault(flaw, it).severity(Some(Severity::Error)), it));
        output.report(topic(member, flaw), faults, move |paths| {
            let gaps = member.known_contents().gaps.iter();
            let causes = gaps.filter(|gap| {
                gap.place.as_ref().is_some_and(|it| paths.binary_search(&it.path.as_str()).is_ok())
            });
            wording(member, "ships", flaw, paths)
                .evidence(causes)
                .confirmed_by("readelf -a -W {file} >/dev/null\nls -l {file}")
        });
    }
}

fn check_change<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let (Some(old), Some(new)) = (pair.changed(), pair.new) else { return };
    check_machine(world, upload, old, new, output);
    // Facts that were saved before conffiles were read lack some flaws too.
    if new.flaws().is_empty() || world.ledger.certain(|| old.handling()).is_none() {
        return;
    }
    let mut by_flaw: BTreeMap<Flaw, Vec<(Fault, &str)>> = BTreeMap::new();
    let directories =
        new.flaws().keys().filter(|it| old.known_contents().below(it).next().is_some());
    for was in old.files().chain(directories.map(AsRef::as_ref)) {
        let Some((path, &flaw)) =
            upload.successor_of(was).and_then(|it| new.flaws().get_key_value(it))
        else {
            continue;
        };
        let is_lost = matches!(flaw, Flaw::Empty | Flaw::WrongFormat);
        let counts = !is_lost
            || pair.has_same_upstream()
            || is_interface(old, was)
            || is_kept_by_upstream(old, was, world.catalogue);
        let was_usable =
            old.flaws().get(was).is_none_or(|&it| it == Flaw::WrongFormat && flaw != it);
        if counts
            && was_usable
            && !is_damage(flaw)
            && !world.catalogue.patterns(List::Documentation).matches(path)
        {
            let is_certain = is_interface(old, was) || flaw == Flaw::CarriageReturn;
            by_flaw
                .entry(flaw)
                .or_default()
                .push((fault(flaw, path).certain_to_fail(is_certain), path));
        }
    }
    for (flaw, faults) in by_flaw {
        output.report(topic(new, flaw), faults, move |paths| {
            wording(new, "now ships", flaw, paths)
                .evidence([format!("{} {} has no such flaw", old.name(), old.package.version)])
                .against(old, None)
        });
    }
}

fn check_machine<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    old: &'a Member<'a>,
    new: &'a Member<'a>,
    output: &mut Output<'a>,
) {
    let fits = |member: &Member, path: &str| {
        let machine = member.known_contents().binary(path)?.elf.loading.as_ref()?.machine;
        match &*member.package.architecture {
            "all" => Some(false),
            name => Some(world.catalogue.targets.architectures.get(name)?.machine == machine),
        }
    };
    if new.known_contents().binaries.iter().all(|it| fits(new, &it.path) != Some(false)) {
        return;
    }
    let moved = old.files().filter_map(|was| Some((was, upload.successor_of(was)?)));
    let paths = moved.filter(|&(was, now)| {
        fits(new, now) == Some(false) && old.binary(was).is_some() && fits(old, was) == Some(true)
    });

    let faults = paths.map(|(_, now)| (Fault::of_file(now).severity(Some(Severity::Error)), now));
    output.report(
        Topic::about(new).key(format!("{} machine", stem(new.name()))),
        faults,
        move |paths| {
            let (name, architecture) = (new.name(), &new.package.architecture);
            let fix = "Correct the Architecture field, or build with the compiler for the host \
                       architecture.";
            Wording::new(format!(
                "{name} now ships ELF files that do not fit `Architecture: {architecture}`"
            ))
            .fix(fix.to_owned())
            .text(file_name(paths[0]))
            .confirmed_by("dpkg-deb -f {deb} Architecture\nreadelf -h {file} | grep Machine")
        },
    );
}

fn state(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::Empty => "empty",
        Flaw::Truncated => "truncated",
        Flaw::WrongFormat => "in the wrong format",
        Flaw::Malformed => "malformed",
        Flaw::NotReadable => "unreadable to users",
        Flaw::NotExecutable => "without execute permission",
        Flaw::CarriageReturn => "with a carriage return in the #! line",
    }
}

fn fault(flaw: Flaw, path: &str) -> Fault {
    Fault::of(Thing::Flaw(flaw)).in_file(path)
}

fn topic(member: &Member, flaw: Flaw) -> Topic {
    Topic::about(member).key(format!("{} {}", stem(member.name()), state(flaw)))
}

fn wording(member: &Member, verb: &str, flaw: Flaw, paths: &[&str]) -> Wording {
    let (mut lists, state) = (Lists::default(), state(flaw));
    let names = lists.abridged(paths.iter().map(|path| file_name(path)), 4);
    Wording::new(format!("{} {verb} {names} {state}", member.name()))
        .formerly(format!("{} now ships {names} {state}", member.name()))
        .breaks(format!("ships {names} {state}"))
        .text(file_name(paths[0]))
        .lists(lists)
}
