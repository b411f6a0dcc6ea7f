//! Debian architectures: their wildcards, and the processors that target triples name.

use wildmatch::WildMatch;

pub const ALL: &str = "all";
pub const SOURCE: &str = "source";

/// Name, dpkg's CPU, and the spellings of that processor in an LLVM triple.
const LINUX: &[(&str, &str, &[&str])] = &[
    ("alpha", "alpha", &["alpha"]),
    ("amd64", "amd64", &["x86_64*", "amd64"]),
    ("arm64", "arm64", &["aarch64", "arm64"]),
    ("armel", "arm", &["arm", "armv*", "thumb", "thumbv*"]),
    ("armhf", "arm", &["arm", "armv*", "thumb", "thumbv*"]),
    ("hppa", "hppa", &["hppa"]),
    ("i386", "i386", &["i?86"]),
    ("loong64", "loong64", &["loongarch64"]),
    ("m68k", "m68k", &["m68k"]),
    ("mips", "mips", &["mips"]),
    ("mips64el", "mips64el", &["mips64el"]),
    ("mipsel", "mipsel", &["mipsel"]),
    ("powerpc", "powerpc", &["powerpc", "ppc"]),
    ("ppc64", "ppc64", &["powerpc64", "ppc64"]),
    ("ppc64el", "ppc64el", &["powerpc64le", "ppc64le"]),
    ("riscv64", "riscv64", &["riscv64"]),
    ("s390x", "s390x", &["s390x", "systemz"]),
    ("sh4", "sh4", &["sh4"]),
    ("sparc64", "sparc64", &["sparc64", "sparcv9"]),
    ("x32", "amd64", &["x86_64*"]),
];

pub fn known() -> impl Iterator<Item = &'static str> {
    LINUX.iter().map(|(name, ..)| *name)
}

/// Whether `pattern`, a name or a wildcard such as `any-arm`, covers `architecture`.
pub fn matches(pattern: &str, architecture: &str) -> bool {
    let parts: Vec<&str> = pattern.rsplit('-').collect();
    if !parts.contains(&"any") || [ALL, SOURCE].contains(&architecture) {
        return pattern.strip_prefix("linux-").unwrap_or(pattern) == architecture;
    }
    let (system, name) = architecture.split_once('-').unwrap_or(("linux", architecture));
    let cpu = LINUX.iter().find(|(known, ..)| *known == name).map_or(name, |(_, cpu, _)| cpu);
    let abi = match name {
        "armhf" => "eabihf",
        "armel" => "eabi",
        "x32" => "x32",
        "mips64el" => "abi64",
        _ => "base",
    };
    parts
        .iter()
        .zip([cpu, system, "gnu", abi])
        .all(|(part, actual)| *part == "any" || *part == actual)
}

/// Whether a list such as `[amd64 arm64]` or `[!armel]` covers `architecture`. An empty one does.
pub fn list_matches(list: &[String], architecture: &str) -> bool {
    let (excluded, included): (Vec<&String>, Vec<&String>) =
        list.iter().partition(|item| item.starts_with('!'));
    !excluded.iter().any(|item| matches(&item[1..], architecture))
        && (included.is_empty() || included.iter().any(|item| matches(item, architecture)))
}

/// Whether a name or wildcard, negated or not, can match any architecture that is known.
pub fn is_plausible(item: &str) -> bool {
    let item = item.trim_start_matches('!');
    let name = item.rsplit('-').next().unwrap_or(item);
    ["any", ALL, SOURCE].contains(&name)
        || LINUX.iter().any(|(known, cpu, _)| [known, cpu].contains(&&name))
}

/// The architectures that run code for `triple`. Empty unless it is for a Linux CPU.
pub fn of_triple(triple: &str) -> Vec<&'static str> {
    let (processor, rest) = triple.split_once('-').unwrap_or((triple, ""));
    let abi_fits = |name: &str| match name {
        "armhf" => !rest.ends_with("eabi"),
        "armel" => !rest.ends_with("eabihf"),
        "amd64" => !rest.ends_with("x32"),
        "x32" => rest.ends_with("x32"),
        _ => true,
    };
    LINUX
        .iter()
        .filter(|(name, _, spellings)| {
            rest.contains("linux")
                && abi_fits(name)
                && spellings.iter().any(|spelling| WildMatch::new(spelling).matches(processor))
        })
        .map(|(name, ..)| *name)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_follow_dpkg() {
        for (pattern, architecture, expected) in [
            ("any", "s390x", true),
            ("any", "all", false),
            ("linux-any", "hurd-i386", false),
            ("any-i386", "hurd-i386", true),
            ("any-arm", "armhf", true),
            ("any-arm", "arm64", false),
            ("any-amd64", "x32", true),
            ("eabihf-any-any-arm", "armel", false),
            ("linux-amd64", "amd64", true),
        ] {
            assert_eq!(matches(pattern, architecture), expected, "{pattern} {architecture}");
        }
    }

    #[test]
    fn triples_name_their_architectures() {
        assert_eq!(of_triple("armv7-unknown-linux-gnueabihf"), ["armhf"]);
        assert_eq!(of_triple("i686-pc-linux-gnu"), ["i386"]);
        assert_eq!(of_triple("x86_64-pc-linux-gnu"), ["amd64"]);
        assert_eq!(of_triple("powerpc64le-unknown-linux-gnu"), ["ppc64el"]);
        assert!(of_triple("x86_64-pc-windows-msvc").is_empty());
        assert!(of_triple("amdgcn-amd-amdhsa").is_empty());
    }
}
