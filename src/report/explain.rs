//! The output of `explain`.

use super::text_layout::{Page, Style};
use crate::engine::generic_commands;
use crate::policy::{Cause, Policy};
use crate::rules::{self, Rule};

fn level(rule: &Rule, policy: &Policy) -> String {
    match policy.severity(rule.id, rule.severity) {
        None => "off".to_owned(),
        Some(_) if !rule.levels.is_empty() && !policy.sets_severity(rule.id) => {
            rule.levels.to_owned()
        }
        Some(severity) => severity.to_string(),
    }
}

pub fn list(policy: &Policy, style: Style) -> String {
    let mut page = Page::new(style);
    let row = |rule: &Rule| {
        [
            rule.id.to_owned(),
            level(rule, policy).replace(" or ", "/").replace(", ", "/"),
            rule.summary.to_owned(),
        ]
        .map(|cell| vec![cell])
        .into()
    };
    page.table(&["Rule", "Level", "Fires when"], rules::all(policy).iter().map(row));
    page.gap();
    let row = |cause: &Cause| vec![vec![cause.id.clone()], vec![cause.summary.clone()]];
    page.table(&["Cause", "Named by triage when"], policy.causes.iter().map(row));
    page.finish()
}

pub fn cause(cause: &Cause, style: Style) -> String {
    let mut page = Page::new(style);
    page.heading(&format!("{} (cause)", cause.id), None);
    page.indented(&cause.summary);
    page.gap();
    page.indented("`triage` recognises this cause in a log. No rule checks packages for it.");
    if !cause.fix.is_empty() {
        page.heading("Next", None);
        page.indented(&cause.fix);
    }
    if !cause.references.is_empty() {
        page.heading("References", None);
        cause.references.iter().for_each(|reference| page.indented(reference));
    }
    page.finish()
}

pub fn one(rule: &Rule, policy: &Policy, style: Style) -> String {
    let mut page = Page::new(style);
    page.heading(
        &format!("{} ({})", rule.id, level(rule, policy)),
        policy.severity(rule.id, rule.severity),
    );
    page.indented(rule.summary);
    let fix = if rule.may_be_intended {
        format!("{} If it is intended, override the finding.", rule.fix)
    } else {
        rule.fix.to_owned()
    };
    for (heading, text, items) in [
        ("When it fires", rule.checks, rule.exceptions),
        ("Harm", rule.harm, ""),
        ("How we know", rule.seen, ""),
        ("Fix", &fix, ""),
    ] {
        if !text.is_empty() {
            page.heading(heading, None);
            page.indented(text);
            items.lines().for_each(|it| page.wrapped("  - ", "    ", it));
        }
    }
    page.gap();
    rule.example
        .lines()
        .for_each(|line| page.line(&format!("    {}", line.replace('\t', "        "))));
    if !rule.confirm.is_empty() {
        page.heading("Confirm", None);
        generic_commands(rule).iter().for_each(|command| page.command(command));
    }
    if !rule.references.is_empty() {
        page.heading("References", None);
        rule.references.lines().for_each(|reference| page.indented(reference));
    }
    page.finish()
}
