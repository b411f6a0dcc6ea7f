//! The rows of `try`, and what each runs in a column.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Subject;
use super::column::Column;
use super::kernel::KernelFile;
use crate::error::Error;
use crate::facts::Inventory;
use crate::input::archive::{Download, Resolver};
use crate::phrases::{listed, with_and};
use crate::policy::{Compiler, Policy};
use crate::run::{
    Arguments, Attempt, INPUTS, Runner, Runs, Script, Site, Task, Verdict, Work, Workshop,
};
use crate::stack::Stack;

pub struct Row<'p> {
    /// `None` for a command.
    pub compiler: Option<&'p Compiler>,
    pub gpu: Option<String>,
    /// The user has named its compiler, so each suite must have that.
    is_demanded: bool,
    /// Those of `--install`.
    packages: Vec<String>,
    words: Vec<String>,
    inputs: Option<PathBuf>,
}

/// A row, made ready for the packages of one column.
#[derive(Clone)]
pub struct Job {
    pub package: Download,
    pub arguments: Arguments,
    script: Script,
    listing: String,
    inputs: Option<PathBuf>,
}

impl Row<'_> {
    pub fn name(&self) -> &str {
        self.compiler.map_or("command", |it| &it.id)
    }
}

pub fn of<'p>(
    subject: &Subject,
    policy: &'p Policy,
    workshop: &Workshop,
) -> Result<(Vec<Row<'p>>, Option<KernelFile>), Error> {
    let (file, ids, gpus, options) = match subject {
        Subject::Kernel { file, compilers, gpus, options } => (file, compilers, gpus, options),
        Subject::Command { packages, words } => {
            let (packages, words) = (packages.clone(), words.clone());
            return Ok((
                vec![Row {
                    compiler: None,
                    gpu: None,
                    is_demanded: true,
                    packages,
                    words,
                    inputs: None,
                }],
                None,
            ));
        }
    };
    let kernel = KernelFile::read(file, workshop)?;
    let compilers = compilers(policy, ids, file, &kernel.language)?;
    if let Some(gpu) =
        gpus.iter().find(|gpu| compilers.iter().all(|it| !it.gpu_pattern.matches(gpu)))
    {
        let examples =
            compilers.iter().filter_map(|it| Some(format!("{} for {}", it.gpus.first()?, it.id)));
        let advice = Some(listed(examples))
            .filter(|it| !it.is_empty())
            .map_or("they build for the CPU".to_owned(), |it| format!("a name is like {it}"));
        return Err(Error::new(
            "--gpu",
            format!("none of the compilers knows a GPU `{gpu}`; {advice}"),
        ));
    }
    let words = Vec::from_iter(
        [format!("{INPUTS}/{}", kernel.name)].into_iter().chain(options.iter().cloned()),
    );
    let mut rows = Vec::new();
    for compiler in compilers {
        let mut own = Vec::from_iter(
            gpus.iter().filter(|it| compiler.gpu_pattern.matches(it)).cloned().map(Some),
        );
        if own.is_empty() && (gpus.is_empty() || !ids.is_empty()) {
            own = compiler.gpus.iter().cloned().map(Some).collect();
            own.resize(own.len().max(1), None);
        }
        let (is_demanded, inputs) = (!ids.is_empty(), Some(kernel.directory.path().to_owned()));
        rows.extend(own.into_iter().map(|gpu| Row {
            compiler: Some(compiler),
            gpu,
            is_demanded,
            packages: Vec::new(),
            words: words.clone(),
            inputs: inputs.clone(),
        }));
    }
    Ok((rows, Some(kernel)))
}

/// Those that are named, or else all that take the language.
fn compilers<'p>(
    policy: &'p Policy,
    ids: &[String],
    file: &Path,
    language: &str,
) -> Result<Vec<&'p Compiler>, Error> {
    let all = policy.compilers.iter();
    if let Some(id) = ids.iter().find(|id| all.clone().all(|it| it.id != **id)) {
        return Err(Error::new(
            "--compiler",
            format!("no compiler is called `{id}`; there are {}", listed(all.map(|it| &it.id))),
        ));
    }
    let chosen = all.filter(|it| ids.is_empty() || ids.contains(&it.id));
    let (fitting, others): (Vec<_>, Vec<_>) =
        chosen.partition(|it| it.languages.iter().any(|it| it == language));
    if fitting.is_empty() || !(ids.is_empty() || others.is_empty()) {
        let extensions = std::collections::BTreeSet::from_iter(
            others.iter().flat_map(|it| &it.languages).map(|it| format!(".{it}")),
        );
        let whom = if ids.is_empty() {
            "the compilers".to_owned()
        } else {
            with_and(others.iter().map(|it| &it.id))
        };
        return Err(Error::new(
            file.display(),
            format!("for {whom}, the file's name must end in one of {}", listed(extensions)),
        ));
    }
    Ok(fitting)
}

