//! Source trees, builds and build logs, as they are saved.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::package::{relation, relations, texts};
use crate::facts;
use crate::formats::logs::{build_log, command_line};
use crate::formats::packaging::{makefile, upload};

#[derive(Serialize, Deserialize)]
pub struct Tree {
    name: String,
    version: String,
    #[serde(default)]
    section: String,
    architectures: Vec<String>,
    build_depends: Vec<(usize, String)>,
    #[serde(default)]
    independent_lines: Vec<usize>,
    rules: Vec<Line>,
    unread_makefiles: Option<Vec<String>>,
    /// Each name with its architectures.
    #[serde(default)]
    binaries: Vec<(String, Vec<String>)>,
    distribution: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    /// debian/rules, if there is none.
    file: Option<String>,
    number: usize,
    text: String,
    assigns: Option<Assignment>,
    architectures: Vec<String>,
    conditional: bool,
}

#[derive(Serialize, Deserialize)]
struct Assignment {
    variable: String,
    line: usize,
    is_default: bool,
}

impl From<&facts::SourceTree> for Tree {
    fn from(tree: &facts::SourceTree) -> Self {
        let tree = tree.clone();
        let assignment = |makefile::Assignment { variable, line, is_default }| Assignment {
            variable,
            line,
            is_default,
        };
        let line =
            |makefile::Line { file, number, text, assigns, architectures, conditional }| Line {
                file: Some(file),
                number,
                text,
                assigns: assigns.map(assignment),
                architectures,
                conditional,
            };
        Tree {
            name: tree.name,
            version: tree.version,
            section: tree.section,
            architectures: tree.architectures,
            build_depends: tree
                .build_depends
                .iter()
                .map(|(line, it)| (*line, it.to_string()))
                .collect(),
            independent_lines: tree.independent_lines,
            unread_makefiles: Some(tree.unread_makefiles),
            rules: tree.rules.into_iter().map(line).collect(),
            binaries: tree.binaries.into_iter().map(|it| (it.name, it.architectures)).collect(),
            distribution: tree.distribution,
        }
    }
}

impl TryFrom<Tree> for facts::SourceTree {
    type Error = String;

    fn try_from(tree: Tree) -> Result<Self, String> {
        let assignment = |Assignment { variable, line, is_default }| makefile::Assignment {
            variable,
            line,
            is_default,
        };
        let line =
            |Line { file, number, text, assigns, architectures, conditional }| makefile::Line {
                file: file.unwrap_or_else(|| makefile::RULES.to_owned()),
                number,
                text,
                assigns: assigns.map(assignment),
                architectures,
                conditional,
            };
        let build_depends =
            tree.build_depends.iter().map(|(line, text)| Ok((*line, relation(text)?)));
        let binary = |(name, architectures)| facts::BinaryStanza { name, architectures };
        Ok(facts::SourceTree {
            name: tree.name,
            version: tree.version,
            section: tree.section,
            architectures: tree.architectures,
            build_depends: build_depends.collect::<Result<_, String>>()?,
            independent_lines: tree.independent_lines,
            unread_makefiles: super::upgrade::unread_makefiles(tree.unread_makefiles),
            rules: tree.rules.into_iter().map(line).collect(),
            binaries: tree.binaries.into_iter().map(binary).collect(),
            distribution: tree.distribution,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Buildinfo {
    source: String,
    version: String,
    architecture: String,
    installed: Vec<String>,
}

impl From<&upload::Buildinfo> for Buildinfo {
    fn from(build: &upload::Buildinfo) -> Self {
        let upload::Buildinfo { source, version, architecture, installed } = build.clone();
        Buildinfo { source, version, architecture, installed: texts(&installed) }
    }
}

impl TryFrom<Buildinfo> for upload::Buildinfo {
    type Error = String;

    fn try_from(
        Buildinfo { source, version, architecture, installed }: Buildinfo,
    ) -> Result<Self, String> {
        Ok(upload::Buildinfo { source, version, architecture, installed: relations(&installed)? })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Log {
    file_name: String,
    source: String,
    version: String,
    architecture: String,
    content: LogContent,
}

#[derive(Serialize, Deserialize)]
struct LogContent {
    compile_lines: usize,
    announced_steps: usize,
    announced_modules: usize,
    hidden_step: Option<usize>,
    response_file: Option<usize>,
    targeted: Vec<Compilations>,
}

#[derive(Serialize, Deserialize)]
struct Compilations {
    target: Option<String>,
    offload: BTreeSet<String>,
    options: Vec<String>,
    #[serde(default)]
    options_by_gpu: BTreeMap<String, Vec<String>>,
    has_response_file: bool,
    first_line: usize,
    count: usize,
}

impl From<&facts::Log> for Log {
    fn from(log: &facts::Log) -> Self {
        let facts::Log { file_name, source, version, architecture, content } = log.clone();
        let compilations =
            |build_log::Compilations { invocation, first_line, count }| Compilations {
                target: invocation.target,
                offload: invocation.offload,
                options: invocation.options,
                options_by_gpu: invocation.options_by_gpu,
                has_response_file: invocation.has_response_file,
                first_line,
                count,
            };
        let content = LogContent {
            compile_lines: content.compile_lines,
            announced_steps: content.announced_steps,
            announced_modules: content.announced_modules,
            hidden_step: content.hidden_step,
            response_file: content.response_file,
            targeted: content.targeted.into_iter().map(compilations).collect(),
        };
        Log { file_name, source, version, architecture, content }
    }
}

impl From<Log> for facts::Log {
    fn from(Log { file_name, source, version, architecture, content }: Log) -> Self {
        let compilations = |saved: Compilations| build_log::Compilations {
            invocation: command_line::Invocation {
                target: saved.target,
                offload: saved.offload,
                options: saved.options,
                options_by_gpu: saved.options_by_gpu,
                has_response_file: saved.has_response_file,
            },
            first_line: saved.first_line,
            // Counts are added up, and a file may hold any number.
            count: saved.count.min(u32::MAX as usize),
        };
        let content = build_log::BuildLog {
            compile_lines: content.compile_lines,
            announced_steps: content.announced_steps,
            announced_modules: content.announced_modules,
            hidden_step: content.hidden_step,
            response_file: content.response_file,
            targeted: content.targeted.into_iter().map(compilations).collect(),
        };
        facts::Log { file_name, source, version, architecture, content }
    }
}
