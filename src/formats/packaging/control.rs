//! deb822 text as dpkg takes it, with the line of each value.

use deb822_lossless::{Deb822, Entry};

use crate::formats::{ReadError, Result};

pub struct Stanza {
    fields: Vec<Field>,
}

pub struct Field {
    name: String,
    /// The lines of the value, each with its number in the file. Comments are left out.
    pub lines: Vec<(usize, String)>,
}

impl Stanza {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))
    }

    pub fn get(&self, name: &str) -> Option<String> {
        Some(crate::phrases::joined(self.field(name)?.lines.iter().map(|(_, text)| text), "\n"))
    }

    pub fn require(&self, name: &str) -> Result<String> {
        required(name, self.get(name))
    }
}

pub fn required(name: &str, value: Option<String>) -> Result<String> {
    value
        .filter(|value| !value.is_empty())
        .ok_or_else(|| ReadError::invalid(format!("no {name} field")))
}

pub fn parse(text: &str) -> Result<Vec<Stanza>> {
    let mut clean = String::with_capacity(text.len());
    let mut line_starts = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines() {
        line_starts.push(clean.len());
        clean.push_str(line.trim_end());
        clean.push('\n');
    }
    let line_at = |offset: usize| line_starts.partition_point(|&start| start <= offset);
    let parsed = Deb822::parse(&clean);
    if let Some(error) = parsed.positioned_errors().first() {
        let line = line_at(error.range.start().into());
        return Err(ReadError::at_line(
            line,
            format!("expected `Field: value` ({})", error.message),
        ));
    }
    let field = |entry: Entry| Field {
        name: entry.key().unwrap_or_default(),
        lines: entry
            .value_line_ranges()
            .into_iter()
            .map(|range| (line_at(range.start().into()), clean[range].trim().to_owned()))
            .collect(),
    };
    let stanzas = parsed
        .tree()
        .paragraphs()
        .map(|paragraph| Stanza { fields: paragraph.entries().map(field).collect() })
        .filter(|stanza| !stanza.fields.is_empty())
        .collect();
    Ok(stanzas)
}

/// The stanza of a file that has only one. A second would hold fields that nobody reads.
pub fn parse_one(text: &str) -> Result<Stanza> {
    match <[Stanza; 1]>::try_from(parse(text)?) {
        Ok([stanza]) => Ok(stanza),
        Err(stanzas) if stanzas.is_empty() => Err(ReadError::invalid("it has no fields")),
        Err(_) => Err(ReadError::invalid("a blank line splits its fields")),
    }
}

/// `name` or `name (version)`, as in a Source field.
pub fn name_and_version(text: &str) -> (String, Option<String>) {
    let (name, version) = text.split_once('(').unwrap_or((text, ""));
    let version = version.trim_end_matches(')').trim();
    (name.trim().to_ascii_lowercase(), (!version.is_empty()).then(|| version.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_lines_through_comments_and_crlf() {
        let stanzas = parse(
            "\u{feff}\r\nsource: x\r\nBuild-Depends:\r\n a,\r\n# old\r\n b \r\n \r\nPackage: y",
        )
        .unwrap();
        assert_eq!(stanzas.len(), 2);
        assert_eq!(stanzas[0].get("Source").unwrap(), "x");
        assert_eq!(
            stanzas[0].field("build-depends").unwrap().lines,
            [(4, "a,".into()), (6, "b".into())]
        );
    }

    #[test]
    fn a_line_that_is_no_field_is_named() {
        let fault = parse("Package: x\nno colon here\n").err().unwrap();
        assert!(fault.to_string().starts_with("line 2: "), "{fault}");
    }
}
