//! What the formats for people say, whichever way they lay it out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::text_layout::{Field, Style};
use crate::engine::{Finding, Report, Unchecked};
use crate::error::Error;
use crate::facts::Input;
use crate::facts::file_name;
use crate::fault::Basis;
use crate::formats::device::Format;
use crate::formats::packaging::architecture::SOURCE;
use crate::phrases::{abridged, counted, grouped, joined, listed};

use crate::summary::{AuditSummary, ModuleGroup, PackageSummary, in_order};

/// JSON has them all.
const SHOWN_ITEMS: usize = 6;
const SHOWN_FILES: usize = 3;
const SHOWN_RULES: usize = 4;
const SHOWN_INPUTS: usize = 8;
const SHOWN_WORDS: usize = 40;

/// A source tree or a log may have no version.
pub fn identity(name: &str, version: &str, architecture: &str) -> String {
    format!("{} ({architecture})", format!("{name} {version}").trim_end())
}

/// Findings that read the same for one package on several architectures.
pub struct Cluster<'a>(pub Vec<&'a Finding>);

impl<'a> Cluster<'a> {
    pub fn first(&self) -> &'a Finding {
        self.0[0]
    }

    pub fn architectures(&self) -> String {
        listed(self.0.iter().map(|finding| &finding.architecture).collect::<BTreeSet<_>>())
    }

    pub fn title(&self) -> String {
        let Finding { severity, rule, package, overridden, .. } = self.first();
        let overridden = if *overridden { "overridden " } else { "" };
        format!(
            "{overridden}{severity}: {rule}: {package} ({}){}",
            self.architectures(),
            novelty(self.first())
        )
    }
}

/// What follows a finding's title or message, if there is a baseline.
pub fn novelty(finding: &Finding) -> &'static str {
    match finding.new {
        Some(true) => " [new]",
        Some(false) => " [not new]",
        None if finding.explanation.run.is_some() => " [not compared]",
        None => "",
    }
}

/// The findings of each rule and level, the most severe first.
pub fn by_rule<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Vec<Cluster<'a>>> {
    let mut rules: BTreeMap<_, BTreeMap<_, Vec<&Finding>>> = BTreeMap::new();
    for finding in findings {
        let rule = rules
            .entry((finding.overridden, Reverse(finding.severity), &finding.rule))
            .or_default();
        // A skew is reported on whichever driver comes first, and its message names its architecture.
        let place = match finding.is_stack_wide {
            true => ("", "", &finding.explanation.evidence[..]),
            false => (finding.package.as_str(), finding.message.as_str(), &[][..]),
        };
        rule.entry((
            finding.new == Some(false),
            place,
            finding.override_reason.as_ref().map(|it| it.as_ptr()),
        ))
        .or_default()
        .push(finding);
    }
    rules.into_values().map(|clusters| clusters.into_values().map(Cluster).collect()).collect()
}

pub fn title(finding: &Finding) -> String {
    Cluster(vec![finding]).title()
}

fn first_few(items: &[String], style: Style) -> Vec<String> {
    let rest = items.len().saturating_sub(style.shown(SHOWN_ITEMS));
    items
        .iter()
        .take(style.shown(SHOWN_ITEMS))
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

/// A finding's message or a line of its evidence.
pub fn text_of(finding: &Finding, text: &str, style: Style) -> String {
    if style.is_verbose { finding.explanation.lists.restore(text) } else { text.to_owned() }
}

pub fn label_of_evidence(finding: &Finding) -> &'static str {
    match finding.explanation.basis {
        Basis::Recorded => "Found",
        Basis::Inferred => "Signs",
        Basis::Run => "Tried",
    }
}

pub fn evidence(finding: &Finding, style: Style) -> Vec<Field> {
    let lines =
        Vec::from_iter(finding.explanation.evidence.iter().map(|it| text_of(finding, it, style)));

    present([
        (label_of_evidence(finding), first_few(&lines, style)),
        ("Output", finding.explanation.run.iter().flat_map(|it| it.output.clone()).collect()),
        ("Files", first_few(&finding.paths, style)),
        ("Override", finding.override_reason.iter().map(ToString::to_string).collect()),
    ])
}

/// Those of its references that tell of the same fault. `explain` has the manuals too.
pub fn bug_reports(finding: &Finding) -> Vec<String> {
    let is_manual = |it: &str| {
        it.ends_with(')') || ["/docs/", "//libclc."].iter().any(|part| it.contains(part))
    };
    finding.explanation.references.iter().filter(|it| !is_manual(it)).cloned().collect()
}

pub fn advice(finding: &Finding) -> Vec<Field> {
    present([("Fix", line(finding.explanation.fix.clone())), ("See", bug_reports(finding))])
}

pub const OVERRIDE_LEAD: &str =
    "If it is intended, add this to debian/ocl-audit-overrides, below a comment that says why:";

