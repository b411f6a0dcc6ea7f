//! Recognises each file of a package by its content, and collects its facts.

use std::collections::BTreeSet;
use std::io::Read;

use regex::bytes::Regex;
use serde::Serialize;

use crate::facts::probes::Probes;
use crate::facts::{
    Binary, Contents, Damage, ModuleFormat, StoredModule, is_icd, is_linker_search_list,
};
use crate::formats::bitcode::{self, Module};
use crate::formats::elf::{self, Elf, SymbolFilter};
use crate::formats::embedded::{self, Found};
use crate::formats::spool::Spool;
use crate::formats::{Fault, Region, Result, lossy, spirv, static_archive};
use crate::limits;

const OFFLOAD_BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// Holds any magic number, and an ELF file's list of segments.
const HEAD: u64 = 1024;
/// A library's name is a path, so it ends within this much.
const KEPT_TEXT: u64 = limits::PATH.value();

#[derive(Clone, Copy)]
enum Content {
    Bitcode,
    Spirv,
    Elf,
    StaticArchive,
    OffloadBundle,
    Text,
}

impl Content {
    fn of(path: &str, head: &[u8]) -> Option<Self> {
        [
            (bitcode::starts_here(head), Content::Bitcode),
            (spirv::starts_here(head), Content::Spirv),
            (head.starts_with(elf::MAGIC), Content::Elf),
            (head.starts_with(static_archive::MAGIC), Content::StaticArchive),
            (head.starts_with(OFFLOAD_BUNDLE_MAGIC), Content::OffloadBundle),
            (is_icd(path) || is_linker_search_list(path), Content::Text),
        ]
        .into_iter()
        .find_map(|(applies, content)| applies.then_some(content))
    }
}

