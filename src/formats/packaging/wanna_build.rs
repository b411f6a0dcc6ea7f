//! The lines that ask Debian's autobuilders for a rebuild, and which text may stand in them.

/// The architectures of a request for all that build the source.
pub const ANY: &str = "ANY";

/// One version of a source in one suite.
pub struct Target<'a> {
    pub source: &'a str,
    pub version: &'a str,
    pub suite: &'a str,
}

impl Target<'_> {
    /// `verb` is `nmu` for a rebuild, or `dw` for what that must wait for.
    pub fn request(&self, verb: &str, architectures: &[&str], message: &str) -> String {
        let Target { source, version, .. } = self;
        let suite = if self.suite == "sid" { "unstable" } else { self.suite };
        let architectures = architectures.join(" ");
        format!("{verb} {source}_{version} . {architectures} . {suite} . -m \"{message}\"")
    }
}

/// By Debian Policy 5.6.1, except for its least length.
pub fn is_package_name(text: &str) -> bool {
    is_word(text, "+-.")
}

pub fn is_version(text: &str) -> bool {
    is_word(text, "+-.:~")
}

fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
