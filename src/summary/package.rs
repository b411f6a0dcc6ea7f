//! The digest of a package that reports show: its LLVM, its targets and its flags.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::gpu::{self, CodeObjectGroup};
use crate::facts::{Binary, BitcodeModule, Contents, Fact, Place};
use crate::formats::Major;
use crate::formats::packaging::relations::Alternative;
use crate::policy::{Catalogue, Role};
use crate::scan::probes;
use crate::stack::{Member, Origin, Pin, Stack, flags, llvm_packages};
use crate::words::joined;

#[derive(Clone, Debug, Serialize)]
pub struct PackageSummary {
    pub name: String,
    pub version: String,
    pub architecture: String,
    /// The major that it links; else its pin; else its bitcode's producer.
    pub llvm: Option<Major>,
    /// With no LLVM of its own, that of the driver which it pulls in.
    pub llvm_pulled_in: Option<Major>,
    pub source: String,
    pub source_version: String,
    pub component: Option<String>,
    pub kind: Option<Role>,
    pub pins: Vec<Pin>,
    /// The LLVM packages that a .buildinfo shows for its build.
    pub built_with: Vec<String>,
    pub targets: Vec<ModuleGroup>,
    /// The processors of its code objects, and the versions of clang that made them.
    pub gpu_targets: BTreeSet<String>,
    pub gpu_compilers: BTreeSet<String>,
    #[serde(skip)]
    pub code_objects: Vec<CodeObjectGroup>,
    pub host: HostCode,
    /// Files that could not be read in full, each with the cause.
    pub unread: Vec<String>,
    #[serde(skip)]
    pub knows_host_code: bool,
    #[serde(skip)]
    pub knows_modules: bool,
    /// Whether the tables for people show it, if it is context.
    #[serde(skip)]
    pub bears_on_subjects: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModuleFormat {
    LlvmBitcode,
    Spirv,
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

impl PackageSummary {
    pub fn of_each<'a>(
        members: impl IntoIterator<Item = &'a Member<'a>>,
        stack: &'a Stack<'a>,
    ) -> Vec<PackageSummary> {
        // A debug package's file has the build id of the stripped file that it belongs to.
        let mut recorded: HashMap<&str, Vec<&Binary>> = HashMap::new();
        for binary in stack.members.iter().flat_map(|member| &member.package.contents().binaries) {
            if let Some(id) = &binary.elf.build_id {
                recorded.entry(id).or_default().push(binary);
            }
        }
        members.into_iter().map(|member| PackageSummary::of(member, stack, &recorded)).collect()
    }

    fn of<'a>(
        member: &'a Member<'a>,
        stack: &'a Stack<'a>,
        recorded: &HashMap<&str, Vec<&Binary>>,
    ) -> PackageSummary {
        let (package, contents) = (member.package, member.package.contents());
        let binaries = || contents.binaries.iter();
        let with_id = |id: &Option<String>| {
            id.as_deref().and_then(|id| recorded.get(id)).into_iter().flatten().copied()
        };
        let files: Vec<&Binary> =
            binaries().chain(binaries().flat_map(|it| with_id(&it.elf.build_id))).collect();
        // dwz moves the flags that several files share to one more file.
        let shared = files.iter().flat_map(|file| with_id(&file.elf.shared_debug_id));
        let lines: BTreeSet<&String> =
            shared.chain(files.iter().copied()).flat_map(|it| &it.elf.command_lines).collect();
        let code_objects = gpu::groups(contents, &stack.catalogue.targets);
        let any_pin = || member.pins.iter().find_map(|pin| pin.majors.last().copied());
        let builds = stack.inventory.buildinfos.iter().filter(|build| {
            build.source == package.source
                && build.version == package.source_version
                && member.is_on(&build.architecture)
        });
        let llvm = member
            .major
            .or_else(any_pin)
            .or_else(|| contents.bitcode.iter().filter_map(BitcodeModule::written_by).max());
        let pulled_in = || {
            let architecture = stack.graph.architectures.iter().find(|name| member.is_on(name))?;
            stack.closure(member, architecture).runner().map(|(_, major)| major)
        };
        PackageSummary {
            name: package.name.clone(),
            version: package.version.clone(),
            architecture: package.architecture.clone(),
            llvm,
            llvm_pulled_in: (llvm.is_none() && member.is(Role::Driver)).then(pulled_in).flatten(),
            source: package.source.clone(),
            source_version: package.source_version.clone(),
            component: member.component.map(|component| component.name.clone()),
            kind: member.role,
            pins: member.pins.clone(),
            built_with: builds
                .flat_map(|build| llvm_packages(build, stack.catalogue))
                .map(Alternative::to_string)
                .collect(),
            targets: groups(contents, stack.catalogue),
            gpu_targets: code_objects.iter().map(|group| group.target.clone()).collect(),
            gpu_compilers: gpu::compilers(&code_objects),
            code_objects,
            knows_host_code: package.is_read() && contents.is_complete(&[Fact::HostCode]),
            knows_modules: package.is_read() && contents.is_complete(&[Fact::Modules]),
            bears_on_subjects: false,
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
            unread: contents.gaps.iter().map(ToString::to_string).collect(),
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

    /// In words, each way in which its files hold that major.
    pub fn traces_of(&self, major: Major) -> Vec<String> {
        let is_it = |version: &String| Major::in_version(version) == Some(major);
        let is_linked =
            self.pins.iter().any(|pin| pin.origin.is_linked() && pin.majors.contains(&major));
        let traces = [
            (is_linked, "links LLVM"),
            (self.producers().iter().any(is_it), "holds bitcode from LLVM"),
            (self.gpu_compilers.iter().any(is_it), "holds GPU code from clang"),
        ];
        traces
            .iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, what)| format!("{what} {major}"))
            .collect()
    }

