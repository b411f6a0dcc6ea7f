//! Debian architectures and their wildcards.

pub const ALL: &str = "all";
pub const SOURCE: &str = "source";
/// What stands for the architecture of a file that is in no package.
pub const LOOSE_FILE: &str = "file";

const LINUX: &str = "alpha amd64 arm64 armel armhf hppa i386 loong64 m68k mips mips64el mipsel \
    powerpc ppc64 ppc64el riscv64 s390x sh4 sparc64 x32";

pub fn known() -> impl Iterator<Item = &'static str> {
    LINUX.split(' ')
}

/// dpkg's name for the processor.
fn cpu(architecture: &str) -> &str {
    match architecture {
        "armel" | "armhf" => "arm",
        "x32" => "amd64",
        _ => architecture,
    }
}

/// Whether `pattern`, a name or a wildcard such as `any-arm`, covers `architecture`.
pub fn matches(pattern: &str, architecture: &str) -> bool {
    let parts: Vec<&str> = pattern.rsplit('-').collect();
    if !parts.contains(&"any") || [ALL, SOURCE].contains(&architecture) {
        return pattern.strip_prefix("linux-").unwrap_or(pattern) == architecture;
    }
    let (system, name) = architecture.split_once('-').unwrap_or(("linux", architecture));
    let abi = match name {
        "armhf" => "eabihf",
        "armel" => "eabi",
        "x32" => "x32",
        "mips64el" => "abi64",
        _ => "base",
    };
    parts
        .iter()
        .zip([cpu(name), system, "gnu", abi])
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
    ["any", ALL, SOURCE].contains(&name) || known().any(|known| [known, cpu(known)].contains(&name))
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
}
