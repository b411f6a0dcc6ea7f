//! The digest of a package that reports show: its LLVM, its targets and its flags.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::Verdict;
use super::gpu::{self, CodeObjectGroup};
use crate::facts::{Binary, Contents, Fact, Inventory, distinct};
use crate::formats::Major;
use crate::formats::device::Format;
use crate::formats::packaging::relations::Alternative;
use crate::phrases::joined;
use crate::policy::{Catalogue, Role};
use crate::scan::probes;
use crate::stack::{Member, Origin, Pin, Stack, flags, llvm_packages};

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
    #[serde(skip)]
    pub is_gpu_runtime: bool,
    /// A driver, runtime, device library or GPU compiler, or LLVM itself.
    #[serde(skip)]
    pub is_core: bool,
    /// One for each of [`super::AuditSummary::gpus`], if it is a subject that uses AMD code.
    #[serde(skip)]
    pub on_gpus: Vec<Verdict>,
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
    /// Empty unless it is compared.
    #[serde(skip)]
    pub layout: super::Layout,
}

/// Modules that were built alike.
#[derive(Clone, Debug, Serialize)]
pub struct ModuleGroup {
    #[serde(flatten)]
    pub build: Compilation,
    pub triples: BTreeSet<String>,
    pub cpus: BTreeSet<String>,
    pub modules: usize,
    pub files: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Compilation {
    pub format: Format,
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
        inventory: &Inventory,
    ) -> Vec<PackageSummary> {
        // A debug package's file has the build id of the stripped file that it belongs to.
        let mut recorded: HashMap<&str, Vec<&Binary>> = HashMap::new();
        for binary in inventory.packages().flat_map(|package| &package.contents().binaries) {
            let has_flags =
                !binary.elf.command_lines.is_empty() || binary.elf.shared_debug_id.is_some();
            if let Some(id) = binary.elf.build_id.as_ref().filter(|_| has_flags) {
                recorded.entry(id).or_default().push(binary);
            }
        }
        members
            .into_iter()
            .map(|member| {
                stack.ledger.unrecorded(|| PackageSummary::of(member, stack, inventory, &recorded))
            })
            .collect()
    }

    fn of<'a>(
        member: &'a Member<'a>,
        stack: &'a Stack<'a>,
        inventory: &Inventory,
        recorded: &HashMap<&str, Vec<&Binary>>,
    ) -> PackageSummary {
        let package = stack.package_of(member);
        let contents = package.contents();
        let binaries = || contents.binaries.iter();
        let with_ids = |ids: BTreeSet<&String>| {
            Vec::from_iter(
                ids.into_iter().filter_map(|id| recorded.get(id.as_str())).flatten().copied(),
            )
        };
        let mut files = with_ids(binaries().filter_map(|it| it.elf.build_id.as_ref()).collect());
        files.extend(binaries());
        // dwz moves the flags that several files share to one more file.
        files.extend(with_ids(
            files.iter().filter_map(|it| it.elf.shared_debug_id.as_ref()).collect(),
        ));
        let lines: BTreeSet<&String> = files.iter().flat_map(|it| &it.elf.command_lines).collect();
        let code_objects = gpu::groups(contents, &stack.catalogue.targets);
        let any_pin = || member.pins().iter().find_map(|pin| pin.majors.last().copied());
        let builds = inventory.buildinfos.iter().filter(|build| {
            build.source == package.source
                && build.version == package.source_version
                && member.is_on(&build.architecture)
        });
        let llvm = member
            .major()
            .or_else(any_pin)
            .or_else(|| contents.code.iter().filter_map(|it| it.written_by()).max());
        let pulled_in = || {
            let architecture = stack.architectures().iter().find(|name| member.is_on(name))?;
            stack.closure(member, architecture).llvm_user().map(|(_, major)| major)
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
            pins: member.pins().to_vec(),
            built_with: builds
                .flat_map(|build| llvm_packages(build, stack.catalogue))
                .map(Alternative::to_string)
                .collect(),
            targets: groups(contents, stack.catalogue),
            gpu_targets: code_objects.iter().map(|group| group.target.clone()).collect(),
            gpu_compilers: gpu::compilers(&code_objects),
            code_objects,
            is_gpu_runtime: stack.catalogue.is_gpu_runtime(&package.name),
            is_core: member.role.is_some_and(|it| it != Role::Toolchain)
                || stack.catalogue.is_gpu_runtime(&package.name)
                || stack.catalogue.is_libllvm(&package.name),
            on_gpus: Vec::new(),
            knows_host_code: package.is_read() && contents.is_complete(&[Fact::HostCode]),
            knows_modules: package.is_read() && contents.is_complete(&[Fact::Modules]),
            bears_on_subjects: false,
            layout: super::Layout::default(),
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
        let bitcode = self.targets.iter().filter(|group| group.build.format == Format::LlvmBitcode);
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
    let mut groups: BTreeMap<Compilation, ModuleGroup> = BTreeMap::new();
    for (code, modules) in distinct(contents.code.iter().filter(|it| it.format.is_module())) {
        let traced =
            flags::traces(code, catalogue).into_iter().map(|trace| trace.flag.name.clone());
        let compilation = Compilation {
            format: code.format,
            device: catalogue.is_for_device(code),
            embedded: false,
            producer: code.producer().map(str::to_owned),
            spirv_version: code.spirv().map(|detail| detail.version.clone()),
            inferred_flags: traced.chain(code.debug_info.then(|| "-g".to_owned())).collect(),
            recorded_flags: flags::recorded(&code.command_lines),
        };
        let (alone, embedded): (Vec<_>, Vec<_>) =
            modules.into_iter().partition(|it| it.place.is_stand_alone());
        for (embedded, modules) in
            [(false, alone), (true, embedded)].into_iter().filter(|(_, it)| !it.is_empty())
        {
            let group = groups
                .entry(Compilation { embedded, ..compilation.clone() })
                .or_insert_with_key(|build| {
                    let (triples, cpus, files) = Default::default();
                    ModuleGroup { build: build.clone(), triples, cpus, modules: 0, files }
                });
            group.modules += modules.len();
            group.files.extend(modules.iter().map(|module| module.place.path.clone()));
            group.triples.extend(code.triple.clone().filter(|triple| !triple.is_empty()));
            group.cpus.extend(code.values_of("target-cpu").map(str::to_owned));
        }
    }
    groups.into_values().collect()
}