/// The line that accepts a finding which may be intended.
pub fn override_line(finding: &Finding) -> Option<String> {
    let Finding { package, rule, message, explanation, .. } = finding;
    let kind = if finding.architecture == SOURCE { " source" } else { "" };
    let is_offered = !finding.overridden && explanation.may_be_intended;
    is_offered.then(|| format!("{package}{kind}: {rule} {message}"))
}

/// The message, the evidence and the fix, one item to a line.
pub fn description(finding: &Finding) -> Vec<String> {
    let fields = evidence(finding, Style::PIPE).into_iter().chain(advice(finding));
    let items = fields
        .flat_map(|(label, items)| items.into_iter().map(move |item| format!("{label}: {item}")));
    [finding.message.clone()]
        .into_iter()
        .chain(items)
        .chain(finding.explanation.nmu.clone())
        .chain(override_line(finding).map(|it| format!("{OVERRIDE_LEAD} {it}")))
        .collect()
}

/// The flags of a package's bitcode, each marked with how it is known.
pub fn flags(package: &PackageSummary, style: Style) -> Vec<Field> {
    present([
        ("inferred", line(abridged(package.inferred_flags(), style.shown(SHOWN_WORDS)))),
        ("recorded", line(abridged(package.recorded_flags(), style.shown(SHOWN_WORDS)))),
    ])
}

/// Titled sections on the modules, host code and pins of a package.
pub fn sections(package: &PackageSummary, style: Style) -> Vec<(String, Vec<Field>)> {
    let host = &package.host;
    let llvm = present([
        ("tied by", package.pins.iter().map(ToString::to_string).collect()),
        ("built with", line(listed(&package.built_with))),
    ]);
    let host_fields = present([
        ("hardening", line(listed(&host.hardening))),
        ("recorded flags", line(abridged(&host.recorded_flags, style.shown(SHOWN_WORDS)))),
    ]);
    let mut sections = Vec::new();
    sections.extend((!llvm.is_empty()).then(|| ("LLVM".to_owned(), llvm)));
    sections.extend(package.targets.iter().map(|it| module_section(it, style)));
    sections.extend(code_object_section(package, style));
    sections.extend(
        (host.elf_files > 0)
            .then(|| (format!("Host code: {}", counted(host.elf_files, "ELF file")), host_fields)),
    );
    sections.extend((!package.unread.is_empty()).then(|| {
        ("Not read in full".to_owned(), vec![("files", first_few(&package.unread, style))])
    }));
    sections
}

const RUNTIME_TARGETS: &str =
    "only for the runtime's own kernels; `ocl-audit gpu` shows what works on a GPU";

pub fn gpu_targets(package: &PackageSummary) -> Vec<String> {
    if package.is_gpu_runtime && !package.gpu_targets.is_empty() {
        return line(RUNTIME_TARGETS.to_owned());
    }
    line(listed(in_order(&package.gpu_targets)))
}

fn code_object_section(package: &PackageSummary, style: Style) -> Option<(String, Vec<Field>)> {
    let groups = Some(&package.code_objects).filter(|groups| !groups.is_empty())?;
    let files: BTreeSet<&str> = groups.iter().map(|group| file_name(&group.path)).collect();
    let versions: BTreeSet<u8> = groups.iter().filter_map(|group| group.version).collect();
    let producers: BTreeSet<String> =
        groups.iter().flat_map(|group| group.producers.clone()).collect();
    let fields = present([
        ("files", line(abridged(files, style.shown(SHOWN_FILES)))),
        ("targets", gpu_targets(package)),
        ("versions", line(listed(versions))),
        ("compilers", first_few(&Vec::from_iter(producers), style)),
    ]);
    let mut counts: BTreeMap<Format, usize> = BTreeMap::new();
    groups.iter().for_each(|group| *counts.entry(group.format).or_default() += group.count);
    let counts = counts.into_iter().map(|(format, count)| counted(count, format.name()));
    Some((format!("GPU machine code: {}", listed(counts)), fields))
}

pub fn module_title(group: &ModuleGroup) -> String {
    let build = &group.build;
    let embedded = if build.embedded { "embedded " } else { "" };
    let format = build
        .spirv_version
        .as_ref()
        .map_or("bitcode".to_owned(), |version| format!("SPIR-V {version}"));
    format!(
        "{}: {} by {}",
        if build.device { "Device code" } else { "Other code" },
        counted(group.modules, &format!("{embedded}{format} module")),
        build.producer.as_deref().unwrap_or("an unknown LLVM"),
    )
}

fn module_section(group: &ModuleGroup, style: Style) -> (String, Vec<Field>) {
    let (build, title) = (&group.build, module_title(group));
    let or_none = |text: String| match build.format {
        Format::LlvmBitcode if text.is_empty() => vec!["none".to_owned()],
        _ => line(text),
    };
    let fields = present([
        (
            "files",
            line(abridged(
                group.files.iter().map(|path| file_name(path)),
                style.shown(SHOWN_FILES),
            )),
        ),
        ("targets", line(abridged(&group.triples, style.shown(SHOWN_WORDS)))),
        ("CPUs", line(abridged(&group.cpus, style.shown(SHOWN_WORDS)))),
        ("inferred flags", or_none(listed(&build.inferred_flags))),
        ("recorded flags", or_none(abridged(&build.recorded_flags, style.shown(SHOWN_WORDS)))),
    ]);
    (title, fields)
}

