//! Suites that lie over another.

/// The end of an overlay's name, and whether its autobuilders prefer its packages to the base's.
const SUFFIXES: &[(&str, bool)] = &[
    ("-backports-sloppy", false),
    ("-backports", false),
    ("-proposed-updates", true),
    ("-updates", true),
    (SECURITY, true),
];
pub const SECURITY: &str = "-security";

pub struct Layer {
    pub name: String,
    /// False for a base that only an overlay brought.
    pub is_named: bool,
    pub is_preferred: bool,
}

/// The base of an overlay, and whether the overlay is preferred to it.
fn base_of(suite: &str) -> Option<(&str, bool)> {
    match suite {
        "experimental" | "rc-buggy" => Some(("sid", false)),
        "proposed-updates" => Some(("stable", true)),
        _ => SUFFIXES
            .iter()
            .find_map(|&(suffix, is_preferred)| Some((suite.strip_suffix(suffix)?, is_preferred))),
    }
}

/// The named suites and their bases, each once, in the order of their names.
pub fn layers(names: &[String]) -> Vec<Layer> {
    let is_named =
        |base: &str| names.iter().any(|name| name == base || (base == "sid" && name == "unstable"));
    let layer = |name: &str, is_named| Layer {
        name: name.to_owned(),
        is_named,
        is_preferred: base_of(name).is_none_or(|(_, is_preferred)| is_preferred),
    };
    let bases = names.iter().filter_map(|name| base_of(name)).filter(|(base, _)| !is_named(base));
    let mut layers: Vec<Layer> = names
        .iter()
        .map(|name| layer(name, true))
        .chain(bases.map(|(base, _)| layer(base, false)))
        .collect();
    layers.sort_by(|one, other| one.name.cmp(&other.name));
    layers.dedup_by(|one, other| one.name == other.name);
    layers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlay_brings_its_base_once() {
        let described = |names: &str| {
            let all = layers(&Vec::from_iter(names.split(',').map(str::to_owned)));
            Vec::from_iter(
                all.into_iter()
                    .map(|it| format!("{} {} {}", it.name, it.is_named, it.is_preferred)),
            )
        };
        assert_eq!(described("experimental"), ["experimental true false", "sid false true"]);
        assert_eq!(
            described("experimental,unstable"),
            ["experimental true false", "unstable true true"]
        );
        assert_eq!(
            described("trixie-proposed-updates,trixie-backports"),
            [
                "trixie false true",
                "trixie-backports true false",
                "trixie-proposed-updates true true"
            ]
        );
    }
}
