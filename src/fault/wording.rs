//! What a reader is told of some faults. No code reads it.

use std::fmt::Display;

use serde::Serialize;

use super::{FailedRun, PackageRef};
use crate::facts::{DeviceCode, Place};
use crate::formats::Major;
use crate::phrases::Lists;
use crate::stack::Member;

#[derive(Clone, Default)]
pub struct Wording {
    pub message: String,
    /// What earlier releases said of the same faults. Stored overrides match these too.
    pub former_messages: Vec<String>,
    /// In place of the rule's, where the cause is known.
    pub fix: Option<String>,
    /// What breaks, if that can be said more exactly than the rule does.
    pub breaks: Option<String>,
    pub evidence: Vec<String>,
    /// Those that the message and the evidence abridge.
    pub lists: Lists,
    /// The lines that ask for the rebuilds which the fix needs.
    pub nmu: Vec<String>,
    /// It is true and does no harm, so only --verbose and JSON have it.
    pub needs_no_fix: bool,
    pub basis: Basis,
    pub location: Option<Location>,
    pub sample: Sample,
    /// The probe that showed it.
    pub run: Option<FailedRun>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The files state it.
    #[default]
    Recorded,
    /// It is concluded from traces.
    Inferred,
    /// A probe failed.
    Run,
}

/// A line of a file in the packaging.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub path: String,
    pub line: usize,
}

/// What a rule's confirming commands are run on.
#[derive(Clone, Default)]
pub struct Sample {
    /// `{deb}` is its file, and `{package}` its name.
    pub package: Option<PackageRef>,
    /// `{file}` is its path, inside that package if there is one. `{module}` is a command that
    /// prints it. By default it is the place of the first fault.
    pub place: Option<Place>,
    /// `{llvm}`
    pub llvm: Option<Major>,
    /// `{line}`
    pub line: Option<usize>,
    /// `{text}`, such as the name of a library.
    pub text: Option<String>,
    /// In place of the rule's commands.
    pub commands: Option<String>,

    /// The other side of the claim: `{other_deb}`, `{other_file}` and `{other_module}`.
    pub other: Option<(PackageRef, Option<Place>)>,
}

impl Wording {
    pub fn new(message: impl Display) -> Self {
        Wording { message: message.to_string(), ..Wording::default() }
    }

    pub fn formerly(mut self, message: impl Display) -> Self {
        self.former_messages.push(message.to_string());
        self
    }

    pub fn breaks(self, what: impl Display) -> Self {
        Wording { breaks: Some(what.to_string()), ..self }
    }

    pub fn fix(self, fix: impl Into<Option<String>>) -> Self {
        Wording { fix: fix.into(), ..self }
    }

    pub fn lists(self, lists: Lists) -> Self {
        Wording { lists, ..self }
    }

    pub fn inferred(self) -> Self {
        Wording { basis: Basis::Inferred, ..self }
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        self.evidence.extend(lines.into_iter().map(|line| line.to_string()));
        self
    }

    pub fn at(mut self, path: &str, line: usize) -> Self {
        self.sample.line = Some(line);
        Wording { location: Some(Location { path: path.to_owned(), line }), ..self }
    }

    pub fn confirmed_by(mut self, commands: &str) -> Self {
        self.sample.commands = Some(commands.to_owned());
        self
    }

    pub fn text(mut self, text: impl Display) -> Self {
        self.sample.text = Some(text.to_string());
        self
    }

    pub fn in_package(mut self, member: &Member) -> Self {
        self.sample.package = Some(member.into());
        self.sample.llvm = member.known_major();
        self
    }

    pub fn in_place(mut self, place: Option<Place>) -> Self {
        self.sample.place = place;
        self
    }

    /// The commands take the tools of the LLVM that wrote it.
    pub fn with_tools_for(mut self, code: &DeviceCode) -> Self {
        self.sample.llvm = code.written_by();
        self
    }

    pub fn against(mut self, other: &Member, place: Option<Place>) -> Self {
        self.sample.other = Some((other.into(), place));
        self
    }
}
