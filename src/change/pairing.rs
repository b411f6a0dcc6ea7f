//! Finds what each old package or file became.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::LazyLock;

use regex::Regex;

use crate::stack::merged;

/// A version or a hash. The number of a GPU or of an ABI is neither, and is `kept`.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    let version = r"\d+(([._-]|u|ubuntu|build)\d+|[+~][a-z]*\d*|(rc|git|devel)\d*)*";
    let kept = r"gfx[0-9a-f]+|sm_\d+|(isa|abi)_version_[0-9a-f_-]+";
    Regex::new(&format!(r"(?<kept>{kept})|[0-9a-f]{{16,}}|[-_.]?{version}"))
        .expect("a valid pattern")
});

/// Takes the items that have the same `key` out of both lists, in pairs. Of several with one key,
/// the last go together.
pub fn match_up<T, K: Hash + Eq>(
    old: &mut Vec<T>,
    new: &mut Vec<T>,
    key: impl Fn(&T) -> Option<K>,
) -> Vec<(T, T)> {
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let mut positions: HashMap<K, Vec<usize>> = HashMap::new();
    for (position, key) in new.iter().enumerate().filter_map(|(at, it)| Some((at, key(it)?))) {
        positions.entry(key).or_default().push(position);
    }
    let (mut free, mut pairs) = (Vec::from_iter(new.drain(..).map(Some)), Vec::new());
    for item in std::mem::take(old).into_iter().rev() {
        match key(&item).and_then(|key| free[positions.get_mut(&key)?.pop()?].take()) {
            Some(successor) => pairs.push((item, successor)),
            None => old.push(item),
        }
    }
    old.reverse();
    pairs.reverse();
    new.extend(free.into_iter().flatten());
    pairs
}

/// The same for two paths that differ only in versions.
pub fn without_versions(path: &str) -> String {
    VERSION.replace_all(merged(path), "$kept").into_owned()
}

/// As [`without_versions`], but a version that came or went still tells two paths apart.
pub fn with_any_versions(path: &str) -> String {
    VERSION.replace_all(merged(path), "${kept}*").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_in_a_path_is_ignored_and_a_gpu_is_not() {
        let same = |one, other| with_any_versions(one) == with_any_versions(other);
        assert!(same("usr/lib/libgallium-25.0.7-2.so", "usr/lib/libgallium-25.0.7-2+deb13u1.so"));
        assert!(same("usr/lib/libgallium-25.0.7-2.so", "usr/lib/libgallium-25.0.7-2~bpo13+1.so"));
        assert!(!same("usr/lib/hsa-runtime64-config.cmake", "usr/lib/hsa-runtime-config.cmake"));
        assert!(same("usr/lib/fft/1.0.27/helper", "lib/fft/1.1/helper"));
        assert!(same("usr/lib/libgallium-25.0.7-2.so", "usr/lib/libgallium-26.1.0.so"));
        assert!(!same("usr/lib/gfx900.co", "usr/lib/gfx1100.co"));
        assert!(!same("oclc_isa_version_803.bc", "oclc_isa_version_1201.bc"));
        assert!(!same("usr/lib/a1.so", "usr/lib/b1.so"));
    }

    #[test]
    fn the_last_of_one_key_go_together_and_the_rest_stay_in_order() {
        let (mut old, mut new) = (vec!["a1", "b1", "a2"], vec!["c1", "a3", "d1"]);
        assert_eq!(match_up(&mut old, &mut new, |it| it.chars().next()), [("a2", "a3")]);
        assert_eq!([old, new], [["a1", "b1"], ["c1", "d1"]]);
    }
}