pub struct Scanner<'a> {
    probes: &'a Probes,
    contents: Contents,
    kept_bytes: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(probes: &'a Probes) -> Self {
        Scanner {
            probes,
            kept_bytes: 0,
            contents: Contents { searched: probes.searched.clone(), ..Contents::default() },
        }
    }

    pub fn finish(self) -> Contents {
        self.contents
    }

    /// A later entry replaces an earlier one of its name, as in dpkg. The facts of both are kept.
    pub fn link(&mut self, path: String, target: String) {
        self.contents.files.remove(&path);
        self.contents.links.insert(path, target);
    }

    /// A file that can be read only once. It is held only if its first bytes are of interest.
    pub fn stream(
        &mut self,
        path: String,
        size: u64,
        mut content: impl Read,
        spool: &mut Spool,
    ) -> Result<()> {
        let mut head = Vec::with_capacity(HEAD as usize);
        content.by_ref().take(HEAD).read_to_end(&mut head)?;
        match Content::of(&path, &head) {
            Some(Content::Elf)
                if elf::dynamic_offset(&head).is_some_and(|at| spool.can_skim(size, at)) =>
            {
                spool.skim(head.chain(content), size, |file| self.file(path, file))
            }
            Some(_) => self.file(path, spool.hold(head.chain(content), size)?),
            None => self.file(path, Region::from(head.as_slice())),
        }
    }

    pub fn file(&mut self, path: String, file: Region) -> Result<()> {
        let read = match Content::of(&path, &file.peek(0, HEAD)?) {
            Some(Content::Bitcode) => self.bitcode(&path, file, false),
            Some(Content::Spirv) => self.spirv(&path, file),
            Some(Content::Elf) => self.elf(&path, file),
            Some(Content::StaticArchive) => self.static_archive(&path, file),
            Some(Content::OffloadBundle) => self.search(&path, file, &[]).map(drop),
            Some(Content::Text) => file
                .peek(0, KEPT_TEXT)
                .map(|text| drop(self.contents.texts.insert(path.clone(), lossy(&text)))),
            None => Ok(()),
        };
        read.map_err(|refusal| refusal.within(&path))?;
        self.contents.links.remove(&path);
        self.contents.files.insert(path);
        Ok(())
    }

    pub fn gap(&mut self, path: &str, cause: impl ToString) {
        // A crowd of damaged parts in one file is one gap.
        if self.contents.gaps.last().is_none_or(|last| last.path != path) {
            self.contents.gaps.push(Damage { path: path.to_owned(), cause: cause.to_string() });
        }
    }

    fn unreadable(&mut self, path: &str, cause: Fault) {
        if self.contents.unreadable.last().is_none_or(|last| last.path != path) {
            self.contents
                .unreadable
                .push(Damage { path: path.to_owned(), cause: cause.to_string() });
        }
    }

    fn bitcode(&mut self, path: &str, region: Region, is_member: bool) -> Result<()> {
        match damage_apart(bitcode::read_file(region))? {
            Ok(modules) => {
                self.add_bitcode(path, is_member.then(|| (region.start(), region.len())), modules)?
            }
            Err(damage) => self.unreadable(path, damage),
        }
        Ok(())
    }

    fn spirv(&mut self, path: &str, file: Region) -> Result<()> {
        match damage_apart(spirv::read(file))? {
            Ok(header) => self.add_spirv(path, None, header)?,
            // With nothing but the magic number and no telling name, it may be any data.
            Err(damage @ Fault::Malformed { offset: 0, .. }) if !path.ends_with(".spv") => {
                self.gap(path, damage)
            }
            Err(damage) => self.unreadable(path, damage),
        }
        Ok(())
    }

    fn elf(&mut self, path: &str, file: Region) -> Result<()> {
        let Probes { strings, listed_symbols, counted_symbols, .. } = self.probes;
        let patterns: Vec<_> = strings.iter().map(|(_, pattern)| pattern).collect();
        // The search comes first, because a skimmed file passes by only once.
        let matches = self.search(path, file, &patterns)?;
        let filter = SymbolFilter { listed: listed_symbols, counted: counted_symbols };
        let elf = damage_apart(elf::read(file, &filter))?.unwrap_or_else(|damage| {
            self.gap(path, damage);
            Elf::default()
        });
        let mut binary = Binary { path: path.to_owned(), elf, ..Binary::default() };
        for ((name, _), found) in strings.iter().zip(matches) {
            if !found.is_empty() {
                binary.strings.entry(name.clone()).or_default().extend(found);
            }
        }
        self.account_for(&binary)?;
        self.contents.binaries.push(binary);
        Ok(())
    }

    fn static_archive(&mut self, path: &str, file: Region) -> Result<()> {
        let walk = static_archive::for_each_member(file, |member| {
            match Content::of("", &member.peek(0, HEAD)?) {
                Some(Content::Bitcode) => self.bitcode(path, member, true),
                _ => self.search(path, member, &[]).map(drop),
            }
        });
        damage_apart(walk)?.unwrap_or_else(|damage| self.gap(path, damage));
        Ok(())
    }

    fn search(
        &mut self,
        path: &str,
        region: Region,
        patterns: &[&Regex],
    ) -> Result<Vec<BTreeSet<String>>> {
        embedded::search(region, patterns, |found| match found {
            Found::Bitcode { offset, size, modules } => {
                self.add_bitcode(path, Some((offset, size)), modules)
            }
            Found::Spirv { offset, header } => self.add_spirv(path, Some(offset), header),
            Found::Damaged(damage) => {
                self.gap(path, format!("embedded bitcode: {damage}"));
                Ok(())
            }
        })
    }

    fn add_bitcode(
        &mut self,
        path: &str,
        span: Option<(u64, u64)>,
        modules: Vec<Module>,
    ) -> Result<()> {
        let (offset, size) = span.unzip();
        modules.into_iter().try_for_each(|code| {
            self.add(StoredModule {
                path: path.to_owned(),
                format: ModuleFormat::LlvmBitcode,
                offset,
                size,
                spirv_version: None,
                code,
            })
        })
    }

    fn add_spirv(&mut self, path: &str, offset: Option<u64>, header: spirv::Header) -> Result<()> {
        let code = Module {
            producer: Some(header.generator),
            triple: Some(header.triple.to_owned()),
            ..Module::default()
        };
        self.add(StoredModule {
            path: path.to_owned(),
            format: ModuleFormat::Spirv,
            offset,
            size: None,
            spirv_version: Some(header.version),
            code,
        })
    }

    fn add(&mut self, module: StoredModule) -> Result<()> {
        self.account_for(&module)?;
        self.contents.modules.push(module);
        Ok(limits::MODULES.check(self.contents.modules.len())?)
    }

    /// Each file's names are bounded, and this bounds their sum.
    fn account_for(&mut self, facts: &impl Serialize) -> Result<()> {
        self.kept_bytes += serde_json::to_vec(facts).map_or(0, |json| json.len());
        Ok(limits::FACTS.check(self.kept_bytes)?)
    }
}

/// Malformed bytes are a fact about one file. Any other fault refuses the whole package.
fn damage_apart<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Ok(_) | Err(Fault::Malformed { .. }) => Ok(result),
        Err(refusal) => Err(refusal),
    }
}
