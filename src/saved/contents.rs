//! The files of a package, as they are saved.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::device::{self, CodeObject, Module};
use super::each;
use super::place::Place;
use crate::facts::{self, Fact};
use crate::formats::host::elf;

/// The saved name of each kind of fact.
const FACT_NAMES: [(Fact, &str); 7] = [
    (Fact::Modules, "modules"),
    (Fact::CodeObjects, "code-objects"),
    (Fact::OtherDeviceCode, "other-device-code"),
    (Fact::HostCode, "host-code"),
    (Fact::Loading, "loading"),
    (Fact::HostFlags, "host-flags"),
    (Fact::Texts, "texts"),
];

#[derive(Serialize, Deserialize)]
pub struct Contents {
    files: BTreeSet<String>,
    links: BTreeMap<String, String>,
    #[serde(deserialize_with = "device::modules_with_shared_code")]
    modules: Vec<Module>,
    /// Absent from the files of the first release, which opened no container.
    code_objects: Option<Vec<CodeObject>>,
    binaries: Vec<Binary>,
    texts: BTreeMap<String, String>,
    unreadable: Vec<Damage>,
    gaps: Vec<Gap>,
    searched: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Damage {
    path: String,
    cause: String,
}

#[derive(Serialize, Deserialize)]
struct Gap {
    /// With an empty path, it concerns every file.
    #[serde(flatten)]
    place: Place,
    cause: String,
    facts: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct Binary {
    path: String,
    elf: Elf,
    strings: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
struct Elf {
    is_library: bool,
    soname: Option<String>,
    needed: Vec<String>,
    loading: Option<Loading>,
    /// Those that it needs and those that it defines.
    symbol_versions: BTreeSet<String>,
    #[serde(default)]
    versions_defined: BTreeSet<String>,
    imports: BTreeSet<String>,
    exports: BTreeSet<String>,
    counted_exports: usize,
    marks: BTreeSet<String>,
    build_id: Option<String>,
    shared_debug_id: Option<String>,
    command_lines: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Loading {
    machine: u16,
    runpath: Vec<String>,
    rpath: Vec<String>,
    executable_stack: Option<bool>,
}

impl From<&facts::Contents> for Contents {
    fn from(contents: &facts::Contents) -> Self {
        let damage = |it: &facts::Damage| Damage { path: it.path.clone(), cause: it.cause.clone() };
        let gap = |gap: &facts::Gap| {
            let names = FACT_NAMES.iter().filter(|(fact, _)| gap.facts.contains(fact));
            Gap {
                place: gap.place.as_ref().map(Place::from).unwrap_or_default(),
                cause: gap.cause.clone(),
                facts: Some(names.map(|(_, name)| name.to_string()).collect()),
            }
        };
        Contents {
            files: contents.files.clone(),
            links: contents.links.clone(),
            modules: device::modules(contents),
            code_objects: Some(each(&contents.code_objects)),
            binaries: each(&contents.binaries),
            texts: contents.texts.clone(),
            unreadable: contents.unreadable.iter().map(damage).collect(),
            gaps: contents.gaps.iter().map(gap).collect(),
            searched: contents.searched.clone(),
        }
    }
}

impl TryFrom<Contents> for facts::Contents {
    type Error = String;

    fn try_from(saved: Contents) -> Result<Self, String> {
        let gap = |Gap { place, cause, facts }| {
            let is_named =
                |name: &str| facts.as_ref().is_none_or(|names| names.iter().any(|it| it == name));
            Ok(facts::Gap {
                facts: FACT_NAMES
                    .iter()
                    .filter(|(_, name)| is_named(name))
                    .map(|(fact, _)| *fact)
                    .collect(),
                place: Some(facts::Place::try_from(place)?).filter(|place| !place.path.is_empty()),
                cause,
            })
        };
        let damage = |Damage { path, cause }| facts::Damage { path, cause };
        let mut contents = facts::Contents {
            files: saved.files,
            links: saved.links,
            binaries: saved.binaries.into_iter().map(Into::into).collect(),
            texts: saved.texts,
            unreadable: saved.unreadable.into_iter().map(damage).collect(),
            gaps: saved.gaps.into_iter().map(gap).collect::<Result<_, String>>()?,
            searched: saved.searched,
            ..facts::Contents::default()
        };
        device::add_modules(saved.modules, &mut contents)?;
        match saved.code_objects {
            Some(objects) => contents.code_objects = super::try_each(objects)?,
            None => add_gaps_of_the_first_release(&mut contents),
        }
        Ok(contents)
    }
}

fn add_gaps_of_the_first_release(contents: &mut facts::Contents) {
    let damaged = contents.unreadable.iter().map(|damage| facts::Gap {
        facts: vec![Fact::Modules],
        place: Some(facts::Place::of(&damage.path)),
        cause: damage.cause.clone(),
    });
    contents.gaps.extend(damaged);
    let loading = (!contents.binaries.is_empty()).then_some(Fact::Loading);
    contents.gaps.push(facts::Gap {
        facts: Fact::DEVICE_CODE.iter().copied().chain(loading).collect(),
        place: None,
        cause: "its saved facts are from a release that read less; run inspect again".to_owned(),
    });
}

impl From<&facts::Binary> for Binary {
    fn from(binary: &facts::Binary) -> Self {
        let facts::Binary { path, elf, strings } = binary.clone();
        let elf = Elf {
            symbol_versions: elf.symbol_versions().cloned().collect(),
            is_library: elf.is_library,
            soname: elf.soname,
            needed: elf.needed,
            loading: elf.loading.map(
                |elf::Loading { machine, runpath, rpath, executable_stack }| Loading {
                    machine,
                    runpath,
                    rpath,
                    executable_stack,
                },
            ),
            versions_defined: elf.versions_defined,
            imports: elf.imports,
            exports: elf.exports,
            counted_exports: elf.counted_exports,
            marks: elf.marks,
            build_id: elf.build_id,
            shared_debug_id: elf.shared_debug_id,
            command_lines: elf.command_lines,
        };
        Binary { path, elf, strings }
    }
}

impl From<Binary> for facts::Binary {
    fn from(Binary { path, elf, strings }: Binary) -> Self {
        let elf = elf::Elf {
            versions_needed: &elf.symbol_versions - &elf.versions_defined,
            is_library: elf.is_library,
            soname: elf.soname,
            needed: elf.needed,
            loading: elf.loading.map(|Loading { machine, runpath, rpath, executable_stack }| {
                elf::Loading { machine, runpath, rpath, executable_stack }
            }),
            versions_defined: elf.versions_defined,
            imports: elf.imports,
            exports: elf.exports,
            counted_exports: elf.counted_exports,
            marks: elf.marks,
            build_id: elf.build_id,
            shared_debug_id: elf.shared_debug_id,
            command_lines: elf.command_lines,
        };
        facts::Binary { path, elf, strings }
    }
}
