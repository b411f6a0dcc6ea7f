//! Markdown for GitLab and GitHub. Text from a package stands only in code spans and code blocks,
//! where neither markup nor mentions take effect.

use super::escape::{is_unsafe, plain, spelled_out};
use super::text_layout::{Page, Style};
use super::{Run, TOOL, VERSION, runs, stack_table, table, verdict, wording};
use crate::engine::{Finding, Report, Unchecked};
use crate::error::Error;
use crate::facts::Machine;
use crate::fault::Reproducer;
use crate::phrases::joined;
use crate::summary::{AuditSummary, PackageSummary};

/// GitHub takes a comment of up to 64 KiB.
const INLINE_BYTES: usize = 40_000;

#[derive(Default)]
pub struct Markdown {
    blocks: Vec<String>,
    is_verbose: bool,
}

pub fn code(text: &str) -> String {
    format!(
        "`{}`",
        spelled_out(if text.is_empty() { " " } else { text }, |character| is_unsafe(character)
            || "`|".contains(character))
    )
}

pub fn codes<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    Some(joined(items.into_iter().map(|item| code(item.as_ref())), ", "))
        .filter(|cell| !cell.is_empty())
        .unwrap_or("-".to_owned())
}

impl Markdown {
    fn style(&self) -> Style {
        Style { width: 100, is_verbose: self.is_verbose, ..Style::PIPE }
    }

    /// Our own text, or a policy's.
    pub fn block(&mut self, text: impl Into<String>) {
        self.blocks.push(text.into());
    }

    pub fn code_block(&mut self, language: &str, text: &str) {
        let longest_run =
            text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest_run.max(2) + 1);
        self.block(format!("{fence}{language}\n{}\n{fence}", text.trim_end()));
    }

    /// A code block with what `write` puts on a page, if that is anything.
    pub fn page(&mut self, title: Option<&str>, write: impl FnOnce(&mut Page)) {
        let mut page = Page::new(self.style());
        write(&mut page);
        let text = page.finish();
        if !text.trim().is_empty() {
            title.into_iter().for_each(|title| self.block(format!("### {title}")));
            self.code_block("text", &text);
        }
    }

    pub fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let rows = joined(rows.into_iter().map(|cells| format!("| {} |", cells.join(" | "))), "\n");
        if !rows.is_empty() {
            self.block(format!(
                "| {} |\n|{}\n{rows}",
                header.join(" | "),
                " --- |".repeat(header.len())
            ));
        }
    }

    pub fn llvm_table<'a>(&mut self, rows: impl Iterator<Item = (String, &'a PackageSummary)>) {
        let style = self.style();
        let row = |(name, package): (String, &PackageSummary)| {
            let flags = wording::flags(package, style)
                .into_iter()
                .map(|(basis, flags)| format!("{basis}: {}", codes(flags)));
            let flags = Some(joined(flags, "; "))
                .filter(|cell| !cell.is_empty())
                .unwrap_or(if package.knows_modules { "none" } else { "not read" }.to_owned());
            let identity = [&name, &package.version, &package.architecture].map(|text| code(text));
            identity
                .into_iter()
                .chain(stack_table::llvm_cells(package).map(codes))
                .chain([flags])
                .collect()
        };
        let header = [
            "Package",
            "Version",
            "Architecture",
            "Declared LLVM",
            "Linked LLVM",
            "Bitcode producer",
            "Flags",
        ];
        self.table(&header, rows.map(row));
    }

    pub fn audit_table(&mut self, summary: &AuditSummary) {
        self.llvm_table(stack_table::rows(summary));
        stack_table::notes(summary).into_iter().for_each(|note| self.block(note));
        let matrix = stack_table::gpu_matrix(summary, "x", " ");
        let compilers =
            stack_table::gpu_rows(summary).into_iter().map(|(_, it)| codes(&it.gpu_compilers));
        let row = |(mut cells, compilers): (Vec<String>, String)| {
            cells.splice(..1, [code(&cells[0]), compilers]);
            cells
        };
        let targets = Vec::from_iter(matrix.header[1..].iter().map(|name| code(name)));
        let header =
            [&matrix.header[0], "Clang"].into_iter().chain(targets.iter().map(String::as_str));
        self.table(&Vec::from_iter(header), matrix.rows.iter().cloned().zip(compilers).map(row));
    }

    fn audited(&mut self, summary: &AuditSummary) {
        self.page(None, |page| {
            wording::audited(summary, page.style).iter().for_each(|line| page.paragraph(line))
        });
    }

    /// The findings of one rule stand together, with their advice and commands once.
    pub fn findings<'a>(&mut self, lead: &str, findings: impl IntoIterator<Item = &'a Finding>) {
        for clusters in wording::by_rule(findings) {
            let first = clusters[0].first();
            let overridden = if first.overridden { "overridden " } else { "" };
            self.block(format!("### {lead}{overridden}{}: {}", first.severity, code(&first.rule)));
            // Advice that follows the cause may name a package's files, so it is not put into markup.
            let has_common_fix = clusters.iter().all(|it| it.first().explanation.has_general_fix);
            for (position, cluster) in clusters.iter().enumerate() {
                let finding = cluster.first();
                self.block(format!(
                    "In {} ({}){}:",
                    code(&finding.package),
                    code(&cluster.architectures()),
                    wording::novelty(finding).replace(" [", ", ").replace(']', ""),
                ));
                self.page(None, |page| {
                    page.paragraph(&wording::text_of(finding, &finding.message, page.style));
                    page.fields(&wording::evidence(finding, page.style));
                    let next = clusters.get(position + 1).map(|it| &it.first().explanation.fix);
                    if !has_common_fix && next != Some(&finding.explanation.fix) {
                        page.fields(&[("Fix", vec![finding.explanation.fix.clone()])]);
                    }
                    finding.explanation.nmu.iter().for_each(|it| page.line(it));
                    if let Some(line) = wording::override_line(finding) {
                        page.paragraph(wording::OVERRIDE_LEAD);
                        page.line(&line);
                    }
                });
                finding.explanation.run.iter().for_each(|it| self.reproducer(&it.reproducer));
            }
            for (label, items) in
                wording::advice(first).into_iter().skip(usize::from(!has_common_fix))
            {
                self.block(format!("**{label}:** {}", plain(&items.join(", "))));
            }
            if first.explanation.run.is_none() {
                self.commands(&wording::confirm_lead(first), &first.explanation.confirm);
            }
        }
    }

    /// The script, and each source that is text in a fold of its own.
    pub fn reproducer(&mut self, reproducer: &Reproducer) {
        let as_shown =
            |text: &str| joined(text.lines().map(|it| plain(&it.replace('\t', "  "))), "\n");
        self.block("To repeat it, run this script beside the files that it names:");
        self.code_block("sh", &as_shown(&reproducer.script.join("\n")));
        let texts = Vec::from_iter(
            reproducer
                .sources
                .iter()
                .filter_map(|(name, it)| Some((name, str::from_utf8(it).ok()?))),
        );
        if texts.iter().map(|(_, it)| it.len()).sum::<usize>() > INLINE_BYTES
            || texts.len() < reproducer.sources.len()
        {
            return self.block("`--reproducer DIR` writes those files, to be attached.");
        }
        for (name, text) in texts {
            self.block(format!("<details><summary>A file beside it</summary>\n\n{}", code(name)));
            self.code_block("text", &as_shown(text));
            self.block("</details>");
        }
    }

    fn commands(&mut self, lead: &str, commands: &[String]) {
        if !commands.is_empty() {
            self.block(lead);
            self.code_block("sh", &joined(commands.iter().map(|command| plain(command)), "\n"));
        }
    }

    pub fn gaps<'a>(
        &mut self,
        unchecked: &[Unchecked],
        errors: impl IntoIterator<Item = &'a Error>,
    ) {
        self.page(Some("Not checked"), |page| table::write_reasons(page, unchecked));
        self.page(Some("Refused inputs"), |page| {
            errors.into_iter().for_each(|error| page.wrapped("", "  ", &error.to_string()))
        });
    }

    pub fn finish(mut self, command: &str) -> String {
        self.block(format!("Made by {TOOL} {VERSION}: {}", code(command)));
        self.blocks.join("\n\n") + "\n"
    }
}

