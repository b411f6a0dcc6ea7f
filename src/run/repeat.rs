//! Writes the script with which a person repeats a task.

use std::collections::BTreeMap;

use super::script::{Arguments, INPUTS, Script};
use super::task::{Site, Task, Work};
use crate::fault::Reproducer;
use crate::formats::quoting::quoted;
use crate::input::archive::{Origin, Resolver};
use crate::phrases::joined;

const INSTALL: &str = "apt-get install -y --no-install-recommends";

/// One trial of a task.
pub struct Repeat<'a> {
    pub task: &'a Task<'a>,
    pub arguments: &'a Arguments,
    /// The system to run it on, such as `sid (amd64)`.
    pub system: String,
    /// In place of the script and its arguments.
    pub command: Option<&'a str>,
    /// The files below [`INPUTS`] that it reads, each with its path there.
    pub inputs: Vec<(String, Vec<u8>)>,
    /// A package of the archive whose files it reads there, in a directory of that name.
    pub unpacked: Option<&'a str>,
}

impl Repeat<'_> {
    pub fn reproducer(self, name: &str) -> Reproducer {
        let name = name.replace(|it: char| !it.is_ascii_alphanumeric() && !"+-.".contains(it), "_");
        let mut own = Reproducer { name, ..Reproducer::default() };
        let mut lines = Vec::new();
        match &self.task.work {
            Work::Install => lines.push(self.install(&self.task.packages, &mut own)),
            Work::Upgrade { from, old, .. } => {
                lines.push(install(from, old, "old-", &mut own));
                lines.push(self.install(&self.task.packages, &mut own).replacen(
                    " -y",
                    " -y --reinstall --allow-downgrades",
                    1,
                ));
            }
            Work::Remove => {
                lines.push(self.install(&self.task.packages, &mut own));
                lines.push(format!("dpkg --purge {}", quoted(&self.task.packages[0])));
            }
            Work::Script(runs) => lines = self.script_lines(&runs.script, &mut own),
        }
        own.sources.extend(
            self.inputs.iter().map(|(path, content)| (format!("input/{path}"), content.clone())),
        );

        own.script = vec![
            "#!/bin/sh".to_owned(),
            format!("# Run it as root, in a throwaway {}.", self.system),
            "set -e".to_owned(),
        ];
        let has_files = !own.sources.is_empty() || !own.packages.is_empty();
        own.script.extend(has_files.then(|| r#"here=$(realpath "$(dirname "$0")")"#.to_owned()));
        own.script.push(r#"cd "$(mktemp -d)""#.to_owned());
        own.script.extend(has_files.then(|| r#"cp -R "$here"/. ."#.to_owned()));
        own.script.extend(lines);
        own
    }

    fn install(&self, names: &[String], own: &mut Reproducer) -> String {
        match self.task.site {
            Site::Archive(resolver) => install(resolver, names, "", own),
            Site::Installed(..) => format!("{INSTALL} {}", words(names)),
        }
    }

    fn script_lines(&self, script: &Script, own: &mut Reproducer) -> Vec<String> {
        let mut lines = Vec::new();
        // The build's tools are removed again, since they could hide a missing dependency.
        if let Some(build) = script.build.as_ref() {
            lines.push(format!("{INSTALL} {}", words(&build.needs)));
            lines.extend(build.commands.lines().map(str::to_owned));
            lines.push(format!("apt-get purge -y --autoremove {}", words(&build.needs)));
        }
        lines.push(self.install(&[&self.task.packages[..], &script.needs].concat(), own));

        if let Some(name) = self.unpacked.map(quoted) {
            lines.push(format!("apt-get download {name}"));
            lines.push(format!("mkdir input && dpkg-deb -x {name}_*.deb input/{name}"));
        }

        let text = self.command.unwrap_or(&script.text).trim();
        let variables = script
            .variables
            .iter()
            .cloned()
            .chain(self.arguments.gpu.clone().map(|it| ("GPU", it)));
        let variables = Vec::from_iter(variables);
        let named = joined(
            lines
                .iter()
                .map(String::as_str)
                .chain([text])
                .chain(variables.iter().map(|(_, it)| it.as_str())),
            "\n",
        );
        let named = joined([&named].into_iter().chain(script.files.keys()), "\n");
        let sources = sources_named_in(&named, script.sources());
        let all_text = joined(sources.values().copied().chain([text]), "\n");
        if has_word(&all_text, "files") {
            lines.push(format!("dpkg -L {} >files", quoted(&script.package)));
        }
        let used = variables.iter().filter(|(name, _)| has_word(&all_text, name));
        let used = joined(used.map(|(name, value)| format!("{name}={}", quoted(value))), " ");
        lines.extend((!used.is_empty()).then(|| format!("export {used}")));
        own.sources.extend(sources.into_iter().map(|(name, text)| (name.to_owned(), text.into())));

        let arguments = joined(
            self.arguments.words.iter().map(|it| quoted(&it.replacen(INPUTS, "input", 1))),
            " ",
        );
        match text.strip_suffix("\"$@\"").filter(|it| !it.contains(['\n', ';', '&', '|'])) {
            Some(command) => lines.push(format!("{command}{arguments}").trim_end().to_owned()),
            None => {
                // The script was written to go on after a command fails.
                lines
                    .push(format!("set +e -- {arguments}").trim_end_matches([' ', '-']).to_owned());
                lines.extend(text.lines().map(str::to_owned));
            }
        }
        lines
    }
}

fn words(names: &[String]) -> String {
    joined(names.iter().map(|it| quoted(it)), " ")
}

/// The command that installs the very versions of `names`, and of whatever else apt would not choose by
/// itself. The files among those are added to `own`, with `prefix` before their names.
fn install(resolver: &Resolver, names: &[String], prefix: &str, own: &mut Reproducer) -> String {
    let Ok(plan) = resolver.plan(names) else { return format!("{INSTALL} {}", words(names)) };
    let mut wanted =
        Vec::from_iter(names.iter().filter(|it| !plan.packages.contains_key(*it)).cloned());
    for package in plan.packages.values() {
        match &package.origin {
            Origin::Given(file) => {
                let name = format!("{}{}.deb", prefix, package.name);
                wanted.push(format!("./{name}"));
                own.packages.push((name, file.clone()));
            }
            _ if package.name == names[0] || resolver.has_chosen(&package.name) => {
                wanted.push(format!("{}={}", package.name, package.version));
            }
            _ => wanted.extend(names.contains(&package.name).then(|| package.name.clone())),
        }
    }
    format!("{INSTALL} {}", words(&wanted))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|it: char| !it.is_ascii_alphanumeric() && !"_-.".contains(it))
        .any(|it| it.trim_end_matches('.') == word)
}

/// Those of `all` that `text` names, that those name, and so on. Comments name none.
fn sources_named_in<'s>(
    text: &str,
    mut all: BTreeMap<&'s str, &'s str>,
) -> BTreeMap<&'s str, &'s str> {
    let code_of = |text: &str| {
        joined(
            text.lines()
                .filter(|it| !["# ", "//"].iter().any(|lead| it.trim_start().starts_with(lead))),
            "\n",
        )
    };
    let (mut named, mut ahead) = (BTreeMap::new(), vec![code_of(text)]);
    while let Some(code) = ahead.pop() {
        all.retain(|&name, &mut source| {
            let is_named = has_word(&code, name);
            if is_named {
                named.insert(name, source);
                ahead.push(code_of(source));
            }
            !is_named
        });
    }
    named
}
