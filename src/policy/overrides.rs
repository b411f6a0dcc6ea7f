//! Override files, in lintian's syntax.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use wildmatch::WildMatch;

use super::Policy;
use crate::error::Error;
use crate::formats::architecture;

/// `[[PACKAGE][ [ARCH...]][ TYPE]: ]RULE[ PATTERN]`. lintian's TYPE is taken and ignored.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let prefix = r"(?:(?P<package>[^\s\[:]+)??\s*(?:\[(?P<architectures>[^\]]*)\])?\s*(?:\b(?i:binary|source|udeb))?\s*:\s*)?";
    Regex::new(&format!(r"^{prefix}(?P<rule>[^\s:\[]+)(?:\s+(?P<pattern>.*))?$"))
        .expect("a valid pattern")
});
/// Anything that looks meant as a date, so that a mistyped one does not last for ever.
static EXPIRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\bexpires(?:\s+on)?:?\s*(\d[\w/.-]*\w)").expect("a valid pattern")
});

pub struct Override {
    pub file: String,
    pub line: usize,
    pub text: String,
    pub rule: String,
    pub reason: String,
    /// The last day on which it holds.
    pub expires: Option<Date>,
    package: Option<WildMatch>,
    architectures: Vec<String>,
    pattern: Option<WildMatch>,
}

impl Override {
    pub fn covers(&self, package: &str, architecture: &str) -> bool {
        self.package.as_ref().is_none_or(|pattern| pattern.matches(package))
            && architecture::list_matches(&self.architectures, architecture)
    }

    /// Whether the pattern fits a finding as a whole, whatever its paths.
    pub fn fits(&self, message: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(message))
    }

    pub fn fits_path(&self, message: &str, path: &str) -> bool {
        let forms = [
            path.to_owned(),
            format!("/{path}"),
            format!("[{path}]"),
            format!("{message} [{path}]"),
        ];
        forms.iter().any(|form| self.fits(form))
    }
}

pub fn parse(file: &str, text: &str, policy: &Policy) -> Result<Vec<Override>, Error> {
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
            overrides.push(Override { file: file.to_owned(), line: number, ..parsed });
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
    let reason = above.filter(|above| above.rule == rule).map_or(comment, |above| &above.reason);
    if !EXPIRY.replace_all(reason, "").contains(char::is_alphanumeric) {
        return Err("an override needs a reason: a `#` comment directly above it, with no blank line between".to_owned());
    }
    let expires = EXPIRY.captures(reason).map(|found| {
        Date::strptime("%Y-%m-%d", &found[1])
            .map_err(|_| format!("its reason says `{}`, expected `expires YYYY-MM-DD`", &found[0]))
    });
    Ok(Override {
        file: String::new(),
        line: 0,
        text: line.to_owned(),
        rule,
        reason: reason.to_owned(),
        expires: expires.transpose()?,
        package: part("package").map(|name| WildMatch::new(&name.to_ascii_lowercase())),
        architectures,
        pattern: part("pattern")
            .map(|pattern| WildMatch::new(&crate::words::joined(pattern.split_whitespace(), " "))),
    })
}