/// The commands look at one file.
pub fn confirm_lead(finding: &Finding) -> String {
    let what = if finding.paths.len() > 1 { "it for the first file" } else { "it" };
    format!("To confirm {what} without ocl-audit, in the directory that has these files:")
}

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

/// For each package: each reason with the rules that it held up. Like architectures stand together.
pub fn unchecked(all: &[Unchecked], style: Style) -> Vec<(String, Vec<String>)> {
    let mut rules: BTreeMap<(&str, &str), BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    for item in all {
        let reasons = rules.entry((&item.package, &item.architecture)).or_default();
        reasons.entry(&item.reason).or_default().insert(&item.rule);
    }
    let mut alike: BTreeMap<(&str, Vec<String>), Vec<&str>> = BTreeMap::new();
    for ((package, architecture), reasons) in rules {
        let describe = |(reason, rules): (&str, BTreeSet<&str>)| match rules.len()
            > style.shown(SHOWN_RULES)
        {
            true => format!("{}: {reason}", counted(rules.len(), "rule")),
            false => format!("{}: {reason}", listed(rules)),
        };
        alike
            .entry((package, reasons.into_iter().map(describe).collect()))
            .or_default()
            .push(architecture);
    }
    alike
        .into_iter()
        .map(|((package, reasons), names)| (format!("{package} ({})", listed(names)), reasons))
        .collect()
}

/// Sentences that name what was audited.
pub fn audited(summary: &AuditSummary, style: Style) -> Vec<String> {
    let shard =
        summary.shard.iter().map(|part| format!("Of those, this run read only part {part}."));
    let chosen = how_chosen(&summary.chosen_by);
    inputs(summary, style).chain(chosen).chain(shard).chain(facts_used(summary)).collect()
}

pub fn inputs(summary: &AuditSummary, style: Style) -> impl Iterator<Item = String> {
    let named =
        summary.inputs.iter().filter(|input| !input.is_part).map(|input| match input.kind {
            kind @ ("suite" | "source tree" | "installed system") => {
                format!("the {kind} {}", input.path)
            }
            "older suite" => format!("partial upgrades from {}", input.path),
            _ => input.path.clone(),
        });
    line(abridged(named, style.shown(SHOWN_INPUTS)))
        .into_iter()
        .map(|names| format!("Audited: {names}"))
}

pub fn facts_used(summary: &AuditSummary) -> impl Iterator<Item = String> {
    summary.inputs.iter().filter_map(published_facts)
}

fn published_facts(Input { path, kind, .. }: &Input) -> Option<String> {
    match *kind {
        Input::FACTS => {
            Some(format!("Facts were taken from {path} for each package whose SHA-256 matches."))
        }
        Input::UNUSABLE_FACTS => Some(format!(
            "No facts were taken from {path}: it has none that this release and policy made."
        )),
        _ => None,
    }
}

pub fn how_chosen(criteria: &[String]) -> Option<String> {
    (!criteria.is_empty()).then(|| {
        format!("Each package was read that {}. No other was looked at.", joined(criteria, "; or "))
    })
}

pub fn incomplete(errors: &[Error]) -> Option<String> {
    (!errors.is_empty()).then(|| {
        format!(
            "INCOMPLETE: {} could not be read, so the audit has not passed.",
            counted(errors.len(), "input")
        )
    })
}

pub fn what_was_read(summary: &AuditSummary) -> String {
    let read = &summary.read;
    let some = |count: usize, noun| (count > 0).then(|| counted(count, noun));
    let inside = [
        Some(counted(read.modules, "module")),
        some(read.code_objects, "code object"),
        Some(counted(read.elf_files, "ELF file")),
    ];
    let inside = format!("({})", listed(inside.into_iter().flatten()));
    let parts = [
        some(read.packages, "package").map(|packages| format!("{packages} {inside}")),
        some(read.context_packages, "context package"),
        some(read.source_trees, "source tree"),
        some(read.build_logs, "build log"),
    ];
    let read = Some(listed(parts.into_iter().flatten()))
        .filter(|parts| !parts.is_empty())
        .unwrap_or("no package".to_owned());
    let refused = some(summary.errors.len(), "input").map(|inputs| format!("; refused {inputs}"));
    format!("Read {read}{}", refused.unwrap_or_default())
}

/// The place in the packaging repository that CI services attach a finding to.
pub fn repository_location<'a>(finding: &'a Finding, report: &Report) -> (&'a str, usize) {
    let own = finding.explanation.location.as_ref().and_then(|location| {
        let start = location.path.rfind("debian/")?;
        Some((&location.path[start..], location.line))
    });
    own.unwrap_or((report.rule_of(finding).fixed_in.path(), 1))
}
