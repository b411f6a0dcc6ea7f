//! JSON for programs, written as a stream. Fields are only ever added.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::escape::is_unsafe;
use super::{TOOL, VERSION};
use crate::commands::diff::PackageDiff;
use crate::engine::{Finding, ProbeResult, Report, Unchecked};
use crate::error::Error;
use crate::facts::{Contents, IcdFile, Input, Inventory};
use crate::fault::{Basis, Location};
use crate::formats::device::Format;
use crate::formats::lossy;
use crate::saved;
use crate::severity::Severity;
use crate::summary::{
    AuditSummary, BaselineSummary, CodeObjectGroup, OtherInput, PackageSummary, Totals,
};

#[derive(Serialize)]
struct Document<T> {
    schema: u32,
    kind: &'static str,
    tool: String,
    #[serde(flatten)]
    body: T,
}

pub fn document(kind: &'static str, body: impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    write(&Document { schema: saved::SCHEMA, kind, tool: format!("{TOOL} {VERSION}"), body }, out)
}

pub fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(out), value)?;
    out.write_all(b"\n")
}

/// JSON allows raw characters in a string that would drive a terminal. serde_json writes whole ones.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        if piece.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(piece);
        }
        lossy(piece).chars().try_for_each(|character| match is_unsafe(character) {
            true => write!(self.0, "\\u{:04x}", u32::from(character)),
            false => write!(self.0, "{character}"),
        })?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// What `check` and `inspect` both have.
#[derive(Serialize)]
struct Common<'a> {
    context: &'a [PackageSummary],
    errors: &'a [Error],
    inputs: &'a [Input],
    chosen_by: &'a [String],
    shard: &'a Option<String>,
    icds: &'a [IcdFile],
}

impl<'a> From<&'a AuditSummary> for Common<'a> {
    fn from(
        AuditSummary { context, errors, inputs, chosen_by, shard, icds, .. }: &'a AuditSummary,
    ) -> Self {
        Common { context, errors, inputs, chosen_by, shard, icds }
    }
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    rule: &'a str,
    severity: Severity,
    package: &'a str,
    architecture: &'a str,
    message: &'a str,
    paths: &'a [String],
    overridden: bool,
    new: Option<bool>,
    override_reason: Option<&'a str>,
    breaks: &'a str,
    suite: Option<&'a str>,
    version: &'a str,
    source: &'a str,
    source_version: &'a str,
    involves: &'a BTreeSet<String>,
    basis: Basis,
    evidence: Vec<&'a String>,
    probe: Option<&'a str>,
    output: &'a [String],
    location: &'a Option<Location>,
    fix: &'a str,
    nmu: &'a [String],
    confirm: &'a [String],
    references: &'a [String],
    fingerprint: &'a str,
}

/// As in the document of `check`.
impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Finding { subject, explanation, .. } = self;
        let output = explanation.run.as_ref().map_or(&[][..], |it| &it.output);
        let json = JsonFinding {
            rule: &self.rule,
            severity: self.severity,
            package: &self.package,
            architecture: &self.architecture,
            message: &self.message,
            paths: &self.paths,
            overridden: self.overridden,
            new: self.new,
            override_reason: self.override_reason.as_deref(),
            breaks: &explanation.breaks,
            suite: subject.suite.as_deref(),
            version: &subject.version,
            source: &subject.source,
            source_version: &subject.source_version,
            involves: &self.involves,
            basis: explanation.basis,
            evidence: explanation.evidence.iter().chain(output).collect(),
            probe: explanation.run.as_ref().map(|it| it.probe.as_str()),
            output,
            location: &explanation.location,
            fix: &explanation.fix,
            nmu: &explanation.nmu,
            confirm: &explanation.confirm,
            references: &explanation.references,
            fingerprint: &self.fingerprint,
        };
        json.serialize(serializer)
    }
}

pub fn check(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        packages: &'a [PackageSummary],
        findings: Vec<&'a Finding>,
        unchecked: &'a [Unchecked],
        #[serde(flatten)]
        common: Common<'a>,
        read: &'a Totals,
        baseline: &'a Option<BaselineSummary>,
        changes: Vec<PackageDiff<'a>>,
        probes: &'a [ProbeResult],
    }
    let Report { summary, findings, unchecked, .. } = report;
    let body = Body {
        packages: &summary.packages,
        findings: findings.iter().chain(&report.aside).collect(),
        unchecked,
        common: summary.into(),
        read: &summary.read,
        baseline: &report.baseline,
        changes: report.changes(),
        probes: &report.probes,
    };
    document("check", body, out)
}

impl Report {
    /// The document that `ocl-audit check --format json` prints.
    pub fn to_json(&self) -> String {
        let mut json = Vec::new();
        check(self, &mut json).expect("writing to memory does not fail");
        lossy(&json)
    }
}

#[derive(Serialize)]
struct Inspected<'a> {
    #[serde(flatten)]
    package: &'a PackageSummary,
    modules: Modules<'a>,
    code_objects: &'a [CodeObjectGroup],
}

struct Modules<'a> {
    contents: &'a Contents,
    device_triples: BTreeSet<&'a str>,
}

#[derive(Serialize)]
struct Module<'a> {
    path: &'a str,
    offset: Option<u64>,
    place: String,
    format: Format,
    producer: Option<&'a str>,
    triple: Option<&'a str>,
    device: bool,
    cpus: BTreeSet<&'a str>,
    features: BTreeSet<&'a str>,
}

pub fn inspect(
    summary: &AuditSummary,
    inventory: &Inventory,
    out: &mut dyn Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        packages: Vec<Inspected<'a>>,
        other_inputs: &'a [OtherInput],
        #[serde(flatten)]
        common: Common<'a>,
        facts: saved::Inventory<saved::Packages<'a>>,
    }
    let packages = summary.packages.iter().zip(&inventory.subjects).map(|(package, facts)| {
        let groups = package.targets.iter().filter(|group| group.build.device);
        let device_triples = groups.flat_map(|group| &group.triples).map(String::as_str).collect();
        let modules = Modules { contents: facts.contents(), device_triples };
        Inspected { package, modules, code_objects: &package.code_objects }
    });
    let body = Body {
        packages: packages.collect(),
        other_inputs: &summary.others,
        common: summary.into(),
        facts: inventory.into(),
    };
    document(saved::KIND, body, out)
}

impl<'a> Serialize for Modules<'a> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let modules = self.contents.code.iter().filter(|stored| stored.format.is_module());
        serializer.collect_seq(modules.map(|stored| {
            let features = stored.values_of("target-features").flat_map(|list| list.split(','));
            Module {
                path: &stored.place.path,
                offset: stored.place.span().map(|(offset, _)| offset),
                place: stored.place.to_string(),
                format: stored.format,
                producer: stored.producer(),
                triple: stored.triple.as_deref(),
                device: self.device_triples.contains(stored.triple()),
                cpus: stored.values_of("target-cpu").collect(),
                features: features.filter(|name| !name.is_empty()).collect(),
            }
        }))
    }
}
