//! The lines of debian/rules and of what it includes, with their conditions. Nothing is run.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::architecture;
use super::includes::{self, Included, Makefiles, Variables};
use crate::formats::{ReadError, Result};
use crate::limits;

pub const RULES: &str = "debian/rules";
const DEEPEST_INCLUDE: usize = 16;
const HOST_ARCHITECTURE: &str = "$(DEB_HOST_ARCH)";

/// A line with one of these may name a version without using it.
const CHOOSERS: &[&str] =
    &["$(if ", "$(or ", "$(wildcard ", "$(firstword ", "subst ", "||", "sed ", "echo "];

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:(?:export|override) +)*([\w.-]+)\s*(\?|:*)=").expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// From the top of the source tree.
    pub file: String,
    pub number: usize,
    pub text: String,
    /// The variable that this line sets, or continues to set.
    pub assigns: Option<Assignment>,
    /// The architectures on which the line may be in effect.
    pub architectures: Vec<String>,
    /// Whether it also depends on a condition that only make could decide.
    pub conditional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub variable: String,
    /// The line on which the assignment starts.
    pub line: usize,
    /// `?=`, which yields to an earlier value.
    pub is_default: bool,
}

impl Assignment {
    /// The name without an architecture at its end: `NAME_armhf` is read through
    /// `$(NAME_$(DEB_HOST_ARCH))`, and there stands in for `NAME`.
    pub fn name_for_every_architecture(&self) -> &str {
        self.architecture().map_or(&self.variable, |suffix| {
            &self.variable[..self.variable.len() - suffix.len() - 1]
        })
    }

    pub fn architecture(&self) -> Option<&str> {
        let (_, suffix) = self.variable.rsplit_once(['_', '-'])?;
        architecture::known().find(|name| *name == suffix)
    }
}

#[derive(Debug, Default)]
pub struct Rules {
    /// The lines that hold a digit, without comments. No other line can name a version.
    pub lines: Vec<Line>,
    /// Why each included makefile that may name one was not read.
    pub unread: Vec<String>,
}

/// The architectures that reach a line, and whether something undecided lies on the way.
#[derive(Clone)]
struct Reach {
    architectures: Vec<&'static str>,
    conditional: bool,
}

/// An open `if`: who takes the present branch, and who is left for an `else`.
struct Branch {
    taken: Reach,
    left: Reach,
}

/// Tells make's own lines from the text that it hands to the shell or keeps in a `define`.
#[derive(Default)]
struct Scope {
    after_rule: bool,
    in_define: bool,
}

impl Scope {
    fn is_for_make(&mut self, code: &str) -> bool {
        if self.after_rule && code.starts_with('\t') {
            return false;
        }
        match code.split_whitespace().find(|word| !["export", "override"].contains(word)) {
            Some("endef") => self.in_define = false,
            Some("define") => self.in_define = true,
            _ if self.in_define => {}
            _ if ASSIGNMENT.is_match(code) => self.after_rule = false,
            Some(word) => {
                self.after_rule |=
                    code.contains(':') && !code.contains('=') && !word.starts_with("if")
            }
            None => {}
        }
        !self.in_define
    }
}

/// Reads debian/rules, which is `text`. The lines of an included file stand where it is included.
pub fn read(text: &str, tree: &dyn Makefiles) -> Result<Rules> {
    let everywhere = Reach { architectures: architecture::known().collect(), conditional: false };
    let mut reader = Reader {
        tree,
        rules: Rules::default(),
        variables: Variables::default(),
        open_files: vec![RULES.to_owned()],
        lines_read: 0,
        bytes_included: 0,
        files_included: 0,
    };
    reader.read_file(RULES, text, &everywhere)?;
    Ok(reader.rules)
}

struct Reader<'a> {
    tree: &'a dyn Makefiles,
    rules: Rules,
    variables: Variables,
    /// The file that is being read, after those that include it.
    open_files: Vec<String>,
    lines_read: usize,
    bytes_included: usize,
    files_included: usize,
}