pub fn check(report: &Report, Run { command, style, gate, .. }: Run) -> String {
    let mut markdown = Markdown { is_verbose: style.is_verbose, ..Markdown::default() };
    markdown.block("## OpenCL stack audit");
    let lines = verdict::lines(report, gate);
    markdown.block(format!("**{}**", lines[0]));
    markdown.block(lines[1..].join(" "));
    markdown.findings("", &report.findings);
    markdown.page(Some("Probes that passed"), |page| {
        runs::passed(report).iter().for_each(|it| page.wrapped("", "  ", it))
    });
    markdown.page(report.baseline.as_ref().map(|_| "Changes"), |page| {
        super::changes::write(page, report)
    });
    markdown.gaps(&report.unchecked, report.errors());
    if !report.summary.packages.is_empty() {
        markdown.block("### Packages");
    }
    markdown.audit_table(&report.summary);
    markdown.audited(&report.summary);
    markdown.finish(command)
}

pub fn inspect(
    summary: &AuditSummary,
    machine: Option<&Machine>,
    Run { command, style, .. }: Run,
) -> String {
    let mut markdown = Markdown { is_verbose: style.is_verbose, ..Markdown::default() };
    markdown.block("## OpenCL stack");
    markdown.page(None, |page| {
        machine.iter().for_each(|it| super::installed::write_machine(page, summary, it))
    });
    markdown.audit_table(summary);
    markdown.page(Some("Evidence"), |page| {
        summary.packages.iter().for_each(|package| table::write_details(page, package));
        table::write_other_inputs(page, summary);
    });
    markdown.commands(wording::CONFIRM_FACTS_LEAD, &wording::confirm_facts());
    markdown.gaps(&[], &summary.errors);
    markdown.audited(summary);
    markdown.block(format!("{}.", wording::what_was_read(summary)));
    markdown.finish(command)
}
