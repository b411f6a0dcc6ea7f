//! Function attributes. A function names a list, a list names groups, and a group holds them.

use std::collections::{BTreeMap, HashMap};

use super::codes::{attribute_name, encoding, record};
use super::stream::{Stream, text};
use crate::formats::Result;
use crate::limits;

/// The parameter index that stands for the function itself.
const FUNCTION_INDEX: u64 = 0xffff_ffff;
const EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Attributes {
    /// The groups that apply to a function itself, by id.
    groups: HashMap<u64, Vec<String>>,
    lists: Vec<Vec<u64>>,
    stored: usize,
    pub incomplete: bool,
}

/// Some functions: how many, and the value numbers of the first few.
#[derive(Default)]
pub struct Functions {
    pub count: usize,
    pub examples: Vec<usize>,
}

impl Functions {
    pub fn add(&mut self, count: usize, examples: &[usize]) {
        self.count += count;
        self.examples.extend(examples);
        self.examples.sort_unstable();
        self.examples.truncate(EXAMPLES);
    }
}

impl Attributes {
    pub fn read_groups(&mut self, stream: &mut Stream) -> Result<()> {
        while let Some(code) = stream.next_record()? {
            if let (record::ATTRIBUTE_GROUP, [id, FUNCTION_INDEX, encoded @ ..]) =
                (code, stream.operands()?)
            {
                self.store(encoded.len())?;
                let mut names = Vec::new();
                self.incomplete |= decode(encoded, &mut names).is_none();
                self.groups.insert(*id, names);
            }
        }
        Ok(())
    }

    pub fn read_lists(&mut self, stream: &mut Stream) -> Result<()> {
        while let Some(code) = stream.next_record()? {
            let known = code == record::ATTRIBUTE_LIST;
            let groups = if known { stream.operands()? } else { &[] };
            self.incomplete |= !known;
            self.store(groups.len())?;
            self.lists.push(groups.to_vec());
        }
        Ok(())
    }

    fn store(&mut self, operands: usize) -> Result<()> {
        self.stored += operands + 1;
        Ok(limits::MODULE_ITEMS.check(self.stored)?)
    }

    /// Turns the users of each list, numbered from 1, into the carriers of each attribute.
    /// `None` if a list does not exist.
    pub fn carriers(
        &self,
        by_list: &BTreeMap<u64, Functions>,
    ) -> Option<BTreeMap<&str, Functions>> {
        let mut by_group: BTreeMap<u64, Functions> = BTreeMap::new();
        for (&list, functions) in by_list.range(1..) {
            for &group in self.lists.get(usize::try_from(list - 1).ok()?)? {
                by_group.entry(group).or_default().add(functions.count, &functions.examples);
            }
        }
        let mut by_name: BTreeMap<&str, Functions> = BTreeMap::new();
        for (group, functions) in &by_group {
            for name in self.groups.get(group).into_iter().flatten() {
                by_name.entry(name).or_default().add(functions.count, &functions.examples);
            }
        }
        Some(by_name)
    }
}

/// `None` at an encoding whose length is unknown, since nothing after it can be found.
fn decode(mut encoded: &[u64], names: &mut Vec<String>) -> Option<()> {
    while !encoded.is_empty() {
        let (name, rest) = match encoded {
            [encoding::KIND | encoding::TYPE_KIND, kind, rest @ ..]
            | [encoding::KIND_AND_INTEGER | encoding::KIND_AND_TYPE, kind, _, rest @ ..] => {
                (attribute_name(*kind), rest)
            }
            [encoding::KEY, rest @ ..] => terminated(rest)?,
            [encoding::KEY_AND_VALUE, rest @ ..] => {
                let (key, rest) = terminated(rest)?;
                let (value, rest) = terminated(rest)?;
                (format!("{key}={value}"), rest)
            }
            _ => return None,
        };
        names.push(name);
        encoded = rest;
    }
    Some(())
}

fn terminated(operands: &[u64]) -> Option<(String, &[u64])> {
    let end = operands.iter().position(|&character| character == 0)?;
    Some((text(&operands[..end]), &operands[end + 1..]))
}
