//! Override files, in lintian's syntax.

use std::sync::{Arc, LazyLock};

use jiff::civil::Date;
use regex::Regex;
use wildmatch::WildMatch;

use super::Policy;
use crate::error::Error;
use crate::formats::packaging::architecture;

/// `[[PACKAGE][ [ARCH...]][ TYPE]: ]RULE[ PATTERN]`. lintian's TYPE is taken and ignored.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let prefix = r"(?:(?P<package>[^\s\[:]+)??\s*(?:\[(?P<architectures>[^\]]*)\])?\s*(?:\b(?i:binary|source|udeb))?\s*:\s*)?";
    Regex::new(&format!(r"^{prefix}(?P<rule>[^\s:\[]+)(?:\s+(?P<pattern>.*))?$"))
        .expect("a valid pattern")
});
/// The word and whatever follows it, so that a mistyped date does not last for ever.
static EXPIRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(\bnever\s+)?\bexpires(?:\s+on\b|\b|)[\s:=(\[<"'`“‘*]*(\w(?:[\w/.-]*\w)?)"#)
        .expect("a valid pattern")
});
/// Other words for it, which count only before what may be a date.
static OTHER_EXPIRY: LazyLock<Regex> = LazyLock::new(|| {
    let dated =
        r"expir(?:e|y|ation)\b[^,;]{0,20}?\d{4}[\d/.-]*|expir(?:ed|ing)\W+(?:on\s+)?\d[\d/.-]*";
    let set_off = r"expires\s*[,;–—-]\W*(?:\w+\s+)?\d[\d/.-]*";
    Regex::new(&format!(r"(?i)\b(?:{dated}|expiry[\s:=]+\w+|{set_off}|expires\s*[:=]\W*$)"))
        .expect("a valid pattern")
});

pub struct Override {
    pub file: Arc<str>,
    pub line: usize,
    pub text: String,
    pub rule: String,
    pub reason: Arc<str>,
    /// The last day on which it holds.
    pub expires: Option<Date>,
    package: Option<Wildcard>,
    architectures: Vec<String>,
    /// As it is written, and then as migrated. With none, everything fits.
    patterns: Vec<Wildcard>,
}

struct Wildcard {
    text: String,
    matcher: WildMatch,
}

impl Wildcard {
    fn new(text: String) -> Self {
        Wildcard { matcher: WildMatch::new(&text), text }
    }
}

impl Override {
    pub fn covers(&self, package: &str, architecture: &str) -> bool {
        self.package.as_ref().is_none_or(|pattern| pattern.matcher.matches(package))
            && architecture::list_matches(&self.architectures, architecture)
    }

    /// The package that it names, if it names one without wildcards.
    pub fn only_package(&self) -> Option<&str> {
        self.package
            .as_ref()
            .map(|name| name.text.as_str())
            .filter(|name| !name.contains(['*', '?']))
    }

    /// As it is written. Empty if there is none.
    pub fn pattern(&self) -> &str {
        self.patterns.first().map_or("", |it| &it.text)
    }

    pub fn fits(&self, text: &str) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|it| it.matcher.matches(text))
    }

    /// The pieces of text that everything which fits must hold.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.patterns
            .iter()
            .filter(|_| self.patterns.len() == 1)
            .flat_map(|pattern| pattern.text.split(['*', '?']))
            .filter(|it| !it.is_empty())
    }

    /// The texts by which a pattern can name one path of a finding.
    pub fn forms_of_path(message: &str, path: &str) -> [String; 4] {
        [path.to_owned(), format!("/{path}"), format!("[{path}]"), format!("{message} [{path}]")]
    }
}

pub fn parse(file: &str, text: &str, policy: &Policy) -> Result<Vec<Override>, Error> {
    let name: Arc<str> = file.into();
    let mut overrides: Vec<Override> = Vec::new();
    let mut comment: Vec<&str> = Vec::new();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
        if line.is_empty() {
            comment.clear();
        } else if line.starts_with('#') {
            comment.push(line.trim_start_matches('#').trim());
        } else {
            let above = overrides.last().filter(|above| above.line + 1 == number);
            let parsed = parse_line(line, comment.join(" ").trim(), above, policy);
            let parsed = parsed.map_err(|message| Error::at_line(file, number, message))?;
            overrides.push(Override { file: Arc::clone(&name), line: number, ..parsed });
            comment.clear();
        }
    }
    Ok(overrides)
}

fn parse_line(
    line: &str,
    comment: &str,
    above: Option<&Override>,
    policy: &Policy,
) -> Result<Override, String> {
    let parts = LINE.captures(line).ok_or("expected `[[PACKAGE][ [ARCH...]]: ]RULE[ PATTERN]`")?;
    let part = |name| parts.name(name).map(|found| found.as_str());
    let rule = policy.rule_id(&parts["rule"])?;
    let architectures: Vec<String> = part("architectures")
        .unwrap_or_default()
        .split_whitespace()
        .map(str::to_ascii_lowercase)
        .collect();
    if let Some(name) = architectures.iter().find(|name| !architecture::is_plausible(name)) {
        return Err(format!(
            "unknown architecture `{name}`, expected names with spaces between them"
        ));
    }
    // As in lintian, a run of overrides for one rule shares its comment.
    let (reason, expires) = match above.filter(|above| above.rule == rule) {
        Some(above) => (Arc::clone(&above.reason), above.expires),
        None => (comment.into(), expiry(comment)?),
    };
    let pattern = part("pattern").map(|it| crate::phrases::joined(it.split_whitespace(), " "));
    let patterns = pattern.into_iter().flat_map(|it| super::rewording::migrate(&rule, it, policy));
    Ok(Override {
        patterns: patterns.map(Wildcard::new).collect(),
        file: Arc::default(),
        line: 0,
        text: line.to_owned(),
        rule,
        reason,
        expires,
        package: part("package").map(|name| Wildcard::new(name.to_ascii_lowercase())),
        architectures,
    })
}

/// The earliest date in a reason, which must also say something else.
fn expiry(reason: &str) -> Result<Option<Date>, String> {
    let mistyped =
        |found: &str| format!("its reason says `{}`, expected `expires YYYY-MM-DD`", found.trim());
    if let Some(found) = OTHER_EXPIRY.find(reason) {
        return Err(mistyped(found.as_str()));
    }
    let dates = EXPIRY.captures_iter(reason).filter(|found| found.get(1).is_none()).map(|found| {
        let date =
            Date::strptime("%Y-%m-%d", &found[2]).ok().filter(|_| found[2].find('-') == Some(4));
        date.ok_or_else(|| mistyped(&found[0]))
    });
    let dates: Vec<Date> = dates.collect::<Result<_, _>>()?;
    if !EXPIRY.replace_all(reason, "").contains(char::is_alphanumeric) {
        return Err("an override needs a reason: a `#` comment directly above it, with no blank line between".to_owned());
    }
    Ok(dates.into_iter().min())
}
