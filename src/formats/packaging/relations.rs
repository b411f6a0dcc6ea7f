//! Package relations, such as `a (>= 1) [amd64] | b`.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::str::FromStr;

use debian_control::lossy::Relation;
use debian_control::relations::{BuildProfile, VersionConstraint};

use super::architecture;
use super::control::Field;
use crate::formats::{ReadError, Result};
use crate::phrases::joined;

/// One comma-separated item of a relation field: any of its alternatives meets it.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    pub alternatives: Vec<Alternative>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alternative(Relation);

pub fn parse(field: &str) -> Result<Vec<Dependency>> {
    field.split(',').filter(|item| !item.trim().is_empty()).map(str::parse).collect()
}

/// Each item with the line on which it starts.
pub fn parse_located(field: &Field) -> Result<Vec<(usize, Dependency)>> {
    let mut items: Vec<(usize, String)> = Vec::new();
    let mut open = false;
    for (line, text) in &field.lines {
        for (index, piece) in text.split(',').enumerate() {
            open &= index == 0;
            match items.last_mut() {
                _ if piece.trim().is_empty() => continue,
                Some((_, item)) if open => item.extend([" ", piece]),
                _ => items.push((*line, piece.to_owned())),
            }
            open = true;
        }
    }
    items
        .into_iter()
        .map(|(line, item)| {
            Ok((line, item.parse().map_err(|fault| ReadError::at_line(line, fault))?))
        })
        .collect()
}

/// dpkg's order, which here extends to the versions that dpkg would refuse.
pub fn compare_versions(left: &str, right: &str) -> Ordering {
    fn parts(version: &str) -> [&[u8]; 3] {
        let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
        let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
        [epoch, upstream, revision].map(str::as_bytes)
    }
    let orders = parts(left).into_iter().zip(parts(right)).map(|(a, b)| compare_parts(a, b));
    orders.fold(Ordering::Equal, Ordering::then)
}

/// Text and numbers take turns. A number that is absent counts as 0.
fn compare_parts(mut left: &[u8], mut right: &[u8]) -> Ordering {
    fn take<'a>(rest: &mut &'a [u8], test: fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, *rest) = rest.split_at(rest.iter().take_while(|it| test(it)).count());
        taken
    }
    fn next<'a>(rest: &mut &'a [u8]) -> (impl Iterator<Item = i16> + use<'a>, (usize, &'a [u8])) {
        let weights = take(rest, |it| !it.is_ascii_digit()).iter().map(|&byte| match byte {
            b'~' => -1,
            _ if byte.is_ascii_alphabetic() => byte.into(),
            _ => i16::from(byte) + 256,
        });
        take(rest, |&it| it == b'0');
        let number = take(rest, u8::is_ascii_digit);
        (weights.chain([0]), (number.len(), number))
    }
    let mut order = Ordering::Equal;
    while order.is_eq() && !(left.is_empty() && right.is_empty()) {
        let (one, other) = (next(&mut left), next(&mut right));
        order = one.0.cmp(other.0).then(one.1.cmp(&other.1));
    }
    order
}

/// The highest version under each key. With a source as the key, any other version is cruft.
pub fn newest<'v, K: Hash + Eq>(
    all: impl IntoIterator<Item = (K, &'v str)>,
) -> HashMap<K, &'v str> {
    let mut newest = HashMap::new();
    for (key, version) in all {
        let highest = newest.entry(key).or_insert(version);
        if version != *highest && compare_versions(version, highest).is_gt() {
            *highest = version;
        }
    }
    newest
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

impl Alternative {
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn version(&self) -> Option<String> {
        self.0.version.as_ref().map(|(_, version)| version.to_string())
    }

    /// `NAME:any`.
    pub fn is_for_any_architecture(&self) -> bool {
        self.0.archqual.as_deref() == Some("any")
    }

    /// `NAME:i386`.
    pub fn names_an_architecture(&self) -> bool {
        self.0.archqual.as_deref().is_some_and(|it| !["any", "native"].contains(&it))
    }

