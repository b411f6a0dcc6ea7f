//! Compact sets of symbols. libLLVM alone exports tens of thousands.

use std::sync::Arc;

use crate::phrases::joined;

/// Sorted, distinct names, stored as one text with a line for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Names(Arc<str>);

impl Names {
    pub fn as_text(&self) -> &str {
        &self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\n')
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// From the result of [`Names::as_text`].
impl From<&str> for Names {
    fn from(text: &str) -> Self {
        Names(text.into())
    }
}

impl<T: AsRef<str> + Ord> FromIterator<T> for Names {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        let mut names = Vec::from_iter(names);
        names.sort_unstable();
        names.dedup();
        Names(String::from_iter(names.iter().flat_map(|name| [name.as_ref(), "\n"])).into())
    }
}

/// [`Names`], compressed. A suite's imports would otherwise be the largest part of its facts.
#[derive(Clone, Debug, PartialEq)]
pub struct PackedNames(Box<[u8]>);

impl Default for PackedNames {
    fn default() -> Self {
        PackedNames::new(&Names::default())
    }
}

impl PackedNames {
    pub fn new(names: &Names) -> Self {
        PackedNames(lz4_flex::compress_prepend_size(names.as_text().as_bytes()).as_slice().into())
    }

    pub fn unpack(&self) -> Names {
        let text = lz4_flex::decompress_size_prepended(&self.0).expect("`new` compressed it");
        String::from_utf8_lossy(&text).as_ref().into()
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}

/// The CRC-32 of each name, with its lowest bit set for a weak symbol. A name that was put in is
/// always found. Another is mistaken for it about once in 2^31 / size lookups.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HashedNames(Vec<u32>);

impl HashedNames {
    pub fn key(name: &[u8], is_weak: bool) -> u32 {
        let mut crc = flate2::Crc::new();
        crc.update(name);
        crc.sum() & !1 | u32::from(is_weak)
    }

    pub fn new(mut keys: Vec<u32>) -> Self {
        keys.sort_unstable();
        keys.dedup();
        keys.shrink_to_fit();
        HashedNames(keys)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has that symbol, weak or strong.
    pub fn contains_key(&self, key: u32) -> bool {
        let first = self.0.partition_point(|&other| other < key & !1);
        self.0.get(first).is_some_and(|&other| other | 1 == key | 1)
    }

    pub fn is_weak(key: u32) -> bool {
        key & 1 == 1
    }

    pub fn keys(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied()
    }

    /// The differences between neighbouring keys in hexadecimal, which compress well.
    pub fn to_text(&self) -> String {
        let mut last = 0;
        let steps =
            self.0.iter().map(|&key| format!("{:x}", key - std::mem::replace(&mut last, key)));
        joined(steps, " ")
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let (mut keys, mut last) = (Vec::new(), 0u32);
        for step in text.split_ascii_whitespace() {
            last = last.checked_add(u32::from_str_radix(step, 16).ok()?)?;
            keys.push(last);
        }
        keys.shrink_to_fit();
        Some(HashedNames(keys))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashed_names_are_found_after_a_round_trip_through_text() {
        let keys = (0..1000).map(|n| HashedNames::key(format!("f{n}").as_bytes(), n % 4 == 0));
        let set = HashedNames::from_text(&HashedNames::new(keys.collect()).to_text()).unwrap();
        let has = |n| set.contains_key(HashedNames::key(format!("f{n}").as_bytes(), false));
        assert!((0..1000).all(has) && !(1000..2000).any(has));
        assert_eq!(set.keys().filter(|&it| !HashedNames::is_weak(it)).count(), 750);
        assert_eq!(HashedNames::from_text("ffffffff 1"), None);
    }
}