/// Row by row, one for each column. In place of a job stands why there is none.
pub fn jobs(
    rows: &[Row],
    columns: &[Column],
    policy: &Policy,
    runner: &Runner,
) -> Result<Vec<Result<Job, Attempt>>, Error> {
    for column in columns {
        let compilers = Vec::from_iter(rows.iter().filter_map(|it| it.compiler));
        if !compilers.is_empty() && compilers.iter().all(|it| package_of(it, column).is_none()) {
            let names =
                listed(std::collections::BTreeSet::from_iter(compilers.iter().map(|it| &it.id)));
            return Err(Error::new(
                format!("suite {}", column.suite),
                format!("it has none of the compilers on {}: {names}", column.archive.architecture),
            ));
        }
    }
    let (mut jobs, mut by_compiler) = (Vec::new(), BTreeMap::new());
    for row in rows {
        for (position, column) in columns.iter().enumerate() {
            let job = by_compiler
                .entry((row.name(), position))
                .or_insert_with(|| Job::new(row, column, policy, runner));
            jobs.push(job.clone().map(|job| Job {
                arguments: Arguments { gpu: row.gpu.clone(), ..job.arguments },
                ..job
            }));
        }
    }
    Ok(jobs)
}

/// Of several, the upload's or else the one with the highest number.
fn package_of<'c>(compiler: &Compiler, column: &'c Column) -> Option<&'c String> {
    let number = |name: &str| {
        name.rsplit(|it: char| !it.is_ascii_digit()).next().and_then(|it| it.parse::<u32>().ok())
    };
    let is_given = |name: &str| column.given.iter().any(|it| it.name == name);
    column
        .names
        .iter()
        .filter(|it| compiler.package.matches(it))
        .max_by_key(|it| (is_given(it), number(it), *it))
}

impl Job {
    fn new(row: &Row, column: &Column, policy: &Policy, runner: &Runner) -> Result<Self, Attempt> {
        let name = row.compiler.map_or(row.packages.first(), |it| package_of(it, column));
        let Some(name) = name else {
            let reason = format!("{} has no {}", column.suite, row.name());
            return Err(if row.is_demanded {
                Verdict::NotTried(reason)
            } else {
                Verdict::DoesNotApply(reason)
            }
            .into());
        };
        let plan = column.resolver.plan(std::slice::from_ref(name)).map_err(Attempt::not_tried)?;
        let package = plan.packages.get(name).cloned();
        let package = package.ok_or_else(|| {
            Attempt::not_tried(format!("{name} is no real package of {}", column.suite))
        })?;
        let (script, listing) = match row.compiler {
            None => (Script::of_command(name, &row.packages[1..]), String::new()),
            Some(compiler) => {
                let subjects = vec![runner.workshop.read(&package).map_err(Attempt::not_tried)?];
                let inventory = Inventory { subjects, ..Inventory::default() };
                let llvm =
                    Stack::new(&inventory, &policy.catalogue).subjects()[0].major_of_its_tools();
                let listing =
                    inventory.subjects[0].contents().paths().map(|it| format!("/{it}\n")).collect();
                (Script::of_compiler(compiler, name, llvm), listing)
            }
        };
        let arguments = Arguments { words: row.words.clone(), gpu: None };
        Ok(Job { package, arguments, script, listing, inputs: row.inputs.clone() })
    }

    /// All that it asks apt for.
    pub fn names(&self) -> Vec<String> {
        [&self.package.name].into_iter().chain(&self.script.needs).cloned().collect()
    }

    pub fn task<'a>(&'a self, resolver: &'a Resolver) -> Task<'a> {
        self.task_with_tools(resolver, None)
    }

    pub fn task_with_tools<'a>(
        &'a self,
        resolver: &'a Resolver,
        tools: Option<&'a Resolver>,
    ) -> Task<'a> {
        let runs = Runs {
            script: self.script.clone(),
            listing: self.listing.clone(),
            inputs: self.inputs.as_deref(),
            arguments: vec![self.arguments.clone()],
            narrows: false,
            tools,
        };
        Task {
            site: Site::Archive(resolver),
            packages: vec![self.package.name.clone()],
            family: &self.package.name,
            work: Work::Script(runs),
        }
    }
}
