//! A script with its sources, and how it is built and run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::dpkg::OwnRoot;
use super::home_cache::{self, HomeCache};
use super::sandbox::{self, Call, Sandbox, View};
use super::verdict::Attempt;
use super::watch::Ended;
use super::workshop::{Part, Workshop, no_room};
use crate::formats::Major;
use crate::policy::pattern::with_major;
use crate::policy::{Compiler, PROBE_FILES, Probe};

/// Where a script finds the kernels that it is to build.
pub const INPUTS: &str = "/tmp/input";
/// The working directory is in the sandbox's /tmp, whose size is limited.
const IN_A_COPY: &str =
    "mkdir /tmp/probe && cp -R /tmp/sources/. /tmp/package/. /tmp/probe && cd /tmp/probe || exit\n";

/// What is run for one package, be it a probe, a compiler or a command.
#[derive(Clone, Default)]
pub struct Script {
    pub package: String,
    pub text: String,
    /// Installed beside the package.
    pub needs: Vec<String>,
    pub build: Option<Build>,
    /// Beside the files that every script has.
    pub files: BTreeMap<String, String>,
    pub variables: Vec<(&'static str, String)>,
}

/// Commands that run first, in a root with only what they need.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    pub commands: String,
    pub needs: Vec<String>,
}

/// What differs between the runs of one script.
#[derive(Clone, Default)]
pub struct Arguments {
    pub words: Vec<String>,
    pub gpu: Option<String>,
}

/// Where a script runs.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// The user's own system, with no sandbox.
    Host,
    Root(&'a Sandbox, &'a Path),
}

impl<'a> From<&'a OwnRoot> for Place<'a> {
    fn from(root: &'a OwnRoot) -> Self {
        Place::Root(&root.sandbox, root.part.path())
    }
}

/// The directories that a script starts with.
pub struct Files<'a> {
    /// The result of [`Script::prepare`].
    pub sources: &'a Path,
    /// The paths of its package, as `dpkg -L` prints them.
    pub listing: &'a str,
    /// To be seen as [`INPUTS`].
    pub inputs: Option<&'a Path>,
    pub cache: &'a HomeCache,
}

impl Script {
    pub fn of_compiler(compiler: &Compiler, package: &str, llvm: Option<Major>) -> Self {
        let mut script = Script::of_package(package, llvm, format!("{} \"$@\"", compiler.script));
        script.add_tools(&compiler.needs, compiler.build.as_ref(), &compiler.build_needs, llvm);
        script
    }

    /// Its arguments are the command.
    pub fn of_command(package: &str, others: &[String]) -> Self {
        Script { needs: others.to_vec(), ..Script::of_package(package, None, "\"$@\"".to_owned()) }
    }

    pub fn of_probe(
        probe: &Probe,
        compiler: Option<&Compiler>,
        package: &str,
        llvm: Option<Major>,
    ) -> Self {
        let mut script = Script::of_package(package, llvm, probe.script.clone());
        script.files = probe.files.clone();
        if let Some(compiler) = compiler {
            script.add_tools(&compiler.needs, compiler.build.as_ref(), &compiler.build_needs, llvm);
            script.variables.push(("COMPILE", compiler.script.clone()));
        }
        script.add_tools(&probe.needs, probe.build.as_ref(), &probe.build_needs, llvm);
        script
    }

    fn of_package(package: &str, llvm: Option<Major>, text: String) -> Self {
        let variables = vec![
            ("PACKAGE", package.to_owned()),
            ("LLVM", llvm.map(|it| it.to_string()).unwrap_or_default()),
        ];
        Script { package: package.to_owned(), text, variables, ..Script::default() }
    }

    fn add_tools(
        &mut self,
        needs: &[String],
        build: Option<&String>,
        build_needs: &[String],
        llvm: Option<Major>,
    ) {
        self.needs.extend(needs.iter().map(|it| with_major(it, llvm)));
        if let Some(commands) = build {
            let own =
                self.build.get_or_insert(Build { commands: String::new(), needs: Vec::new() });
            own.commands = [own.commands.as_str(), commands].join("\n").trim().to_owned();
            own.needs.extend_from_slice(build_needs);
        }
    }

    /// Each file of its directory, by name.
    pub fn sources(&self) -> BTreeMap<&str, &str> {
        let own = self.files.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        PROBE_FILES.iter().copied().chain(own).collect()
    }

    pub fn write_sources(&self, workshop: &Workshop) -> Result<Part, String> {
        let part = workshop.part()?;
        self.sources()
            .into_iter()
            .try_for_each(|(name, text)| fs::write(part.path().join(name), text))
            .map_err(no_room)?;
        Ok(part)
    }

    /// A directory with its sources and what its build makes of them. `place` has the build's tools.
    pub fn prepare(&self, place: Place, workshop: &Workshop) -> Result<Part, String> {
        let part = self.write_sources(workshop)?;
        let Some(build) = &self.build else { return Ok(part) };
        let mut call =
            Call { script: &build.commands, variables: self.variables.clone(), ..Call::default() };
        let ended = match place {
            Place::Host => sandbox::run_unconfined(part.path(), &call)?,
            Place::Root(sandbox, root) => {
                let script = format!("cd /tmp/probe || exit\n{}", build.commands);
                (call.script, call.writable) = (&script, Some((part.path(), "/tmp/probe")));
                sandbox.run(View::ReadOnly(root), &call)?
            }
        };
        if ended.is_success() {
            Ok(part)
        } else {
            Err(format!("the probe does not build: {}", ended.reason()))
        }
    }

    pub fn run(
        &self,
        place: Place,
        files: &Files,
        arguments: &Arguments,
        workshop: &Workshop,
    ) -> Attempt {
        Attempt::of(self.start(place, files, arguments, workshop))
    }

    fn start(
        &self,
        place: Place,
        files: &Files,
        arguments: &Arguments,
        workshop: &Workshop,
    ) -> Result<Ended, String> {
        let own = workshop.part()?;
        fs::write(own.path().join("files"), files.listing).map_err(no_room)?;
        let mut call = Call {
            script: &self.text,
            arguments: arguments.words.clone(),
            variables: self.variables.clone(),
            ..Call::default()
        };
        call.variables.extend(arguments.gpu.clone().map(|it| ("GPU", it)));
        let Place::Root(sandbox, root) = place else {
            let mut entries = fs::read_dir(files.sources)
                .map_err(no_room)?
                .flatten()
                .filter(|it| it.path().is_file());
            entries
                .try_for_each(|it| fs::copy(it.path(), own.path().join(it.file_name())).map(drop))
                .map_err(no_room)?;
            return sandbox::run_unconfined(own.path(), &call);
        };
        call.variables.extend(sandbox.is_emulated.then(|| ("EMULATED", "1".to_owned())));

        call.readable = vec![(files.sources, "/tmp/sources"), (own.path(), "/tmp/package")];
        call.readable.extend(files.inputs.map(|it| (it, INPUTS)));
        call.variables.push(("XDG_CACHE_HOME", home_cache::PLACE.to_owned()));
        let (left, mut script) = (workshop.part()?, format!("{IN_A_COPY}{}", self.text));
        if let Some(cache) = files.cache.get() {
            call.readable.push((cache, "/tmp/cache"));
            script.insert_str(0, "cp -R /tmp/cache \"$XDG_CACHE_HOME\"\n");
        } else {
            call.writable = Some((left.path(), home_cache::PLACE));
        }
        let ended = sandbox.run(View::ReadOnly(root), &Call { script: &script, ..call });
        files.cache.offer(left);
        ended
    }
}
