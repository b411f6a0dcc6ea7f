//! The answer of `gpu` for every GPU, as a table of marks.

use minijinja::{Value, context};

use crate::phrases::{joined, listed};
use crate::report::gpu::{MEANING, phrases};
use crate::summary::{AuditSummary, PackageSummary};
use crate::summary::{LackKind, Verdict};

/// The class, mark and meaning of each kind of cell.
type Mark = (&'static str, &'static str, &'static str);

const EXACT: Mark = ("yes", "✓", "works, with code for that GPU");
const GENERIC: Mark = ("generic", "G", "works, with generic code or that of a related GPU");
const HELD_UP: Mark =
    ("lacks", "✗", "does not work: a library, its data or one of its files lacks that GPU");
const NO_CODE: Mark = ("none", "·", "does not work: it has no code for that GPU");
const UNKNOWN: Mark = ("unknown", "?", "unknown: something that it needs was not read");

fn mark(verdict: &Verdict, package: &str, gpu: &str) -> Mark {
    let lacks_own_code =
        verdict.lacking.iter().any(|it| it.package == package && it.kind == LackKind::Code);
    match (verdict.works, verdict.via.as_deref()) {
        (None, _) => UNKNOWN,
        (Some(true), Some(via)) if via.split(':').next() != Some(gpu) => GENERIC,
        (Some(true), _) => EXACT,
        (Some(false), None) if lacks_own_code => NO_CODE,
        (Some(false), _) => HELD_UP,
    }
}

pub fn of(summary: &AuditSummary) -> Value {
    let gpus = &summary.gpus;
    let judged = Vec::from_iter(summary.packages.iter().filter(|it| !it.on_gpus.is_empty()));
    let mut columns = Vec::new();
    for (position, name) in gpus.iter().enumerate() {
        let has_code = judged.iter().any(|it| it.on_gpus[position].via.is_some());
        let cards =
            joined(summary.cards.iter().filter(|(_, gpu)| *gpu == name).map(|(card, _)| card), ",");
        columns.push(context! { name, has_code, cards });
    }
    let mut rows = Vec::new();
    for namesakes in judged.chunk_by(|one, other| one.name == other.name) {
        if namesakes.iter().all(|it| it.on_gpus == namesakes[0].on_gpus) {
            rows.push(row(namesakes[0], String::new(), gpus));
            continue;
        }
        for package in namesakes {
            rows.push(row(
                package,
                format!("{} ({})", package.version, package.architecture),
                gpus,
            ));
        }
    }
    context! { columns, rows, meaning => MEANING, legend => [EXACT, GENERIC, HELD_UP, NO_CODE, UNKNOWN] }
}

fn row(package: &PackageSummary, qualifier: String, gpus: &[String]) -> Value {
    let mut cells = Vec::new();
    for (gpu, verdict) in gpus.iter().zip(&package.on_gpus) {
        let (class, mark, _) = mark(verdict, &package.name, gpu);
        cells.push((class, mark, listed(phrases(verdict, &package.name, gpu))));
    }
    context! {
        name => package.name,
        source => package.source,
        qualifier,
        targets => joined(&package.gpu_targets, " "),
        compilers => listed(&package.gpu_compilers),
        cells,
    }
}

/// For a package's own place: each verdict of one kind with its GPUs. Those that it has no code for
/// are left out.
pub fn in_words(package: &PackageSummary, gpus: &[String], works: Option<bool>) -> Vec<String> {
    let mut groups: Vec<(String, Vec<&String>)> = Vec::new();
    for (gpu, verdict) in gpus.iter().zip(&package.on_gpus).filter(|it| it.1.works == works) {
        let words = match mark(verdict, &package.name, gpu) {
            NO_CODE => continue,
            UNKNOWN => joined(&verdict.unknown, "; "),
            _ => listed(phrases(verdict, &package.name, gpu)),
        };
        match groups.iter_mut().find(|(other, _)| *other == words) {
            Some((_, members)) => members.push(gpu),
            None => groups.push((words, vec![gpu])),
        }
    }
    let line =
        |(words, gpus): (String, _)| match words.trim_start_matches("yes").trim_start_matches(", ")
        {
            "" => listed(gpus),
            why => format!("{} ({why})", listed(gpus)),
        };
    groups.into_iter().map(line).collect()
}
