use super::gpu_bitcode_hardening;
use super::prelude::*;
use crate::facts::{Log, Step};
use crate::formats::containers::compression::Compression;

use crate::stack::flags;

pub const RULE: Rule = Rule {
    id: "build-log-hardening-leak",
    severity: Severity::Warning,
    summary: "a build log shows host hardening on a GPU compile line",
    breaks: "host hardening flags reach the GPU compiler",
    checks: "A compile line of the build log builds for a GPU with a host hardening flag. The line's \
        options decide that, whatever the compiler is called.",
    exceptions: "The last of `-fX` and `-fno-X` wins.\n\
        A flag after `-Xarch_host` is exempt, and one after `-Xarch_GPU` counts for that GPU alone.\n\
        A hidden step, a response file and a missing log are unchecked.",
    harm: "Current clang drops some of these flags on GPU targets and keeps them on others, so the log is often \
        the only witness that host flags reach the device compiler.",
    seen: "Seen to fail: the build stops with `-fcf-protection` under clang, and with that or the stack protector under gcc.",
    fix: gpu_bitcode_hardening::FIX,
    example: gpu_bitcode_hardening::EXAMPLE,
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | tail -n +{line} | head -n 3",
    references: "https://bugs.debian.org/904718",
    run: &[Check::Log(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, log: &'a Log, output: &mut Output<'a>) {
    if let Some(what) = hidden(log, world.catalogue) {
        output.undecided(format!("{} {what}; build verbosely", log.file_name));
    }
    report_leaks(log, world.catalogue, output);
}

fn hidden(log: &Log, catalogue: &Catalogue) -> Option<String> {
    let content = &log.content;
    let for_a_device = content.targeted.iter().find(|lines| {
        lines.invocation.has_response_file
            && flags::device_of(&lines.invocation, catalogue).is_some()
    });
    let has_too_few = content.compile_lines == 0
        || content.announced_steps > content.compile_lines
        || (content.announced_modules > 0 && content.targeted.is_empty());
    match (
        content.hidden_step,
        for_a_device.map(|lines| lines.first_line).or(content.response_file),
    ) {
        (Some(line), _) => Some(format!("does not show the command of line {line}")),
        (_, Some(line)) => {
            Some(format!("does not show the response file or variable of line {line}"))
        }
        _ => has_too_few.then(|| "does not show all compile commands".to_owned()),
    }
}

/// A flag on the compile lines of one kind.
#[derive(Clone)]
struct Leak<'a> {
    target: String,
    flag: &'a str,
    first_line: usize,
    lines: usize,
}

fn report_leaks<'a>(log: &'a Log, catalogue: &'a Catalogue, output: &mut Output<'a>) {
    let mut device_lines = 0;
    // For each target and its flags: the first line, and how many there are.
    let mut kinds: BTreeMap<(String, BTreeSet<&str>), (usize, usize)> = BTreeMap::new();
    for compilations in &log.content.targeted {
        let Some(target) = flags::device_of(&compilations.invocation, catalogue) else { continue };
        device_lines += compilations.count;
        let hardening = flags::hardening_in(&compilations.invocation, catalogue);
        kinds.entry((target, hardening)).or_insert((compilations.first_line, 0)).1 +=
            compilations.count;
    }
    let mut by_flag: BTreeMap<&str, Vec<Leak>> = BTreeMap::new();
    for ((target, flags), (first_line, lines)) in kinds {
        for flag in flags {
            by_flag.entry(flag).or_default().push(Leak {
                target: target.clone(),
                flag,
                first_line,
                lines,
            });
        }
    }
    let faults = by_flag.into_iter().map(|(flag, leaks)| {
        (Fault::of(Thing::Flag(flag.to_owned())).in_file(&log.file_name), leaks)
    });
    output.report(Topic::new(vec![log.into()]), faults, move |leaks| {
        word(log, &leaks.concat(), device_lines)
    });
}

fn word(log: &Log, leaks: &[Leak], device_lines: usize) -> Wording {
    let mut kinds: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Leak { target, flag, first_line, lines } in leaks {
        kinds.entry((target, *first_line, *lines)).or_default().push(flag);
    }
    let flags = listed(BTreeSet::from_iter(leaks.iter().map(|it| it.flag)));
    let extent = share(kinds.keys().map(|(.., lines)| lines).sum(), device_lines, "compile line");
    let evidence = kinds.iter().map(|((target, first_line, lines), flags)| {
        format!(
            "{target}: {} on {}, from line {first_line}",
            listed(flags),
            counted(*lines, "line")
        )
    });
    let compression =
        log.file_name.rfind('.').and_then(|dot| Compression::of_suffix(&log.file_name[dot..]));
    Wording::new(format!("{flags} on {extent} for a GPU"))
        .evidence(evidence)
        .in_place(Some(Place::of(&log.file_name).then(compression.map(Step::Decompress))))
        .at(&log.file_name, leaks.iter().map(|it| it.first_line).min().unwrap_or_default())
}
