//! Text that a reporter sends, undone of what mail and the web did to it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Only real tags, since C++ frames are full of angle brackets.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let tags = "a|b|blockquote|body|br|code|div|em|font|html|i|li|p|pre|span|strong|td|tr|tt|u|wbr";
    Regex::new(&format!(r"(?i)</?(?:{tags})(?:\s[^<>]*|/)?>|\x1b\[[0-9;]*[A-Za-z]"))
        .expect("a valid pattern")
});
static QUOTED_PRINTABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"=\r?\n|=(3D|20|09)").expect("a valid pattern"));
/// Mail quoting, and valgrind's `==123==`.
static LINE_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*(?:[>|][ \t]*)*(?:==\d+==)?").expect("a valid pattern")
});

/// A log that can be searched wherever its lines were broken or joined.
pub struct CrashLog {
    pub readable: String,
    /// The text without whitespace or quotation marks.
    pub compact: String,
}

fn is_layout(character: char) -> bool {
    character.is_whitespace() || "'\"`‘’“”".contains(character)
}

/// A phrase as it appears in [`CrashLog::compact`].
pub fn compacted(text: &str) -> String {
    text.replace(is_layout, "")
}

impl CrashLog {
    pub fn new(text: &str) -> Self {
        let text = QUOTED_PRINTABLE.replace_all(text, |code: &Captures| {
            match code.get(1).map(|hex| hex.as_str()) {
                None => "",
                Some("3D") => "=",
                Some(_) => " ",
            }
        });
        let text = MARKUP.replace_all(&text, |tag: &Captures| {
            let name = tag[0].trim_start_matches(['<', '/']).to_ascii_lowercase();
            if ["br", "div", "p", "li", "tr"].iter().any(|breaks| name.starts_with(breaks)) {
                "\n"
            } else {
                ""
            }
        });
        let text = html_escape::decode_html_entities(&text);
        let readable = LINE_PREFIX.replace_all(&text, "").into_owned();
        CrashLog { compact: compacted(&readable), readable }
    }

    /// The words around a range of the compact text, as the reporter's line had them.
    pub fn excerpt(&self, range: Range<usize>) -> String {
        const MARGIN: usize = 60;
        let mut compact_offset = 0;
        let mut kept = self.readable.char_indices().filter(|(_, character)| !is_layout(*character));
        let mut locate = |target: usize| {
            let found = kept.find(|(_, character)| {
                compact_offset += character.len_utf8();
                compact_offset > target
            });
            found.map_or(self.readable.len(), |(offset, _)| offset)
        };
        let start = locate(range.start);
        let last = locate(range.end.saturating_sub(1));
        let before = self.readable[..start]
            .char_indices()
            .rev()
            .take(MARGIN)
            .take_while(|(_, c)| *c != '\n')
            .last();
        let after = self.readable[last..]
            .char_indices()
            .take(MARGIN)
            .take_while(|(_, c)| *c != '\n')
            .last();
        let end = after.map_or(last, |(offset, character)| last + offset + character.len_utf8());
        crate::words::joined(
            self.readable[before.map_or(start, |(offset, _)| offset)..end].split_whitespace(),
            " ",
        )
    }
}
