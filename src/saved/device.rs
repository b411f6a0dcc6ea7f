//! Modules and code objects, as they are saved.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::place::{Place, Step};
use crate::facts;
use crate::formats::device::{bitcode, code_object, spirv};

/// Bitcode or SPIR-V.
#[derive(Serialize, Deserialize)]
pub struct Module {
    path: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Step>,
    format: Format,
    /// Where it lies in its file. Without `steps`, this is its place.
    offset: Option<u64>,
    size: Option<u64>,
    spirv_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    spirv_imports: Option<BTreeMap<String, Callers>>,
    /// Of SPIR-V, only the producer and the triple are filled in.
    code: Arc<Code>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Format {
    LlvmBitcode,
    Spirv,
}

#[derive(Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Code {
    producer: Option<String>,
    triple: Option<String>,
    functions: usize,
    attributes: BTreeMap<String, Carriers>,
    flags: BTreeMap<String, String>,
    declared: BTreeSet<String>,
    command_lines: BTreeSet<String>,
    debug_info: bool,
    build_directories: BTreeSet<String>,
    attributes_incomplete: bool,
}

#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Carriers {
    count: u32,
    examples: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Callers {
    names: BTreeSet<String>,
    only_half: bool,
}

#[derive(Serialize, Deserialize)]
pub struct CodeObject {
    #[serde(flatten)]
    place: Place,
    processor: u8,
    version: Option<u8>,
    producers: BTreeSet<String>,
    imports: BTreeSet<String>,
    command_lines: BTreeSet<String>,
}

impl Module {
    fn new(place: &facts::Place, format: Format, code: Arc<Code>) -> Self {
        let (Place { path, steps }, span) = (place.into(), place.span());
        let (offset, size) = (span.map(|(offset, _)| offset), span.and_then(|(_, size)| size));
        Module { path, steps, format, offset, size, spirv_version: None, spirv_imports: None, code }
    }
}

pub fn modules(contents: &facts::Contents) -> Vec<Module> {
    let mut converted = HashMap::new();
    let bitcode = contents.bitcode.iter().map(|module| {
        let code = converted.entry(Arc::as_ptr(&module.code));
        let code = code.or_insert_with(|| Arc::new(Code::from(&*module.code)));
        Module::new(&module.place, Format::LlvmBitcode, Arc::clone(code))
    });
    let spirv = contents.spirv.iter().map(|module| {
        let spirv::Header { version, generator, triple } = module.header.clone();
        let code = Code { producer: Some(generator), triple: Some(triple), ..Code::default() };
        let import =
            |(name, spirv::Callers { names, only_half })| (name, Callers { names, only_half });
        Module {
            spirv_version: Some(version),
            spirv_imports: module.imports.clone().map(|all| all.into_iter().map(import).collect()),
            ..Module::new(&module.place, Format::Spirv, Arc::new(code))
        }
    });
    bitcode.chain(spirv).collect()
}

pub fn add_modules(modules: Vec<Module>, contents: &mut facts::Contents) -> Result<(), String> {
    let mut converted = HashMap::new();
    // The originals stay, so that no two of them get one address.
    let _originals: Vec<_> = modules.iter().map(|module| Arc::clone(&module.code)).collect();
    for Module { path, mut steps, format, offset, size, spirv_version, spirv_imports, code } in
        modules
    {
        if let (true, Some(offset)) = (steps.is_empty(), offset) {
            steps.push(Step::Embedded { offset, size });
        }
        let place = Place { path, steps }.try_into()?;
        match format {
            Format::LlvmBitcode => {
                let shared = converted.entry(Arc::as_ptr(&code));
                let code = Arc::clone(shared.or_insert_with(|| Arc::new((&*code).into())));
                contents.bitcode.push(facts::BitcodeModule { place, code });
            }
            Format::Spirv => {
                let header = spirv::Header {
                    version: spirv_version.unwrap_or_default(),
                    generator: code.producer.clone().unwrap_or_default(),
                    triple: code.triple.clone().unwrap_or_default(),
                };
                let import = |(name, Callers { names, only_half })| {
                    (name, spirv::Callers { names, only_half })
                };
                let imports = spirv_imports.map(|all| all.into_iter().map(import).collect());
                contents.spirv.push(facts::SpirvModule { place, header, imports });
            }
        }
    }
    Ok(())
}

/// Keeps like code once while the list is read, since a package may repeat it many thousand times.
pub fn modules_with_shared_code<'de, D: Deserializer<'de>>(
    list: D,
) -> Result<Vec<Module>, D::Error> {
    struct Sharing;
    impl<'de> Visitor<'de> for Sharing {
        type Value = Vec<Module>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list of modules")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<Module>, A::Error> {
            let (mut modules, mut known) = (Vec::new(), HashSet::new());
            while let Some(module) = items.next_element::<Module>()? {
                let code = known.get(&module.code).cloned().unwrap_or(module.code);
                known.insert(Arc::clone(&code));
                modules.push(Module { code, ..module });
            }
            Ok(modules)
        }
    }
    list.deserialize_seq(Sharing)
}

impl From<&bitcode::Module> for Code {
    fn from(module: &bitcode::Module) -> Self {
        let module = module.clone();
        let attribute = |(name, bitcode::Carriers { count, examples })| {
            (name, Carriers { count: count as u32, examples })
        };
        Code {
            producer: module.producer,
            triple: module.triple,
            functions: module.functions,
            attributes: module.attributes.into_iter().map(attribute).collect(),
            flags: module.flags,
            declared: module.declared,
            command_lines: module.command_lines,
            debug_info: module.debug_info,
            build_directories: module.build_directories,
            attributes_incomplete: module.attributes_incomplete,
        }
    }
}

impl From<&Code> for bitcode::Module {
    fn from(code: &Code) -> Self {
        let attribute = |(name, Carriers { count, examples }): (&String, &Carriers)| {
            (name.clone(), bitcode::Carriers { count: *count as usize, examples: examples.clone() })
        };
        bitcode::Module {
            producer: code.producer.clone(),
            triple: code.triple.clone(),
            functions: code.functions,
            attributes: code.attributes.iter().map(attribute).collect(),
            flags: code.flags.clone(),
            declared: code.declared.clone(),
            command_lines: code.command_lines.clone(),
            debug_info: code.debug_info,
            build_directories: code.build_directories.clone(),
            attributes_incomplete: code.attributes_incomplete,
        }
    }
}

impl From<&facts::StoredCodeObject> for CodeObject {
    fn from(stored: &facts::StoredCodeObject) -> Self {
        let code_object::CodeObject { processor, version, producers, imports, command_lines } =
            (*stored.code).clone();
        CodeObject {
            place: (&stored.place).into(),
            processor,
            version,
            producers,
            imports,
            command_lines,
        }
    }
}

impl TryFrom<CodeObject> for facts::StoredCodeObject {
    type Error = String;

    fn try_from(saved: CodeObject) -> Result<Self, String> {
        let CodeObject { place, processor, version, producers, imports, command_lines } = saved;
        let code =
            code_object::CodeObject { processor, version, producers, imports, command_lines };
        Ok(facts::StoredCodeObject { place: place.try_into()?, code: Arc::new(code) })
    }
}