impl Reader<'_> {
    fn read_file(&mut self, file: &str, text: &str, outer: &Reach) -> Result<()> {
        let mut branches: Vec<Branch> = Vec::new();
        let (mut continued, mut in_comment, mut assigns) = (false, false, None);
        let mut scope = Scope::default();
        let mut lines = text.lines().zip(1..);
        while let Some((raw, number)) = lines.next() {
            self.lines_read += 1;
            limits::MAKEFILE_LINES.check(self.lines_read)?;
            let continues = std::mem::replace(&mut continued, is_continued(raw));
            if continues && in_comment {
                continue;
            }
            in_comment = raw.contains('#');
            let code = raw.split('#').next().unwrap_or_default();
            let is_for_make = !continues && scope.is_for_make(code);
            let reach = branches.last().map_or(outer, |branch| &branch.taken).clone();
            if !continues {
                assigns = ASSIGNMENT.captures(code).filter(|_| is_for_make).map(|parts| {
                    let is_certain = branches.is_empty() && !continued;
                    let value = is_certain.then(|| &code[parts[0].len()..]);
                    self.variables.set(&parts[1], value);
                    Assignment {
                        variable: parts[1].to_owned(),
                        line: number,
                        is_default: &parts[2] == "?",
                    }
                });
            }
            if let Some((name, _)) = code.split_once("+=").filter(|_| is_for_make) {
                self.variables.set(name.split_whitespace().last().unwrap_or_default(), None);
            }
            let code = code.trim().trim_end_matches('\\').trim_end();
            let unopened = || ReadError::at_line(number, format!("`{code}` without `if`"));
            match if is_for_make { keyword(code) } else { ("", code) } {
                ("ifeq" | "ifneq" | "ifdef" | "ifndef", _) => branches.push(split(reach, code)),
                ("else", rest) => {
                    let left = branches.pop().ok_or_else(unopened)?.left;
                    branches.push(if rest.is_empty() {
                        Branch { taken: left.clone(), left }
                    } else {
                        split(left, rest)
                    });
                }
                ("endif", _) => drop(branches.pop().ok_or_else(unopened)?),
                (word @ ("include" | "-include" | "sinclude"), rest) if assigns.is_none() => {
                    let mut arguments = rest.to_owned();
                    while continued && let Some((raw, _)) = lines.next() {
                        continued = is_continued(raw);
                        arguments.extend([" ", raw.trim().trim_end_matches('\\')]);
                    }
                    let arguments = arguments.split('#').next().filter(|_| !in_comment);
                    let arguments = arguments.unwrap_or(rest).trim();
                    self.include(&format!("{file}:{number}"), arguments, word != "include", reach)?;
                }
                _ if code.contains(|c: char| c.is_ascii_digit()) => {
                    self.rules.lines.push(line(file, number, code, assigns.clone(), reach))
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn include(
        &mut self,
        at: &str,
        arguments: &str,
        is_optional: bool,
        reach: Reach,
    ) -> Result<()> {
        // The names may depend on the architecture.
        let mut variants: BTreeMap<String, Vec<&'static str>> = BTreeMap::new();
        for &architecture in &reach.architectures {
            let expanded = self.variables.expand(arguments, Some(architecture));
            variants.entry(expanded.ok_or(limits::PATH)?).or_default().push(architecture);
        }
        // A file for one architecture need not exist for those on which the source is not built.
        let is_optional = is_optional || variants.len() > 1;
        for (arguments, architectures) in variants {
            let reach = Reach { architectures, ..reach };
            self.files_included += 1;
            limits::INCLUDES.check(self.files_included)?;
            let (names, may_be_absent) = includes::names(&arguments);
            for name in names {
                let found = includes::find(name, is_optional || may_be_absent, self.tree);
                for Included { path, text } in found {
                    self.files_included += 1;
                    limits::INCLUDES.check(self.files_included)?;
                    match text {
                        Ok(text) => self.read_included(at, path, &text, &reach)?,
                        Err(cause) => self.note_unread(at, &path, &cause),
                    }
                }
            }
        }
        Ok(())
    }

    fn read_included(&mut self, at: &str, path: String, text: &str, reach: &Reach) -> Result<()> {
        self.bytes_included += text.len();
        limits::PACKAGING.check(self.bytes_included)?;
        if self.open_files.len() > DEEPEST_INCLUDE {
            self.note_unread(at, &path, "includes are nested too deeply");
        } else if !self.open_files.contains(&path) {
            self.open_files.push(path.clone());
            self.read_file(&path, text, reach).map_err(|fault| fault.within(&path))?;
            self.open_files.pop();
        }
        Ok(())
    }

    fn note_unread(&mut self, at: &str, path: &str, cause: &str) {
        let note = format!("{at} includes {path}, which was not read: {cause}");
        if !self.rules.unread.contains(&note) {
            self.rules.unread.push(note);
        }
    }
}

fn is_continued(line: &str) -> bool {
    line.trim_end().ends_with('\\')
}

fn keyword(code: &str) -> (&str, &str) {
    let (word, rest) = code.split_at(code.find([' ', '\t', '(']).unwrap_or(code.len()));
    (word, rest.trim())
}

fn line(
    file: &str,
    number: usize,
    text: &str,
    assigns: Option<Assignment>,
    mut reach: Reach,
) -> Line {
    if let Some(only) = assigns.as_ref().and_then(Assignment::architecture) {
        reach.architectures.retain(|name| *name == only);
    }
    Line {
        file: file.to_owned(),
        number,
        text: text.to_owned(),
        assigns,
        architectures: reach.architectures.into_iter().map(str::to_owned).collect(),
        conditional: reach.conditional || CHOOSERS.iter().any(|start| text.contains(start)),
    }
}

fn split(reach: Reach, condition: &str) -> Branch {
    let Some((names, holds_for_them)) = architecture_test(condition) else {
        let undecided = Reach { conditional: true, ..reach };
        return Branch { taken: undecided.clone(), left: undecided };
    };
    let (taken, left) = reach
        .architectures
        .iter()
        .partition(|name| names.split(' ').any(|listed| listed == **name) == holds_for_them);
    Branch {
        taken: Reach { architectures: taken, ..reach },
        left: Reach { architectures: left, ..reach },
    }
}

/// For a test of the host architecture against literal names: the names, and its result for them.
fn architecture_test(condition: &str) -> Option<(String, bool)> {
    let (word, arguments) = keyword(condition);
    let equal = [("ifeq", true), ("ifneq", false)].iter().find(|(name, _)| *name == word)?.1;
    let arguments = arguments
        .strip_prefix('(')?
        .strip_suffix(')')?
        .replace("${DEB_HOST_ARCH}", "@")
        .replace(HOST_ARCHITECTURE, "@");
    let parts: Vec<&str> = arguments.split(',').map(str::trim).collect();
    let filtered = |first: &str, second: &str| match [
        first.strip_prefix("$(filter ")?.trim(),
        second.strip_suffix(')')?.trim(),
    ] {
        ["@", names] | [names, "@"] => Some(names.to_owned()),
        _ => None,
    };
    let (names, holds) = match parts[..] {
        ["@", name] | [name, "@"] => (name.to_owned(), equal),
        ["", first, second] | [first, second, ""] => (filtered(first, second)?, !equal),
        ["@", first, second] | [first, second, "@"] => (filtered(first, second)?, equal),
        _ => return None,
    };
    (!names.contains(['$', '%'])).then_some((names, holds))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<Line>> {
        super::read(text, &BTreeMap::new()).map(|rules| rules.lines)
    }

    #[test]
    fn architecture_tests_are_decided_and_others_are_not() {
        let lines = read(
            "ifneq (,$(filter $(DEB_HOST_ARCH), armel armhf))\nV = 1\nelse ifeq ($(DEB_HOST_ARCH),i386)\nV = 2\n\
             else\nifdef X\nV = 3\nendif\nendif\n# V = 4 \\\nV = 5\nV_s390x ?= 6\n",
        )
        .unwrap();
        let seen: Vec<_> = lines
            .iter()
            .map(|line| (line.number, line.architectures.len(), line.conditional))
            .collect();
        assert_eq!(
            seen,
            [
                (2, 2, false),
                (4, 1, false),
                (7, architecture::known().count() - 3, true),
                (12, 1, false)
            ]
        );
    }

    #[test]
    fn the_keywords_of_a_shell_are_not_those_of_make() {
        let shell =
            "a:\n\tif true; then \\\nelse \\\n\tfi\n\telse\ndefine B\nendif\nendef\nV = 1\n";
        let lines = read(&format!("\tifeq ($(DEB_HOST_ARCH),armhf)\n{shell}\tendif\n")).unwrap();
        assert_eq!(
            lines.iter().map(|line| line.architectures.concat()).collect::<Vec<_>>(),
            ["armhf"]
        );
    }

    #[test]
    fn a_stray_endif_is_named() {
        assert_eq!(read("a\nendif\n").unwrap_err().to_string(), "line 2: `endif` without `if`");
    }
}