    /// False for `NAME:i386` and a package of another architecture.
    pub fn allows_architecture(&self, architecture: &str) -> bool {
        !self.names_an_architecture() || self.0.archqual.as_deref() == Some(architecture)
    }

    /// The version of a relation with `=`.
    pub fn exact_version(&self) -> Option<String> {
        self.version().filter(|_| matches!(self.0.version, Some((VersionConstraint::Equal, _))))
    }

    /// Whether it refuses some older versions, and whether it refuses some newer ones.
    pub fn bounds(&self) -> [bool; 2] {
        use VersionConstraint::*;
        match self.0.version {
            None => [false, false],
            Some((GreaterThan | GreaterThanEqual, _)) => [true, false],
            Some((LessThan | LessThanEqual, _)) => [false, true],
            Some((Equal, _)) => [true, true],
        }
    }

    /// `version` is `None` for a Provides without one, which meets no versioned relation.
    pub fn accepts(&self, version: Option<&str>) -> bool {
        let Some((constraint, bound)) = &self.0.version else { return true };
        version.map(|version| compare_versions(version, &bound.to_string())).is_some_and(|order| {
            match constraint {
                VersionConstraint::LessThan => order.is_lt(),
                VersionConstraint::LessThanEqual => order.is_le(),
                VersionConstraint::Equal => order.is_eq(),
                VersionConstraint::GreaterThanEqual => order.is_ge(),
                VersionConstraint::GreaterThan => order.is_gt(),
            }
        })
    }

    /// Whether a build for `architecture` with no build package has this relation.
    pub fn applies_to(&self, architecture: &str) -> bool {
        let all_off = |terms: &Vec<BuildProfile>| {
            terms.iter().all(|term| matches!(term, BuildProfile::Disabled(_)))
        };
        architecture::list_matches(
            self.0.architectures.as_deref().unwrap_or_default(),
            architecture,
        ) && (self.0.profiles.is_empty() || self.0.profiles.iter().any(all_off))
    }
}

impl Dependency {
    /// The alternatives that a build for `architecture` has. With `only_first`, those that Debian's
    /// autobuilders try outside experimental and backports: the first, and others of its name.
    pub fn for_build(&self, architecture: &str, only_first: bool) -> Vec<&Alternative> {
        let mut applying =
            Vec::from_iter(self.alternatives.iter().filter(|it| it.applies_to(architecture)));
        if let Some(&first) = applying.first().filter(|_| only_first) {
            applying.retain(|it| it.name() == first.name());
        }
        applying
    }
}

impl FromStr for Dependency {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self> {
        let alternative = |text: &str| {
            let mut relation: Relation = tidied(text).parse().map_err(|cause| {
                ReadError::invalid(format!("cannot read the relation `{}` ({cause})", text.trim()))
            })?;
            relation.name.make_ascii_lowercase();
            Ok(Alternative(relation))
        };
        let mut alternatives = text.split('|').map(alternative).collect::<Result<Vec<_>>>()?;
        // A sweep holds tens of thousands of these, nearly all with one alternative.
        alternatives.shrink_to_fit();
        Ok(Dependency { alternatives })
    }
}

/// Rewrites what dpkg takes and the parser does not: free spacing, `(1.0)`, and substvars.
fn tidied(text: &str) -> String {
    let text = joined(text.split_whitespace(), " ");
    let (name, rest) = text.split_at(text.find([' ', '(', '[', '<']).unwrap_or(text.len()));
    if name.contains("${") {
        return "unexpanded-substvar".to_owned();
    }
    let Some((bound, rest)) =
        rest.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'))
    else {
        return text;
    };
    if bound.contains("${") {
        return format!("{name}{rest}");
    }
    let bound = bound.trim();
    let operator = if bound.starts_with(['<', '=', '>']) { "" } else { "= " };
    format!("{name} ({operator}{bound}){rest}")
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&joined(&self.alternatives, " | "))
    }
}

