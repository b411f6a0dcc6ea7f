//! A man page from a page of `docs`. It knows the Markdown that those pages use.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use roff::{Inline, Roff, bold, roman};

#[derive(Default)]
struct Writer {
    roff: Roff,
    /// The text of the block that is open.
    inlines: Vec<Inline>,
    /// The cells of the table row that is open.
    cells: Vec<Vec<Inline>>,
}

pub fn page(name: &str, section: &str, summary: &str, markdown: &str) -> String {
    let mut writer = Writer::default();
    writer.roff.control("TH", [name, section, "\"\"", "ocl-audit", "ocl-audit manual"]);
    writer.roff.control("SH", ["NAME"]).text([roman(format!("{name} - {summary}"))]);
    Parser::new_ext(markdown, Options::ENABLE_TABLES).for_each(|event| writer.take(event));
    writer
        .roff
        .control("SH", ["SEE ALSO"])
        .text([roman("ocl-audit(1), ocl-audit-check(1), ocl-audit-explain(1)")]);
    writer.roff.render()
}

impl Writer {
    fn take(&mut self, event: Event) {
        match event {
            Event::Text(text) => self.inlines.push(roman(&*text)),
            Event::Code(text) => self.inlines.push(bold(&*text)),
            Event::SoftBreak => self.inlines.push(roman(" ")),
            Event::Start(Tag::TableHead | Tag::TableRow) => self.cells.clear(),
            Event::End(tag) => self.close(tag),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        if matches!(tag, TagEnd::Link | TagEnd::Strong | TagEnd::Emphasis) {
            return;
        }
        let inlines = std::mem::take(&mut self.inlines);
        let roff = &mut self.roff;
        match tag {
            TagEnd::Heading(HeadingLevel::H1) => roff.control("SH", ["DESCRIPTION"]),
            TagEnd::Heading(HeadingLevel::H2) => {
                roff.control("SH", [plain(&inlines).to_uppercase().as_str()])
            }
            TagEnd::Heading(_) => {
                roff.control("SS", [plain(&inlines).replace('-', "\\-").as_str()])
            }
            TagEnd::Paragraph => roff.control("PP", []).text(inlines),
            TagEnd::Item => roff.control("IP", ["\\(bu", "2"]).text(inlines),
            TagEnd::CodeBlock => {
                roff.control("PP", []).control("RS", ["4"]).control("nf", []);
                let roff =
                    plain(&inlines).lines().fold(roff, |roff, line| roff.text([roman(line)]));
                roff.control("fi", []).control("RE", [])
            }
            TagEnd::TableCell => {
                self.cells.push(inlines);
                roff
            }
            // A table becomes a list, in which the first cell heads the others.
            TagEnd::TableRow => roff
                .control("TP", [])
                .text(self.cells.remove(0))
                .text(self.cells.join(&roman(": "))),
            _ => roff,
        };
    }
}

fn plain(inlines: &[Inline]) -> String {
    let text = |inline: &Inline| match inline {
        Inline::Roman(text) | Inline::Bold(text) | Inline::Italic(text) => text.clone(),
        Inline::LineBreak => String::new(),
    };
    inlines.iter().map(text).collect()
}