    pub fn inferred_flags(&self) -> BTreeSet<String> {
        self.targets.iter().flat_map(|group| group.build.inferred_flags.clone()).collect()
    }

    pub fn recorded_flags(&self) -> BTreeSet<String> {
        self.targets.iter().flat_map(|group| group.build.recorded_flags.clone()).collect()
    }
}

fn groups(contents: &Contents, catalogue: &Catalogue) -> Vec<ModuleGroup> {
    let mut groups: BTreeMap<Build, ModuleGroup> = BTreeMap::new();
    let mut add = |build: &Build, place: &Place, triple: &str, cpus: &[&str]| {
        let build = Build { embedded: !place.is_stand_alone(), ..build.clone() };
        let group = groups.entry(build).or_insert_with_key(|build| {
            let (triples, cpus, files) = Default::default();
            ModuleGroup { build: build.clone(), triples, cpus, modules: 0, files }
        });
        group.modules += 1;
        group.files.insert(place.path.clone());
        group.triples.extend((!triple.is_empty()).then(|| triple.to_owned()));
        group.cpus.extend(cpus.iter().map(|cpu| cpu.to_string()));
    };
    for (code, modules) in contents.distinct_bitcode() {
        let traced =
            flags::traces(code, catalogue).into_iter().map(|trace| trace.flag.name.clone());
        let build = Build {
            format: ModuleFormat::LlvmBitcode,
            device: catalogue.is_device(code.triple()),
            embedded: false,
            producer: code.producer.clone(),
            spirv_version: None,
            inferred_flags: traced.chain(code.debug_info.then(|| "-g".to_owned())).collect(),
            recorded_flags: flags::recorded(&code.command_lines),
        };
        let cpus = Vec::from_iter(code.values_of("target-cpu"));
        modules.iter().for_each(|module| add(&build, &module.place, code.triple(), &cpus));
    }
    for module in &contents.spirv {
        let build = Build {
            format: ModuleFormat::Spirv,
            device: true,
            embedded: false,
            producer: Some(module.header.generator.clone()),
            spirv_version: Some(module.header.version.clone()),
            inferred_flags: BTreeSet::new(),
            recorded_flags: Vec::new(),
        };
        add(&build, &module.place, &module.header.triple, &[]);
    }
    groups.into_values().collect()
}
