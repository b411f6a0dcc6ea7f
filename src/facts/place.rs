//! Where something is in a package.

use std::fmt;

use crate::formats::containers::compression::Compression;

/// A file's path, and the steps that lead from that file to a part of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: String,
    pub steps: Vec<Step>,
}

/// Each offset counts from the start of what the steps before it lead to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Decompress(Compression),
    TarMember(String),
    ZipMember(String),
    ArMember {
        name: String,
        offset: u64,
        size: u64,
    },
    /// An image in an offload bundle or offload binary.
    Image {
        id: String,
        offset: u64,
        size: u64,
    },
    /// Bytes that a search found.
    Embedded {
        offset: u64,
        size: Option<u64>,
    },
    /// One of several bitcode files that were written one after the other.
    Joined {
        offset: u64,
        size: u64,
    },
    /// One of several modules that share a string table.
    Module(usize),
    /// A constant in a module, by the name of its variable.
    Constant {
        name: String,
        size: u64,
    },
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

impl Place {
    pub fn of(path: impl Into<String>) -> Self {
        Place { path: path.into(), steps: Vec::new() }
    }

    pub fn then(&self, steps: impl IntoIterator<Item = Step>) -> Self {
        Place { path: self.path.clone(), steps: self.steps.iter().cloned().chain(steps).collect() }
    }

    /// About how many bytes it takes in memory.
    pub fn size(&self) -> usize {
        let name = |step: &Step| match step {
            Step::TarMember(name)
            | Step::ZipMember(name)
            | Step::ArMember { name, .. }
            | Step::Image { id: name, .. }
            | Step::Constant { name, .. } => name.len(),
            _ => 0,
        };
        self.path.len()
            + self.steps.iter().map(|step| size_of::<Step>() + name(step)).sum::<usize>()
    }

    /// Whether LLVM could load it by the file's name.
    pub fn is_stand_alone(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Joined { .. } | Step::Module(_)))
    }

    /// The offset and size in the file, for a part that is stored there as it is.
    pub fn span(&self) -> Option<(u64, Option<u64>)> {
        let mut spans =
            self.steps.iter().filter(|step| !matches!(step, Step::Module(_))).map(Step::span);
        let first = spans.next()??;
        spans.try_fold(first, |(outer, _), span| {
            span.map(|(at, size)| (outer.saturating_add(at), size))
        })
    }

    /// The names of the archive members and images that lead to it.
    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::TarMember(name)
            | Step::ZipMember(name)
            | Step::ArMember { name, .. }
            | Step::Image { id: name, .. } => Some(name.as_str()),
            _ => None,
        })
    }

    /// The id of the innermost image that it lies in.
    pub fn image(&self) -> Option<&str> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::Image { id, .. } => Some(id.as_str()),
            _ => None,
        })
    }
}

impl Step {
    pub fn span(&self) -> Option<(u64, Option<u64>)> {
        match *self {
            Step::Embedded { offset, size } => Some((offset, size)),
            Step::ArMember { offset, size, .. }
            | Step::Image { offset, size, .. }
            | Step::Joined { offset, size } => Some((offset, Some(size))),
            _ => None,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.path)?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Decompress(compression) => write!(f, " > {}", compression.name()),
            Step::TarMember(name)
            | Step::ZipMember(name)
            | Step::ArMember { name, .. }
            | Step::Image { id: name, .. } => write!(f, " > {name}"),
            Step::Embedded { offset, .. } | Step::Joined { offset, .. } => {
                write!(f, " > byte {offset}")
            }
            Step::Module(index) => write!(f, " > module {index}"),
            Step::Constant { name, .. } => write!(f, " > constant {name}"),
        })
    }
}
