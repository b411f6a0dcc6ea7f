//! Counts, lists and addresses as they read in a sentence.

use std::fmt::Display;
use std::sync::LazyLock;

use regex::Regex;

/// `16680` as `16,680`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 module`, `2 modules`.
pub fn counted(count: usize, noun: &str) -> String {
    let number = grouped(count as u64);
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ies"),
        None => format!("{number} {noun}s"),
    }
}

/// `1 of 1 module`, `3 of 59 modules`.
pub fn share(part: usize, whole: usize, noun: &str) -> String {
    format!("{} of {}", grouped(part as u64), counted(whole, noun))
}

pub fn joined<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(separator)
}

/// `a, b, c`.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    joined(items, ", ")
}

/// `a, b and c`.
pub fn with_and<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    match &Vec::from_iter(items)[..] {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", listed(first)),
        few => listed(few),
    }
}

/// `a, b, c and 4 more`.
pub fn abridged<T: Display>(items: impl IntoIterator<Item = T>, shown: usize) -> String {
    let mut items = items.into_iter();
    let head = listed(items.by_ref().take(shown));
    match items.count() {
        0 => head,
        rest => format!("{head} and {} more", grouped(rest as u64)),
    }
}

/// `text` without the user and password of any address in it.
pub fn without_credentials(text: &str) -> String {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("a valid pattern"));
    USER.replace_all(text, "://").into_owned()
}

/// `280 MB`, `4.1 GB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{} MB", bytes / 1_000_000),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// Abridges lists for a finding's text, and remembers each in full.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lists(pub Vec<(String, String)>);

impl Lists {
    pub fn abridged<T: Display>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        shown: usize,
    ) -> String {
        let items = Vec::from_iter(items);
        let short = abridged(&items, shown);
        self.0.extend((items.len() > shown).then(|| (short.clone(), listed(&items))));
        short
    }

    /// `text` with its lists in full. Two lists that are abridged alike cannot be told apart.
    pub fn restore(&self, text: &str) -> String {
        let lists = self.0.iter().filter(|(short, whole)| {
            text.contains(short) && self.0.iter().all(|it| it.0 != *short || it.1 == *whole)
        });
        lists.fold(text.to_owned(), |text, (short, whole)| text.replace(short, whole))
    }
}
