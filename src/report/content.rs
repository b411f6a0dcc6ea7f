//! What the formats for people say, whichever way they lay it out.

use std::collections::{BTreeMap, BTreeSet};

use super::page::Field;
use crate::audit::{Finding, Report, Unchecked};
use crate::facts::{ModuleFormat, ModuleGroup, Profile, Survey, file_name};
use crate::rules::Basis;
use crate::severity::Severity;
use crate::words::{abridged, counted, grouped, listed};

/// JSON has them all.
const SHOWN_ITEMS: usize = 6;
const SHOWN_FILES: usize = 3;
const SHOWN_WORDS: usize = 40;

/// A source tree or a log may have no version.
pub fn identity(name: &str, version: &str, architecture: &str) -> String {
    format!("{} ({architecture})", format!("{name} {version}").trim_end())
}

pub fn title(finding: &Finding) -> String {
    let overridden = if finding.overridden { "overridden " } else { "" };
    format!(
        "{overridden}{}: {}: {} ({})",
        finding.severity, finding.rule, finding.package, finding.architecture
    )
}

fn first_few(items: &[String]) -> Vec<String> {
    let rest = items.len().saturating_sub(SHOWN_ITEMS);
    items
        .iter()
        .take(SHOWN_ITEMS)
        .cloned()
        .chain((rest > 0).then(|| format!("and {} more", grouped(rest as u64))))
        .collect()
}

fn present(fields: impl IntoIterator<Item = Field>) -> Vec<Field> {
    fields.into_iter().filter(|(_, items)| !items.is_empty()).collect()
}

fn line(text: String) -> Vec<String> {
    if text.is_empty() { Vec::new() } else { vec![text] }
}

pub fn evidence(finding: &Finding) -> Vec<Field> {
    let basis = match finding.basis {
        Basis::Recorded => "Recorded",
        Basis::Inferred => "Inferred",
    };
    present([
        (basis, first_few(&finding.evidence)),
        ("Files", first_few(&finding.paths)),
        ("Override", finding.override_reason.iter().cloned().collect()),
    ])
}

pub fn advice(finding: &Finding) -> Vec<Field> {
    present([("Fix", line(finding.fix.clone())), ("See", finding.references.clone())])
}

/// The message, the evidence and the fix, one item to a line.
pub fn description(finding: &Finding) -> Vec<String> {
    let fields = evidence(finding).into_iter().chain(advice(finding));
    let items = fields
        .flat_map(|(label, items)| items.into_iter().map(move |item| format!("{label}: {item}")));
    [finding.message.clone()].into_iter().chain(items).collect()
}

/// The flags of a package's bitcode, each marked with how it is known.
pub fn flags(profile: &Profile) -> Vec<Field> {
    present([
        ("inferred", line(abridged(profile.inferred_flags(), SHOWN_WORDS))),
        ("recorded", line(abridged(profile.recorded_flags(), SHOWN_WORDS))),
    ])
}

/// Titled sections on the modules, host code and pins of a package.
pub fn sections(profile: &Profile) -> Vec<(String, Vec<Field>)> {
    let host = &profile.host;
    let llvm = present([
        ("pins", profile.pins.iter().map(ToString::to_string).collect()),
        ("built with", line(listed(&profile.built_with))),
    ]);
    let host_fields = present([
        ("hardening", line(listed(&host.hardening))),
        ("recorded flags", line(abridged(&host.recorded_flags, SHOWN_WORDS))),
    ]);
    let mut sections = Vec::new();
    sections.extend((!llvm.is_empty()).then(|| ("LLVM".to_owned(), llvm)));
    sections.extend(profile.targets.iter().map(module_section));
    sections.extend(
        (host.elf_files > 0)
            .then(|| (format!("Host code: {}", counted(host.elf_files, "ELF file")), host_fields)),
    );
    sections.extend(
        (!profile.unread.is_empty())
            .then(|| ("Not read in full".to_owned(), vec![("files", first_few(&profile.unread))])),
    );
    sections
}

