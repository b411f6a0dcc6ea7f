//! What is to be tried, the roots that it needs, and what comes of it.

use std::collections::BTreeMap;
use std::path::Path;

use super::dpkg::Trouble;
use super::narrowing::narrow;
use super::script::{Arguments, Build, Files, Place, Script};
use super::verdict::{Attempt, Verdict};
use super::workshop::Workshop;
use crate::input::archive::{Plan, Resolver};

/// Where the packages of a task come from.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    /// A root is made with them.
    Archive(&'a Resolver),
    /// They are installed under this directory already, for this architecture.
    Installed(&'a Path, &'a str),
}

pub struct Task<'a> {
    pub site: Site<'a>,
    /// The names of the packages to install. The first is the one that is tried.
    pub packages: Vec<String>,
    /// Tasks of one family are likely to need the same packages, and share their roots.
    pub family: &'a str,
    pub work: Work<'a>,
}

pub enum Work<'a> {
    Install,
    /// From the root of these packages in another archive. `shared` are dependencies that both
    /// versions are likely to have, so that those are installed only once.
    Upgrade {
        from: &'a Resolver,
        old: Vec<String>,
        shared: Vec<String>,
    },
    Remove,
    Script(Runs<'a>),
}

pub struct Runs<'a> {
    pub script: Script,
    /// The paths of the package, as `dpkg -L` prints them.
    pub listing: String,
    pub inputs: Option<&'a Path>,
    /// The script runs once with each.
    pub arguments: Vec<Arguments>,
    /// Whether the words are builtins, and a failure is to be narrowed down to some of them.
    pub narrows: bool,
    /// Where the tools for its build come from, if not from the task's site.
    pub tools: Option<&'a Resolver>,
}

/// One run of a script, or one step of dpkg.
#[derive(Clone)]
pub struct Trial {
    /// Those of its task, or the part of them to which a failure was narrowed down.
    pub arguments: Arguments,
    pub attempt: Attempt,
    /// The package whose installation, upgrade or removal has failed.
    pub culprit: Option<String>,
}

impl From<Attempt> for Trial {
    fn from(attempt: Attempt) -> Self {
        Trial { arguments: Arguments::default(), attempt, culprit: None }
    }
}

impl From<Result<(), Trouble>> for Trial {
    fn from(step: Result<(), Trouble>) -> Self {
        match step {
            Ok(()) => Attempt::from(Verdict::Passed).into(),
            Err(Trouble { attempt, package }) => Trial { culprit: package, ..attempt.into() },
        }
    }
}

/// What tells the prepared sources of one script from another's.
pub type Recipe<'t> = (usize, &'t Option<Build>, &'t BTreeMap<String, String>);

impl Runs<'_> {
    pub fn recipe(&self, site: Site) -> Recipe<'_> {
        let site = match site {
            Site::Archive(resolver) => std::ptr::from_ref(resolver).addr(),
            Site::Installed(..) => 0,
        };
        (site, &self.script.build, &self.script.files)
    }

    /// One, unless a failure is narrowed down.
    pub fn trials(
        &self,
        place: Place,
        files: &Files,
        arguments: &Arguments,
        workshop: &Workshop,
    ) -> Vec<Trial> {
        let with = |words: &[String]| Arguments { words: words.to_vec(), ..arguments.clone() };
        let run = |words: &[String]| self.script.run(place, files, &with(words), workshop);
        let (words, first) = (arguments.words.clone(), run(&arguments.words));
        let attempts = match self.narrows && first.verdict.is_failure() {
            true => narrow(words, first, workshop.reader.jobs, run),
            false => vec![(words, first)],
        };
        let trial = |(words, attempt): (Vec<_>, Attempt)| Trial {
            arguments: with(&words),
            ..attempt.into()
        };
        attempts.into_iter().map(trial).collect()
    }
}

impl Work<'_> {
    /// Installations come first, since several can be made at once. A package is removed last, so that
    /// its root need not be copied for that.
    pub fn turn(&self) -> u8 {
        match self {
            Work::Install | Work::Upgrade { .. } => 0,
            Work::Script(_) => 1,
            Work::Remove => 2,
        }
    }
}

/// Packages to be planned for one root.
pub struct Request<'t> {
    pub resolver: &'t Resolver,
    pub family: &'t str,
    pub names: Vec<String>,
}

impl Request<'_> {
    pub fn plan(&self) -> Result<Plan, String> {
        self.resolver.plan(&self.names)
    }
}

impl PartialEq for Request<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.resolver, other.resolver)
            && (self.family, &self.names) == (other.family, &other.names)
    }
}

impl Task<'_> {
    pub fn runs(&self) -> Option<&Runs<'_>> {
        if let Work::Script(runs) = &self.work { Some(runs) } else { None }
    }

    /// The first is for its own root.
    pub fn requests(&self) -> Vec<Request<'_>> {
        let Site::Archive(own) = self.site else { return Vec::new() };
        let request = |resolver, names| Request { resolver, family: self.family, names };
        match &self.work {
            Work::Install | Work::Remove => vec![request(own, self.packages.clone())],
            Work::Upgrade { from, old, shared } => {
                vec![request(from, old.clone()), request(own, shared.clone())]
            }
            Work::Script(runs) => {
                vec![request(own, [&self.packages[..], &runs.script.needs].concat())]
            }
        }
    }

    /// The Essential packages for each of its requests, and the tools for its build.
    pub fn kept_roots(&self) -> Vec<Request<'_>> {
        let essential = self.requests().into_iter().map(|it| Request { names: Vec::new(), ..it });
        essential.chain(self.tools()).collect()
    }

    /// The root of its script's build. An installed system has none.
    pub fn tools(&self) -> Option<Request<'_>> {
        let (Site::Archive(own), Work::Script(runs)) = (self.site, &self.work) else { return None };
        let names = runs.script.build.as_ref()?.needs.clone();
        Some(Request { resolver: runs.tools.unwrap_or(own), family: self.family, names })
    }
}
