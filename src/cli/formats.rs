//! The formats that each command offers.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::phrases::listed;
use crate::report::Format;

/// The formats of one command.
pub trait Offer: Clone + Send + Sync + 'static {
    const FORMATS: &[Format];
}

#[derive(Clone)]
pub struct OfCheck;
#[derive(Clone)]
pub struct OfInspect;
#[derive(Clone)]
pub struct OfDiff;
#[derive(Clone)]
pub struct OfTriage;
#[derive(Clone)]
pub struct OfTransition;
#[derive(Clone)]
pub struct OfGpu;
#[derive(Clone)]
pub struct OfTry;

impl Offer for OfCheck {
    const FORMATS: &[Format] = &[
        Format::Table,
        Format::Lintian,
        Format::Json,
        Format::Markdown,
        Format::Html,
        Format::Bts,
        Format::Junit,
        Format::Sarif,
        Format::Codequality,
    ];
}

impl Offer for OfInspect {
    const FORMATS: &[Format] =
        &[Format::Table, Format::Json, Format::Markdown, Format::Html, Format::Bts];
}

impl Offer for OfDiff {
    const FORMATS: &[Format] = &[Format::Table, Format::Markdown, Format::Json];
}

impl Offer for OfTriage {
    const FORMATS: &[Format] = &[Format::Table, Format::Json];
}

impl Offer for OfTransition {
    const FORMATS: &[Format] = &[Format::Table, Format::Markdown, Format::Json, Format::Html];
}

impl Offer for OfTry {
    const FORMATS: &[Format] = &[Format::Table, Format::Markdown, Format::Bts, Format::Json];
}

impl Offer for OfGpu {
    const FORMATS: &[Format] = &[Format::Table, Format::Markdown, Format::Json];
}

fn name_and_help(format: Format) -> (&'static str, &'static str) {
    match format {
        Format::Table => ("table", "For a terminal"),
        Format::Lintian => ("lintian", "One line for each finding"),
        Format::Json => ("json", "For programs"),
        Format::Markdown => ("markdown", "For GitLab and GitHub"),
        Format::Html => ("html", "One page that needs nothing else"),
        Format::Bts => ("bts", "A mail draft for each fault"),
        Format::Junit => ("junit", "JUnit XML"),
        Format::Sarif => ("sarif", "SARIF 2.1.0"),
        Format::Codequality => ("codequality", "GitLab Code Quality"),
    }
}

fn named<O: Offer>(name: &str) -> Option<Format> {
    O::FORMATS.iter().copied().find(|&format| name_and_help(format).0.eq_ignore_ascii_case(name))
}

pub fn parser<O: Offer>() -> impl TypedValueParser<Value = Format> {
    let values = O::FORMATS
        .iter()
        .map(|&format| name_and_help(format))
        .map(|(name, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(values).try_map(|name| named::<O>(&name).ok_or("unknown format"))
}

pub fn report_file<O: Offer>(text: &str) -> Result<(Format, std::path::PathBuf), String> {
    let parts = text.split_once('=').filter(|(_, file)| !["", "-"].contains(file));
    parts.and_then(|(format, file)| Some((named::<O>(format)?, file.into()))).ok_or_else(|| {
        format!(
            "expected F=FILE, where F is one of {}",
            listed(O::FORMATS.iter().map(|&it| name_and_help(it).0))
        )
    })
}