impl fmt::Display for Alternative {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Relation { name, version, architectures, profiles, .. } = &self.0;
        f.write_str(name)?;
        if let Some(architecture) = self.0.archqual.as_ref().filter(|it| *it != "native") {
            write!(f, ":{architecture}")?;
        }
        if let Some((constraint, version)) = version {
            write!(f, " ({constraint} {version})")?;
        }
        if let Some(architectures) = architectures {
            write!(f, " [{}]", architectures.join(" "))?;
        }
        profiles.iter().try_for_each(|terms| write!(f, " <{}>", joined(terms, " ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(text: &str) -> Alternative {
        text.parse::<Dependency>().unwrap().alternatives.remove(0)
    }

    #[test]
    fn takes_what_dpkg_takes() {
        let field = "A:any(>= 1:2~ ) |\n b (1.0), c (= ${binary:Version}) [!i386] <!x y> <z>,";
        let parsed = parse(field).unwrap();
        assert_eq!(joined(&parsed, ", "), "a:any (>= 1:2~) | b (= 1.0), c [!i386] <!x y> <z>");
        assert_eq!(parse(&joined(&parsed, ", ")).unwrap().len(), 2);
        assert!(parse("a (").is_err());
        assert!(parse("a b").is_err());
    }

    #[test]
    fn versions_compare_as_dpkg_compares_them() {
        assert!(one("a (>= 1:9~svn1)").accepts(Some("1:11.0.1-2")));
        assert!(!one("a (<< 2.0~rc1)").accepts(Some("2.0")));
        assert!(!one("a (= 1)").accepts(None));
        assert!(one("a").accepts(None));
        for (left, right) in [("0~a", "0~a00"), ("1.", "1.0"), ("0:1-0", "01"), ("1a-b", "1a0-b0")]
        {
            assert!(compare_versions(left, right).is_eq(), "{left} {right}");
        }
        let rising = ["0~", "0~a0~", "0~a", "0~a01", "0", "0a", "0+", "9", "10", "10-1", "1:0"];
        assert!(rising.is_sorted_by(|left, right| compare_versions(left, right).is_lt()));
    }

    #[test]
    #[ignore = "needs dpkg"]
    fn generated_versions_compare_as_dpkg_compares_them() {
        const PIECES: [&str; 12] =
            ["", "0", "00", "1", "9", "10", "99999999999999999999", "a", "Z", "~", "+", "."];
        let mut random = fastrand::Rng::with_seed(1);
        let mut pick = |from: &[&'static str]| from[random.usize(..from.len())];
        for _ in 0..2000 {
            let slots: [&[&str]; 7] = [
                &["", "", "0:", "1:", "01:"],
                &["0", "1", "01"],
                &PIECES,
                &PIECES,
                &["", "-0", "-1", "-~", "-a-b"],
                &PIECES,
                &PIECES,
            ];
            // Versions that share most of their pieces are the hard ones.
            let left = slots.map(&mut pick);
            let right = left.iter().zip(slots).map(|(&same, slot)| {
                let other = pick(slot);
                pick(&[same, same, same, other])
            });
            let (right, left) = (String::from_iter(right), left.concat());
            let relation = ["lt", "eq", "gt"][(compare_versions(&left, &right) as i8 + 1) as usize];
            let mut dpkg = std::process::Command::new("dpkg");
            let status = dpkg.args(["--compare-versions", &left, relation, &right]).status();
            assert!(status.unwrap().success(), "{left} {relation} {right}");
        }
    }

    #[test]
    fn architecture_lists_and_profiles_narrow_a_relation() {
        assert!(one("a [linux-any] <!nocheck>").applies_to("armhf"));
        assert!(!one("a [amd64 arm64]").applies_to("armhf"));
        assert!(!one("a <pkg.x.old-llvm>").applies_to("amd64"));
    }
}
