//! Markdown for GitLab and GitHub. Text from a package stands only in code spans and code blocks,
//! where neither markup nor mentions take effect.

use super::escape::{is_unsafe, plain, spelled_out};
use super::page::{Page, Style};
use super::{TOOL, VERSION, content, stack_table, table};
use crate::audit::{Finding, Report, Unchecked};
use crate::error::Error;
use crate::facts::{Profile, Survey};
use crate::words::joined;

#[derive(Default)]
pub struct Markdown(Vec<String>);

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
    /// Our own text, or a policy's.
    pub fn block(&mut self, text: impl Into<String>) {
        self.0.push(text.into());
    }

    pub fn code_block(&mut self, language: &str, text: &str) {
        let longest_run =
            text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest_run.max(2) + 1);
        self.block(format!("{fence}{language}\n{}\n{fence}", text.trim_end()));
    }

    /// A code block with what `write` puts on a page, if that is anything.
    fn page(&mut self, title: Option<&str>, write: impl FnOnce(&mut Page)) {
        let mut page = Page::new(Style { width: 100, ..Style::PIPE });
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

    fn audit_table(&mut self, survey: &Survey) {
        let row = |(name, profile): (String, &Profile)| {
            let flags = content::flags(profile)
                .into_iter()
                .map(|(basis, flags)| format!("{basis}: {}", codes(flags)));
            let flags =
                Some(joined(flags, "; ")).filter(|cell| !cell.is_empty()).unwrap_or("-".to_owned());
            let identity = [&name, &profile.version, &profile.architecture].map(|text| code(text));
            identity
                .into_iter()
                .chain([profile.declared(), profile.linked(), profile.producers()].map(codes))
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
        self.table(&header, stack_table::rows(survey).map(row));
        if stack_table::has_context(survey) {
            self.block(stack_table::CONTEXT_NOTE);
        }
    }

    pub fn finding(&mut self, lead: &str, finding: &Finding) {
        let overridden = if finding.overridden { "overridden " } else { "" };
        let Finding { severity, rule, package, architecture, .. } = finding;
        self.block(format!(
            "### {lead}{overridden}{severity}: {} in {} ({})",
            code(rule),
            code(package),
            code(architecture)
        ));
        self.page(None, |page| {
            page.paragraph(&finding.message);
            page.fields(&content::evidence(finding));
        });
        for (label, items) in content::advice(finding) {
            self.block(format!("**{label}:** {}", plain(&items.join(", "))));
        }
        self.commands(content::CONFIRM_LEAD, &finding.confirm);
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
        self.0.join("\n\n") + "\n"
    }
}

pub fn check(report: &Report, command: &str) -> String {
    let mut markdown = Markdown::default();
    markdown.block("## OpenCL stack audit");
    markdown.audit_table(&report.survey);
    report.findings.iter().for_each(|finding| markdown.finding("", finding));
    markdown.gaps(&report.unchecked, report.errors());
    markdown.block(format!("{} {}", content::tally(report), content::coverage(report)));
    markdown.finish(command)
}

pub fn inspect(survey: &Survey, command: &str) -> String {
    let mut markdown = Markdown::default();
    markdown.block("## OpenCL stack");
    markdown.audit_table(survey);
    markdown.page(Some("Evidence"), |page| {
        survey.packages.iter().for_each(|profile| table::write_details(page, profile));
        table::write_other_inputs(page, survey);
    });
    markdown.commands(content::CONFIRM_FACTS_LEAD, &content::confirm_facts());
    markdown.gaps(&[], &survey.errors);
    markdown.block(format!("{}.", content::what_was_read(survey)));
    markdown.finish(command)
}