fn module_section(group: &ModuleGroup) -> (String, Vec<Field>) {
    let build = &group.build;
    let embedded = if build.embedded { "embedded " } else { "" };
    let format = build
        .spirv_version
        .as_ref()
        .map_or("bitcode".to_owned(), |version| format!("SPIR-V {version}"));
    let title = format!(
        "{}: {} by {}",
        if build.device { "Device code" } else { "Other code" },
        counted(group.modules, &format!("{embedded}{format} module")),
        build.producer.as_deref().unwrap_or("an unknown LLVM"),
    );
    let or_none = |text: String| match build.format {
        ModuleFormat::LlvmBitcode if text.is_empty() => vec!["none".to_owned()],
        _ => line(text),
    };
    let fields = present([
        ("files", line(abridged(group.files.iter().map(|path| file_name(path)), SHOWN_FILES))),
        ("targets", line(abridged(&group.triples, SHOWN_WORDS))),
        ("CPUs", line(abridged(&group.cpus, SHOWN_WORDS))),
        ("inferred flags", or_none(listed(&build.inferred_flags))),
        ("recorded flags", or_none(abridged(&build.recorded_flags, SHOWN_WORDS))),
    ]);
    (title, fields)
}

pub const CONFIRM_LEAD: &str =
    "To confirm it without ocl-audit, in the folder that has these files:";
pub const CONFIRM_FACTS_LEAD: &str =
    "To confirm this without ocl-audit, for an installed PACKAGE and a FILE of it:";

pub fn confirm_facts() -> Vec<String> {
    [
        "dpkg -s PACKAGE",
        "readelf -d FILE.so | grep NEEDED",
        "llvm-dis -o - FILE.bc | grep -E '^(target|attributes)'",
    ]
    .map(str::to_owned)
    .into()
}

/// For each package: each reason with the rules that it held up.
pub fn unchecked(all: &[Unchecked]) -> BTreeMap<String, Vec<String>> {
    let mut rules: BTreeMap<(String, &str), BTreeSet<&str>> = BTreeMap::new();
    for item in all {
        rules
            .entry((format!("{} ({})", item.package, item.architecture), &item.reason))
            .or_default()
            .insert(&item.rule);
    }
    let mut by_package: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for ((package, reason), rules) in rules {
        by_package.entry(package).or_default().push(format!("{}: {reason}", listed(rules)));
    }
    by_package
}

pub fn what_was_read(survey: &Survey) -> String {
    let read = &survey.read;
    let some = |count: usize, noun| (count > 0).then(|| counted(count, noun));
    let inside =
        format!("({}, {})", counted(read.modules, "module"), counted(read.elf_files, "ELF file"));
    let parts = [
        some(read.packages, "package").map(|packages| format!("{packages} {inside}")),
        some(read.context_packages, "context package"),
        some(read.source_trees, "source tree"),
        some(read.build_logs, "build log"),
    ];
    let read = Some(listed(parts.into_iter().flatten()))
        .filter(|parts| !parts.is_empty())
        .unwrap_or("no package".to_owned());
    let refused = some(survey.errors.len(), "input").map(|inputs| format!("; refused {inputs}"));
    format!("Read {read}{}", refused.unwrap_or_default())
}

pub fn tally(report: &Report) -> String {
    let count =
        |severity| report.live_findings().filter(|finding| finding.severity == severity).count();
    let overridden = report.findings.len() - report.live_findings().count();
    let overridden =
        if overridden > 0 { format!(", {overridden} overridden") } else { String::new() };
    format!(
        "{}, {}, {} info{overridden}.",
        counted(count(Severity::Error), "error"),
        counted(count(Severity::Warning), "warning"),
        count(Severity::Info)
    )
}

pub fn coverage(report: &Report) -> String {
    let unchecked = match report.unchecked.len() {
        0 => "nothing unchecked".to_owned(),
        count => format!("{} unchecked", grouped(count as u64)),
    };
    format!("{}; {unchecked}.", what_was_read(&report.survey))
}

/// The place in the packaging repository that CI services attach a finding to.
pub fn repository_location(finding: &Finding) -> (&str, usize) {
    let own = finding.location.as_ref().and_then(|location| {
        let start = location.path.rfind("debian/")?;
        Some((&location.path[start..], location.line))
    });
    own.unwrap_or((
        if finding.fix.contains("debian/rules") { "debian/rules" } else { "debian/control" },
        1,
    ))
}
