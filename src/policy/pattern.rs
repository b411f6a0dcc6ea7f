//! The regular expressions of a policy.

use std::fmt;
use std::ops::Deref;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, de};

use super::many::Many;
use crate::formats::embedded::KEPT_GROUP;
use crate::formats::{Major, lossy};

const PLACEHOLDER: &str = "{llvm}";

/// A regular expression that must match a whole name.
#[derive(Clone, Debug)]
pub struct Pattern {
    expression: String,
    whole: Regex,
}

/// A pattern that also picks out an LLVM version.
#[derive(Clone, Debug)]
pub struct PinPattern(Pattern);

pub type Patterns = Many<Pattern>;
pub type PinPatterns = Many<PinPattern>;

/// Names are bytes in the files that they come from, and ASCII classes compile far faster.
pub fn compile(expression: &str) -> Result<Regex, String> {
    RegexBuilder::new(expression).unicode(false).dot_matches_new_line(true).build().map_err(
        |error| {
            let text = error.to_string();
            let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("expected a regular expression: {cause}")
        },
    )
}

/// `template` with the placeholder filled in.
pub fn with_major(template: &str, major: Option<Major>) -> String {
    template.replace(PLACEHOLDER, &major.map_or("N".to_owned(), |major| major.to_string()))
}

impl Pattern {
    /// The expression without anchors, to search a longer text with.
    pub fn expression(&self) -> &str {
        &self.expression
    }

    pub fn matches(&self, name: &str) -> bool {
        self.whole.is_match(name.as_bytes())
    }
}

/// Compiles while the string is being read, so that a mistake gets its own line and not its list's.
struct Compiler {
    needs_version: bool,
}

impl de::Visitor<'_> for Compiler {
    type Value = Pattern;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a regular expression in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Pattern, E> {
        let expression = text.replace(PLACEHOLDER, &format!(r"(?P<{KEPT_GROUP}>\d+(?:\.\d+)*)"));
        let whole = compile(&format!("^(?:{expression})$")).map_err(E::custom)?;
        if self.needs_version && !whole.capture_names().any(|name| name == Some(KEPT_GROUP)) {
            return Err(E::custom(format!("expected {PLACEHOLDER} where the LLVM version stands")));
        }
        Ok(Pattern { expression, whole })
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Compiler { needs_version: false })
    }
}

impl<'de> Deserialize<'de> for PinPattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Compiler { needs_version: true }).map(PinPattern)
    }
}

impl Deref for PinPattern {
    type Target = Pattern;

    fn deref(&self) -> &Pattern {
        &self.0
    }
}

impl Patterns {
    pub fn matches(&self, name: &str) -> bool {
        self.iter().any(|pattern| pattern.matches(name))
    }
}

impl PinPatterns {
    /// The major that a whole name stands for.
    pub fn major_of(&self, name: &str) -> Option<Major> {
        self.iter().find_map(|pattern| major_in(&pattern.whole.captures(name.as_bytes())?))
    }

    pub fn finder(&self) -> MajorFinder {
        MajorFinder(self.iter().filter_map(|pattern| compile(pattern.expression()).ok()).collect())
    }
}

/// Finds the majors that are named anywhere in a text.
pub struct MajorFinder(Vec<Regex>);

impl MajorFinder {
    pub fn majors_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Major> + 'a {
        self.0
            .iter()
            .flat_map(|regex| regex.captures_iter(text.as_bytes()))
            .filter_map(|groups| major_in(&groups))
    }
}

fn major_in(groups: &regex::bytes::Captures) -> Option<Major> {
    Major::in_version(&lossy(groups.name(KEPT_GROUP)?.as_bytes()))
}
