//! Keeps the facts of one package within their limits, and like values once.

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Debug, Display, Write};
use std::hash::Hash;
use std::sync::Arc;

use crate::facts::{
    Binary, BitcodeModule, Contents, Fact, Gap, Place, SpirvModule, StoredCodeObject,
};
use crate::formats::Result;
use crate::formats::device::bitcode::Module;
use crate::formats::device::code_object::CodeObject;
use crate::limits;

#[derive(Default)]
pub struct Store {
    pub contents: Contents,
    modules: HashSet<Arc<Module>>,
    code_objects: HashSet<Arc<CodeObject>>,
    size: Size,
}

/// About how many bytes the facts take: the length of their text.
#[derive(Default)]
struct Size(usize);

impl Store {
    pub fn new(searched: BTreeSet<String>) -> Self {
        Store { contents: Contents { searched, ..Contents::default() }, ..Store::default() }
    }

    /// A file gets one gap for each set of facts, however many of its parts are at fault.
    pub fn gap(&mut self, facts: &[Fact], place: &Place, cause: impl Display) {
        let gaps = &mut self.contents.gaps;
        let is_in_file =
            |gap: &&Gap| gap.place.as_ref().is_some_and(|other| other.path == place.path);
        if !gaps.iter().rev().take_while(is_in_file).any(|gap| gap.facts == facts) {
            gaps.push(Gap {
                facts: facts.to_vec(),
                place: Some(place.clone()),
                cause: cause.to_string(),
            });
        }
    }

    pub fn bitcode(&mut self, place: Place, module: Module) -> Result<()> {
        self.make_room(&place)?;
        let code = self.size.shared(module, &mut self.modules)?;
        self.contents.bitcode.push(BitcodeModule { place, code });
        Ok(())
    }

    pub fn spirv(&mut self, module: SpirvModule) -> Result<()> {
        self.make_room(&module)?;
        self.contents.spirv.push(module);
        Ok(())
    }

    pub fn code_object(&mut self, place: Place, object: CodeObject) -> Result<()> {
        self.make_room(&place)?;
        let code = self.size.shared(object, &mut self.code_objects)?;
        self.contents.code_objects.push(StoredCodeObject { place, code });
        Ok(())
    }

    pub fn binary(&mut self, binary: Binary) -> Result<()> {
        self.size.add(&binary)?;
        self.contents.binaries.push(binary);
        Ok(())
    }

    fn make_room(&mut self, facts: &impl Debug) -> Result<()> {
        let Contents { bitcode, spirv, code_objects, .. } = &self.contents;
        limits::MODULES.check(bitcode.len() + spirv.len() + code_objects.len() + 1)?;
        self.size.add(facts)
    }
}

impl Size {
    fn add(&mut self, facts: &impl Debug) -> Result<()> {
        let _ = write!(self, "{facts:?}");
        Ok(limits::FACTS.check(self.0)?)
    }

    fn shared<T: Debug + Eq + Hash>(
        &mut self,
        value: T,
        known: &mut HashSet<Arc<T>>,
    ) -> Result<Arc<T>> {
        if let Some(earlier) = known.get(&value) {
            return Ok(Arc::clone(earlier));
        }
        self.add(&value)?;
        let value = Arc::new(value);
        known.insert(Arc::clone(&value));
        Ok(value)
    }
}

impl Write for Size {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text.len();
        Ok(())
    }
}
