//! JSON for programs. Fields are only ever added.

use std::collections::BTreeSet;

use serde::Serialize;

use super::escape::is_unsafe;
use super::{TOOL, VERSION};
use crate::audit::{Finding, Report, Unchecked};
use crate::error::Error;
use crate::facts::{Inventory, ModuleFormat, OtherInput, Profile, StoredModule, Survey, Totals};
use crate::input::saved;

#[derive(Serialize)]
struct Document<T> {
    schema: u32,
    kind: &'static str,
    tool: String,
    #[serde(flatten)]
    body: T,
}

pub fn document(kind: &'static str, body: impl Serialize) -> String {
    text(&Document { schema: saved::SCHEMA, kind, tool: format!("{TOOL} {VERSION}"), body })
}

/// JSON allows raw characters in a string that would drive a terminal.
pub fn text(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("every map has string keys");
    let mut safe = String::with_capacity(json.len() + 1);
    for character in json.chars().chain(['\n']) {
        if character != '\n' && is_unsafe(character) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe
}

impl Report {
    /// The document that `ocl-audit check --format json` prints.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Body<'a> {
            packages: &'a [Profile],
            context: &'a [Profile],
            findings: &'a [Finding],
            unchecked: &'a [Unchecked],
            errors: &'a [Error],
            read: &'a Totals,
        }
        let Survey { packages, context, errors, read, .. } = &self.survey;
        document(
            "check",
            Body {
                packages,
                context,
                findings: &self.findings,
                unchecked: &self.unchecked,
                errors,
                read,
            },
        )
    }
}

#[derive(Serialize)]
struct Inspected<'a> {
    #[serde(flatten)]
    profile: &'a Profile,
    modules: Vec<Module<'a>>,
}

#[derive(Serialize)]
struct Module<'a> {
    path: &'a str,
    offset: Option<u64>,
    format: ModuleFormat,
    producer: Option<&'a str>,
    triple: Option<&'a str>,
    device: bool,
    cpus: BTreeSet<&'a str>,
    features: BTreeSet<&'a str>,
}

pub fn inspect(survey: &Survey, inventory: &Inventory) -> String {
    #[derive(Serialize)]
    struct Body<'a> {
        packages: Vec<Inspected<'a>>,
        context: &'a [Profile],
        other_inputs: &'a [OtherInput],
        errors: &'a [Error],
        facts: &'a Inventory,
    }
    let packages = survey.packages.iter().zip(&inventory.subjects).map(|(profile, package)| {
        let groups = profile.targets.iter().filter(|group| group.build.device);
        let device_triples: BTreeSet<&str> =
            groups.flat_map(|group| &group.triples).map(String::as_str).collect();
        let modules = package
            .contents()
            .modules
            .iter()
            .map(|stored| module(stored, device_triples.contains(stored.triple())));
        Inspected { profile, modules: modules.collect() }
    });
    let Survey { context, others, errors, .. } = survey;
    document(
        saved::KIND,
        Body {
            packages: packages.collect(),
            context,
            other_inputs: others,
            errors,
            facts: inventory,
        },
    )
}

fn module(stored: &StoredModule, device: bool) -> Module<'_> {
    let code = &stored.code;
    Module {
        path: &stored.path,
        offset: stored.offset,
        format: stored.format,
        producer: code.producer.as_deref(),
        triple: code.triple.as_deref(),
        device,
        cpus: code.values_of("target-cpu").collect(),
        features: code
            .values_of("target-features")
            .flat_map(|list| list.split(','))
            .filter(|name| !name.is_empty())
            .collect(),
    }
}
