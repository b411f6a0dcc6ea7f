//! The output formats. Text from a package is escaped here, and nothing is judged.

mod bts;
mod codequality;
mod content;
pub mod diff;
mod escape;
pub mod explain;
pub mod json;
mod junit;
mod lintian;
mod markdown;
mod page;
mod sarif;
mod stack_table;
mod table;
pub mod triage;

use clap::ValueEnum;

pub use self::escape::{plain, without_home};
pub use self::page::Style;
use crate::audit::Report;
use crate::facts::{Inventory, Survey};
use crate::severity::Severity;

pub const TOOL: &str = env!("CARGO_PKG_NAME");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum CheckFormat {
    /// For a terminal
    Table,
    /// One line for each finding
    Lintian,
    /// For programs
    Json,
    /// For GitLab and GitHub
    Markdown,
    /// A mail draft for each source package
    Bts,
    /// JUnit XML
    Junit,
    /// SARIF 2.1.0
    Sarif,
    /// GitLab Code Quality
    Codequality,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum InspectFormat {
    /// For a terminal
    Table,
    /// For programs, and as an input to a later run
    Json,
    /// For GitLab and GitHub
    Markdown,
    /// A mail draft for each source package
    Bts,
}

/// What a report needs to know of the run that made it.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub command: &'a str,
    /// To be left out of what is meant for publishing.
    pub home: Option<&'a str>,
    pub fail_on: Option<Severity>,
    pub style: Style,
}

pub fn check(report: &Report, format: CheckFormat, run: Run) -> String {
    match format {
        CheckFormat::Table => table::check(report, run.style),
        CheckFormat::Lintian => lintian::check(report),
        CheckFormat::Json => report.to_json(),
        CheckFormat::Markdown => without_home(&markdown::check(report, run.command), run.home),
        CheckFormat::Bts => without_home(&bts::check(report, run.command), run.home),
        CheckFormat::Junit => junit::check(report, run.fail_on),
        CheckFormat::Sarif => sarif::check(report),
        CheckFormat::Codequality => codequality::check(report),
    }
}

pub fn inspect(survey: &Survey, inventory: &Inventory, format: InspectFormat, run: Run) -> String {
    match format {
        InspectFormat::Table => table::inspect(survey, run.style),
        InspectFormat::Json => json::inspect(survey, inventory),
        InspectFormat::Markdown => without_home(&markdown::inspect(survey, run.command), run.home),
        InspectFormat::Bts => without_home(&bts::inspect(survey, run.command), run.home),
    }
}
