//! Lays out plain text. All that is put on a page is escaped.

use anstyle::{AnsiColor, Style as Paint};
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, Width};
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::escape;
use crate::formats::logs::shell;
use crate::phrases::joined;
use crate::severity::Severity;

const INDENT: &str = "  ";
pub const COLUMN_GAP: usize = 2;
/// In comfy-table's order of components: only a rule below the header.
const RULE_UNDER_HEADER: &str = "     -             ";

#[derive(Clone, Copy)]
pub struct Style {
    pub width: usize,
    pub colour: bool,
    pub ascii: bool,
    /// Nothing is folded away, and no list is cut short.
    pub is_verbose: bool,
}

impl Style {
    pub const PIPE: Style = Style { width: 80, colour: false, ascii: false, is_verbose: false };

    /// How many items a list shows that usually shows `few`.
    pub fn shown(self, few: usize) -> usize {
        if self.is_verbose { usize::MAX } else { few }
    }
}

/// A label with the items that follow it, each on a line of its own.
pub type Field = (&'static str, Vec<String>);

pub struct Page {
    pub style: Style,
    text: String,
}

impl Page {
    pub fn new(style: Style) -> Self {
        Page { style, text: String::new() }
    }

    pub fn finish(self) -> String {
        format!("{}\n", self.text.trim_end())
    }

    fn escaped(&self, text: &str) -> String {
        if self.style.ascii { escape::ascii(text) } else { escape::plain(text) }
    }

    /// One empty line, however often it is asked for.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn line(&mut self, text: &str) {
        let text = self.escaped(text);
        self.text.extend([text.trim_end(), "\n"]);
    }

    pub fn paragraph(&mut self, text: &str) {
        self.wrapped("", "", text);
    }

    /// Breaks only at spaces, so a path stays whole. One too long for its indent starts further left.
    pub fn wrapped(&mut self, first: &str, rest: &str, text: &str) {
        let options = Options::new(self.style.width)
            .initial_indent(first)
            .subsequent_indent(rest)
            .break_words(false)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        for line in textwrap::wrap(&self.escaped(text), options) {
            match line
                .strip_prefix(first)
                .filter(|_| textwrap::core::display_width(&line) > self.style.width)
            {
                Some(word) if !first.trim().is_empty() => {
                    self.text.extend([first.trim_end(), "\n", INDENT, INDENT, word, "\n"])
                }
                _ => self.text.extend([line.trim_end(), "\n"]),
            }
        }
    }

    pub fn heading(&mut self, text: &str, severity: Option<Severity>) {
        let colour = severity.map(|severity| match severity {
            Severity::Error => AnsiColor::Red,
            Severity::Warning => AnsiColor::Yellow,
            Severity::Info => AnsiColor::Cyan,
        });
        let paint = if self.style.colour {
            Paint::new().bold().fg_color(colour.map(Into::into))
        } else {
            Paint::new()
        };
        self.gap();
        self.text.push_str(&paint.to_string());
        self.wrapped("", "    ", text);
        self.text.pop();
        self.text.push_str(&format!("{paint:#}\n"));
    }

    pub fn indented(&mut self, text: &str) {
        self.wrapped(INDENT, INDENT, text);
    }

    pub fn fields(&mut self, fields: &[Field]) {
        self.fields_at(INDENT, fields);
    }

    pub fn nested_fields(&mut self, fields: &[Field]) {
        self.fields_at(&INDENT.repeat(2), fields);
    }

    pub fn fields_at(&mut self, indent: &str, fields: &[Field]) {
        let width = fields
            .iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(label, _)| label.len() + 2)
            .max()
            .unwrap_or_default();
        let blank = " ".repeat(indent.len() + width);
        for (label, items) in fields {
            let mut lead = format!("{indent}{:width$}", format!("{label}:"));
            for item in items {
                let hanging = if items.len() > 1 { INDENT } else { "" };
                self.wrapped(&lead, &format!("{blank}{hanging}"), item);
                lead.clone_from(&blank);
            }
        }
    }

    /// Lines of a shell script. A comment or a line with an open quote is left whole.
    pub fn script(&mut self, lines: &[String]) {
        for line in lines {
            let is_simple = !line.starts_with(['#', ' ', '\t'])
                && !line.ends_with('\\')
                && shlex::split(line).is_some();
            if is_simple {
                self.command(line)
            } else {
                self.line(&format!("{INDENT}{}", line.replace('\t', INDENT)))
            }
        }
    }

    /// A shell command that still runs as it is shown: continued with backslashes, between words.
    pub fn command(&mut self, command: &str) {
        let mut line = String::from(INDENT);
        for word in shell_words(&self.escaped(command)) {
            if line.trim().is_empty() {
                line.push_str(word);
            } else if line.len() + word.len() + " \\".len() < self.style.width {
                line.extend([" ", word]);
            } else {
                // A word that is too long for a line must stay the only one on it.
                let space = if line.len() + 2 > self.style.width { "" } else { " " };
                self.text.extend([&line, space, "\\\n"]);
                line = format!("{INDENT}{INDENT}{word}");
            }
        }
        self.text.extend([&line, "\n"]);
    }

    /// Only the last column is wrapped, and only between words. A cell holds one line for each of its items.
    pub fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<Vec<String>>>) {
        let mut table = Table::new();
        table.load_preset(RULE_UNDER_HEADER).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(self.style.width.try_into().unwrap_or(u16::MAX));
        table.set_header(header.iter().map(|title| self.escaped(title)));
        let mut longest_word = header.last().map_or(0, |title| title.len());
        for row in rows {
            let cells = Vec::from_iter(
                row.iter().map(|items| joined(items.iter().map(|item| self.escaped(item)), "\n")),
            );
            let words = cells.last().into_iter().flat_map(|cell| cell.split_whitespace());
            longest_word = words.map(str::len).fold(longest_word, usize::max);
            table.add_row(cells);
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            let (gap, constraint) = match index + 1 < header.len() {
                true => (COLUMN_GAP as u16, ColumnConstraint::ContentWidth),
                false => (
                    0,
                    ColumnConstraint::LowerBoundary(Width::Fixed(
                        longest_word.try_into().unwrap_or(u16::MAX),
                    )),
                ),
            };
            column
                .set_padding((0, gap))
                .set_constraint(constraint)
                .set_cell_alignment(CellAlignment::Left);
        }
        self.gap();
        self.text.extend([table.trim_fmt().as_str(), "\n"]);
    }
}

/// Splits at the spaces that are outside quotes, and keeps the quotes.
fn shell_words(command: &str) -> impl Iterator<Item = &str> {
    let mut is_bare = shell::bare_characters();
    command
        .split(move |character| is_bare(character) && character == ' ')
        .filter(|word| !word.is_empty())
}
