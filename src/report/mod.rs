//! The output formats. Text from a package is escaped here, and nothing is judged.

mod bts;
mod changes;
mod codequality;
pub mod diff;
mod escape;
pub mod explain;
pub mod gpu;
mod html;
mod installed;
mod json;
mod junit;
mod lintian;
mod markdown;
mod runs;
mod sarif;
mod stack_table;
mod table;
mod text_layout;
pub mod transition;
pub mod triage;
pub mod trying;
mod verdict;
mod wording;

use std::io::{self, Write};

pub use self::escape::{plain, without_home};
pub use self::text_layout::Style;
pub use self::verdict::{refusal_of_unchecked, what_else_is_missing};
use crate::engine::{Gate, Report};
use crate::facts::Inventory;

use crate::summary::AuditSummary;

pub const TOOL: &str = env!("CARGO_PKG_NAME");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each command offers some of these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Table,
    Lintian,
    Json,
    Markdown,
    Html,
    Bts,
    Junit,
    Sarif,
    Codequality,
}

/// What a report needs to know of the run that made it.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub command: &'a str,
    /// To be left out of what is meant for publishing.
    pub home: Option<&'a str>,
    pub gate: Gate,
    pub style: Style,
}

pub fn check(report: &Report, format: Format, run: Run, out: &mut dyn Write) -> io::Result<()> {
    let text = match format {
        Format::Json => return json::check(report, out),
        Format::Sarif => return json::write(&sarif::check(report), out),
        Format::Codequality => return json::write(&codequality::check(report), out),
        Format::Table => table::check(report, run),
        Format::Lintian => lintian::check(report, run.gate),
        Format::Markdown => without_home(&markdown::check(report, run), run.home),
        Format::Html => html::check(report, run),
        Format::Bts => without_home(&bts::check(report, run), run.home),
        Format::Junit => junit::check(report, run),
    };
    out.write_all(text.as_bytes())
}

pub fn inspect(
    summary: &AuditSummary,
    inventory: &Inventory,
    format: Format,
    run: Run,
    out: &mut dyn Write,
) -> io::Result<()> {
    let text = match format {
        Format::Json => return json::inspect(summary, inventory, out),
        Format::Markdown => without_home(
            &match &inventory.machine {
                Some(machine) if !run.style.is_verbose => {
                    installed::brief(summary, machine, run.command)
                }
                _ => markdown::inspect(summary, inventory.machine.as_ref(), run),
            },
            run.home,
        ),
        Format::Html => html::inspect(summary, run),
        Format::Bts => without_home(&bts::inspect(summary, run), run.home),
        _ => table::inspect(summary, run.style),
    };
    out.write_all(text.as_bytes())
}
