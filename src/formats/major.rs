//! An LLVM major release.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Before LLVM 4 a major release had two numbers, such as 3.9.
const FIRST_SINGLE_NUMBER: u16 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Major(u16, u16);

impl Major {
    /// The major of the first version in `text`: `LLVM15.0.6`, `19.1`, `3.9.1`.
    pub fn in_version(text: &str) -> Option<Major> {
        let is_other = |c: char| !c.is_ascii_digit();
        let mut numbers = text.trim_start_matches(is_other).split(is_other);
        let first = numbers.next()?.parse().ok()?;
        if first >= FIRST_SINGLE_NUMBER {
            return Some(Major(first, 0));
        }
        Some(Major(first, numbers.next()?.parse().ok()?))
    }
}

impl FromStr for Major {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Major::in_version(text)
            .filter(|major| major.to_string() == text)
            .ok_or_else(|| format!("`{text}` is not an LLVM major; expected one such as 19 or 3.9"))
    }
}

impl fmt::Display for Major {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Major(first @ FIRST_SINGLE_NUMBER.., _) => write!(f, "{first}"),
            Major(first, second) => write!(f, "{first}.{second}"),
        }
    }
}

impl Serialize for Major {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Major {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected an LLVM major, such as 19 or \"3.9\"")]
        enum Written {
            Text(String),
            Number(f64),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Text(text) => text,
            Written::Number(number) => number.to_string(),
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_reduce_to_majors_in_numeric_order() {
        let majors = ["LLVM3.9.1", "6.0", "LLVM15.0.6git", "19.1", "100"]
            .map(|version| Major::in_version(version).unwrap());
        assert_eq!(majors.map(|major| major.to_string()), ["3.9", "6", "15", "19", "100"]);
        assert!(majors.is_sorted());
    }

    #[test]
    fn only_a_bare_major_parses() {
        for text in ["", "3", "19.1", "llvm19", "-19", "99999"] {
            assert!(text.parse::<Major>().is_err(), "{text}");
        }
    }
}
