//! The digest of a package that reports show: its LLVM, its targets and its flags.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::{Member, ModuleFormat, Origin, Pin, Stack, StoredModule, flags, probes};
use crate::formats::Major;
use crate::formats::relations::Alternative;
use crate::policy::{Catalogue, Kind};
use crate::words::joined;

#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    pub name: String,
    pub version: String,
    pub architecture: String,
    /// The major that it links; else its pin; else its bitcode's producer.
    pub llvm: Option<Major>,
    pub source: String,
    pub source_version: String,
    pub component: Option<String>,
    pub kind: Option<Kind>,
    pub pins: Vec<Pin>,
    /// The LLVM packages that a .buildinfo shows for its build.
    pub built_with: Vec<String>,
    pub targets: Vec<ModuleGroup>,
    pub host: HostCode,
    /// Files that could not be read in full, each with the cause.
    pub unread: Vec<String>,
}

/// Modules that were built alike.
#[derive(Clone, Debug, Serialize)]
pub struct ModuleGroup {
    #[serde(flatten)]
    pub build: Build,
    pub triples: BTreeSet<String>,
    pub cpus: BTreeSet<String>,
    pub modules: usize,
    pub files: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Build {
    pub format: ModuleFormat,
    pub device: bool,
    pub embedded: bool,
    pub producer: Option<String>,
    pub spirv_version: Option<String>,
    pub inferred_flags: BTreeSet<String>,
    pub recorded_flags: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct HostCode {
    pub elf_files: usize,
    pub hardening: BTreeSet<String>,
    pub recorded_flags: Vec<String>,
    pub configurations: BTreeSet<String>,
}

impl Profile {
    pub fn of_each<'a>(
        members: impl IntoIterator<Item = &'a Member<'a>>,
        stack: &Stack,
    ) -> Vec<Profile> {
        // A debug package's file has the build id of the stripped file that it belongs to.
        let mut recorded: HashMap<&str, BTreeSet<&String>> = HashMap::new();
        for binary in stack.members.iter().flat_map(|member| &member.package.contents().binaries) {
            if let Some(id) = &binary.elf.build_id {
                recorded.entry(id).or_default().extend(&binary.elf.command_lines);
            }
        }
        members.into_iter().map(|member| Profile::of(member, stack, &recorded)).collect()
    }

    fn of(member: &Member, stack: &Stack, recorded: &HashMap<&str, BTreeSet<&String>>) -> Profile {
        let (package, contents) = (member.package, member.package.contents());
        let binaries = || contents.binaries.iter();
        let joined_lines = binaries()
            .filter_map(|binary| recorded.get(binary.elf.build_id.as_deref()?))
            .flatten()
            .copied();
        let lines: BTreeSet<&String> =
            binaries().flat_map(|binary| &binary.elf.command_lines).chain(joined_lines).collect();
        let any_pin = || member.pins.iter().find_map(|pin| pin.majors.last().copied());
        let builds = stack.inventory.builds.iter().filter(|build| {
            build.source == package.source
                && build.version == package.source_version
                && member.is_on(&build.architecture)
        });
        Profile {
            name: package.name.clone(),
            version: package.version.clone(),
            architecture: package.architecture.clone(),
            llvm: member
                .major
                .or_else(any_pin)
                .or_else(|| contents.modules.iter().filter_map(StoredModule::written_by).max()),
            source: package.source.clone(),
            source_version: package.source_version.clone(),
            component: member.component.map(|component| component.name.clone()),
            kind: member.component.map(|component| component.kind),
            pins: member.pins.clone(),
            built_with: builds
                .flat_map(|build| super::llvm_packages(build, stack.catalogue))
                .map(Alternative::to_string)
                .collect(),
            targets: groups(&contents.modules, stack.catalogue),
            host: HostCode {
                elf_files: contents.binaries.len(),
                hardening: binaries()
                    .flat_map(|binary| flags::host_hardening(binary, stack.catalogue))
                    .map(str::to_owned)
                    .collect(),
                recorded_flags: flags::recorded(lines),
                configurations: binaries()
                    .flat_map(|binary| binary.found(probes::CONFIGURATION))
                    .map(str::to_owned)
                    .collect(),
            },
            unread: contents
                .damage()
                .map(|damage| format!("{}: {}", damage.path, damage.cause))
                .collect(),
        }
    }

    /// The majors that its name, paths and relations give.
    pub fn declared(&self) -> BTreeSet<String> {
        let declared = self.pins.iter().filter(|pin| !pin.origin.is_linked());
        declared.map(|pin| joined(&pin.majors, " or ")).collect()
    }

    /// The majors that its ELF files use.
    pub fn linked(&self) -> BTreeSet<String> {
        let has = |origin, pin: &Pin| {
            self.pins.iter().any(|other| other.origin == origin && other.majors == pin.majors)
        };
        let describe = |pin: &Pin| {
            let manner =
                if has(Origin::Static, pin) && !has(Origin::Soname, pin) { " static" } else { "" };
            format!("{}{manner}", joined(&pin.majors, " or "))
        };
        self.pins.iter().filter(|pin| pin.origin.is_linked()).map(describe).collect()
    }

    /// The versions that wrote its bitcode.
    pub fn producers(&self) -> BTreeSet<String> {
        let bitcode =
            self.targets.iter().filter(|group| group.build.format == ModuleFormat::LlvmBitcode);
        bitcode
            .map(|group| {
                group
                    .build
                    .producer
                    .as_deref()
                    .unwrap_or("unknown")
                    .trim_start_matches("LLVM")
                    .to_owned()
            })
            .collect()
    }

    pub fn inferred_flags(&self) -> BTreeSet<String> {
        self.targets.iter().flat_map(|group| group.build.inferred_flags.clone()).collect()
    }

    pub fn recorded_flags(&self) -> BTreeSet<String> {
        self.targets.iter().flat_map(|group| group.build.recorded_flags.clone()).collect()
    }
}

fn groups(modules: &[StoredModule], catalogue: &Catalogue) -> Vec<ModuleGroup> {
    let mut groups: BTreeMap<Build, ModuleGroup> = BTreeMap::new();
    for module in modules {
        let traced =
            flags::traces(&module.code, catalogue).into_iter().map(|trace| trace.flag.name.clone());
        let build = Build {
            format: module.format,
            device: catalogue.is_device(module.triple()),
            embedded: module.offset.is_some(),
            producer: module.code.producer.clone(),
            spirv_version: module.spirv_version.clone(),
            inferred_flags: traced.chain(module.code.debug_info.then(|| "-g".to_owned())).collect(),
            recorded_flags: flags::recorded(&module.code.command_lines),
        };
        let empty = |build: &Build| ModuleGroup {
            build: build.clone(),
            triples: BTreeSet::new(),
            cpus: BTreeSet::new(),
            modules: 0,
            files: BTreeSet::new(),
        };
        let group = groups.entry(build).or_insert_with_key(empty);
        group.modules += 1;
        group.files.insert(module.path.clone());
        group.triples.extend(module.code.triple.clone());
        group.cpus.extend(module.code.values_of("target-cpu").map(str::to_owned));
    }
    groups.into_values().collect()
}
