//! The file for ben, the release team's transition tracker.

use std::collections::BTreeSet;

use super::affected::Affected;
use super::suite::Suite;
use crate::formats::packaging::wanna_build::is_package_name;
use crate::phrases::joined;

/// It calls bad the sources with `old_depends`, and no others. Empty if there are none.
pub fn file(all: &[Affected], suite: &Suite) -> String {
    let old = all.iter().flat_map(|it| &it.old_depends).filter(|name| is_package_name(name));
    let old: BTreeSet<&str> = old.map(String::as_str).collect();
    if old.is_empty() {
        return String::new();
    }
    let mut new = BTreeSet::new();
    for name in &old {
        let available = suite.architectures.iter().find_map(|it| suite.counterpart(name, it));
        let name = available.map(|it| it.name.to_owned()).or_else(|| suite.renamed(name));
        new.extend(name.filter(|name| is_package_name(name)));
    }
    let is_bad = depends_on(old.iter().copied());
    let (mut is_affected, mut is_good) = (is_bad.clone(), format!("!({is_bad})"));
    if !new.is_empty() {
        is_good = depends_on(new.iter().map(String::as_str));
        is_affected = format!("{is_bad} | {is_good}");
    }
    let own = suite.sources.keys().filter(|name| suite.is_toolchain(name) && is_package_name(name));
    let own = any_of(own.copied());
    if !own.is_empty() {
        is_affected = format!("({is_affected}) & !(.source ~ /^({own})$/)");
    }
    let to = suite.to.map(|to| format!(" to {to}")).unwrap_or_default();
    let lines = [
        format!("title = \"LLVM {}{to}\";", suite.from),
        format!("is_affected = {is_affected};"),
        format!("is_good = {is_good};"),
        format!("is_bad = {is_bad};"),
    ];
    lines.join("\n") + "\n"
}

fn depends_on<'n>(names: impl Iterator<Item = &'n str>) -> String {
    format!(".depends ~ /(^| )({})([ ,:]|$)/", any_of(names))
}

fn any_of<'n>(names: impl Iterator<Item = &'n str>) -> String {
    joined(names.map(|name| name.replace('+', r"\+").replace('.', r"\.")), "|")
}
