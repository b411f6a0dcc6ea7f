//! The bitstream container: blocks, abbreviations and records.

use std::collections::HashMap;
use std::rc::Rc;

use super::bits::{Array, Bits, WIDEST};
use super::codes::{block, record};
use crate::formats::{ReadError, Region, Result, lossy};
use crate::limits;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
const TOP_LEVEL_WIDTH: u64 = 2;
/// LLVM's longest has about 30. A literal takes no bits, so long ones would make work out of nothing.
const LONGEST_ABBREVIATION: u64 = 128;
/// One too many, so that `operands` refuses a record that lost some.
const ALL_OPERANDS: u64 = limits::RECORD_OPERANDS.value() + 1;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

pub enum Item {
    /// A block was entered. Read it to its `End`, or walk or skip it.
    Block(u64),
    /// A record with this code. Its operands are in the stream until the next item.
    Record(u64),
    End,
}

#[derive(Clone, Copy)]
enum Scalar {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    Char6,
}

#[derive(Clone, Copy)]
enum Operand {
    Scalar(Scalar),
    Array,
    Blob,
}

struct Abbreviation {
    code: Scalar,
    scalars: Vec<Scalar>,
    tail: Tail,
}

enum Tail {
    None,
    Array(Scalar),
    Blob,
}

type Abbreviations = Rc<Vec<Rc<Abbreviation>>>;

struct Scope {
    id: u64,
    width: u64,
    /// In bits.
    end: u64,
    inherited: Abbreviations,
    own: Vec<Rc<Abbreviation>>,
}

pub struct Stream<'a> {
    bits: Bits<'a>,
    scopes: Vec<Scope>,
    /// What the block-info block defines for other blocks, and the block it now speaks of.
    shared: HashMap<u64, Abbreviations>,
    shared_target: Option<u64>,
    defined_operands: u64,
    operands: Vec<u64>,
    /// How many operands of a record are kept. The rest are passed over.
    kept: u64,
    blob: Option<Region<'a>>,
    passed_over: Option<Array<'a>>,
}

impl<'a> Stream<'a> {
    pub fn new(region: Region<'a>, offset: u64) -> Self {
        Stream {
            bits: Bits::new(region, offset),
            scopes: Vec::new(),
            shared: HashMap::new(),
            shared_target: None,
            defined_operands: 0,
            operands: Vec::new(),
            kept: ALL_OPERANDS,
            blob: None,
            passed_over: None,
        }
    }

    pub fn offset(&self) -> u64 {
        self.bits.position() / 8
    }

    pub fn malformed(&self, what: &str) -> ReadError {
        self.bits.malformed(what)
    }

    /// All operands of the last record.
    pub fn operands(&self) -> Result<&[u64]> {
        limits::RECORD_OPERANDS.check(self.operands.len())?;
        Ok(&self.operands)
    }

    /// One operand of the last record, which may be of any length.
    pub fn operand(&self, index: usize) -> Result<u64> {
        self.operands.get(index).copied().ok_or_else(|| self.malformed("a record is too short"))
    }

    pub fn blob(&self) -> Option<Region<'a>> {
        self.blob
    }

    /// The characters or numbers of a record, if [`Self::next_record_head`] passed over them.
    pub fn passed_over(&self) -> Option<Array<'a>> {
        self.passed_over
    }

    pub fn next(&mut self) -> Result<Item> {
        loop {
            let (width, end) = self
                .scopes
                .last()
                .map_or((TOP_LEVEL_WIDTH, u64::MAX), |scope| (scope.width, scope.end));
            if self.bits.position() >= end {
                return Err(self.malformed("a block overruns its length"));
            }
            match self.bits.fixed(width)? {
                ENTER_BLOCK => return self.enter_block(),
                _ if self.scopes.is_empty() => return Err(self.malformed("expected a block")),
                END_BLOCK => return self.end_block(end),
                DEFINE_ABBREVIATION => self.define_abbreviation()?,
                id => return self.read_record(id),
            }
        }
    }

    /// The code of the next record of this block, or `None` at its end.
    pub fn next_record(&mut self) -> Result<Option<u64>> {
        loop {
            match self.next()? {
                Item::Record(code) => return Ok(Some(code)),
                Item::Block(_) => self.walk_block()?,
                Item::End => return Ok(None),
            }
        }
    }

    /// As [`Self::next_record`], but only the first operand of a record that is no string is kept.
    pub fn next_record_head(&mut self) -> Result<Option<u64>> {
        let kept = std::mem::replace(&mut self.kept, 1);
        let code = self.next_record();
        self.kept = kept;
        code
    }

    /// Reads the rest of this block only to see that it is sound.
    pub fn walk_block(&mut self) -> Result<()> {
        while self.next_record_head()?.is_some() {}
        Ok(())
    }

    /// Jumps over the block that was just entered.
    pub fn skip_block(&mut self) -> Result<()> {
        if let Some(scope) = self.scopes.pop() {
            self.bits.take((scope.end - self.bits.position()) / 8)?;
        }
        Ok(())
    }

    fn enter_block(&mut self) -> Result<Item> {
        let id = self.bits.variable(8)?;
        let width = self.bits.variable(4)?;
        self.bits.align();
        let length = self.bits.fixed(32)? * 32;
        if length > self.bits.left() {
            return Err(self.malformed("cut short: the file ends inside the block that starts"));
        }
        let end = self.bits.position() + length;
        if !(1..=WIDEST).contains(&width) || self.scopes.last().is_some_and(|outer| end > outer.end)
        {
            return Err(self.malformed("invalid block header"));
        }
        limits::BLOCK_NESTING.check(self.scopes.len() + 1)?;
        if id == block::INFO {
            self.shared.clear();
            self.shared_target = None;
        }
        let inherited = self.shared.get(&id).cloned().unwrap_or_default();
        self.scopes.push(Scope { id, width, end, inherited, own: Vec::new() });
        Ok(Item::Block(id))
    }

    fn end_block(&mut self, end: u64) -> Result<Item> {
        self.bits.align();
        if self.bits.position() != end {
            return Err(self.malformed("a block does not end at its length"));
        }
        self.scopes.pop();
        if self.scopes.is_empty() {
            self.defined_operands = 0;
        }
        Ok(Item::End)
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let count = self.bits.variable(5)?;
        if count > LONGEST_ABBREVIATION {
            return Err(self.malformed("invalid abbreviation"));
        }
        self.defined_operands += count;
        limits::ABBREVIATIONS.check(self.defined_operands)?;
        let operands: Vec<Operand> =
            (0..count).map(|_| self.define_operand()).collect::<Result<_>>()?;
        let abbreviation =
            Abbreviation::new(&operands).ok_or_else(|| self.malformed("invalid abbreviation"))?;
        let list = match (self.scopes.last_mut(), self.shared_target) {
            (Some(scope), _) if scope.id != block::INFO => &mut scope.own,
            (_, Some(target)) => Rc::make_mut(self.shared.entry(target).or_default()),
            _ => return Err(self.bits.malformed("an abbreviation belongs to no block")),
        };
        list.push(Rc::new(abbreviation));
        Ok(())
    }

    fn define_operand(&mut self) -> Result<Operand> {
        if self.bits.fixed(1)? == 1 {
            return Ok(Operand::Scalar(Scalar::Literal(self.bits.variable(8)?)));
        }
        let encoding = self.bits.fixed(3)?;
        let width = if matches!(encoding, 1 | 2) { self.bits.variable(5)? } else { 0 };
        Ok(match (encoding, width) {
            (1 | 2, 0) => Operand::Scalar(Scalar::Literal(0)),
            (1, ..=WIDEST) => Operand::Scalar(Scalar::Fixed(width)),
            (2, 2..=WIDEST) => Operand::Scalar(Scalar::Variable(width)),
            (3, _) => Operand::Array,
            (4, _) => Operand::Scalar(Scalar::Char6),
            (5, _) => Operand::Blob,
            _ => return Err(self.malformed("invalid abbreviation")),
        })
    }

    fn read_record(&mut self, id: u64) -> Result<Item> {
        self.operands.clear();
        (self.blob, self.passed_over) = (None, None);
        let code = if id == UNABBREVIATED {
            let code = self.bits.variable(6)?;
            self.read_array(Scalar::Variable(6))?;
            code
        } else {
            self.read_abbreviated((id - FIRST_ABBREVIATION) as usize)?
        };
        if code == record::SET_BLOCK_ID
            && self.scopes.last().is_some_and(|scope| scope.id == block::INFO)
        {
            self.shared_target = Some(self.operand(0)?);
        }
        Ok(Item::Record(code))
    }

    fn read_abbreviated(&mut self, index: usize) -> Result<u64> {
        let known = self.scopes.last().and_then(|scope| {
            scope.inherited.get(index).or_else(|| scope.own.get(index - scope.inherited.len()))
        });
        let abbreviation = known.cloned().ok_or_else(|| self.malformed("unknown abbreviation"))?;
        let code = self.read_scalar(abbreviation.code)?;
        for &scalar in &abbreviation.scalars {
            let value = self.read_scalar(scalar)?;
            self.operands.push(value);
        }
        match abbreviation.tail {
            Tail::None => {}
            Tail::Array(element) => self.read_array(element)?,
            Tail::Blob => {
                let length = self.bits.variable(6)?;
                self.bits.align();
                self.blob = Some(self.bits.take(length)?);
                self.bits.align();
            }
        }
        Ok(code)
    }

    fn read_array(&mut self, element: Scalar) -> Result<()> {
        let length = self.bits.variable(6)?;
        if length > self.bits.left() {
            return Err(self.malformed("a record is longer than the file"));
        }
        if let Scalar::Fixed(width @ (7 | 8)) = element
            && self.kept < ALL_OPERANDS
            && length > 1
        {
            self.passed_over = Some(self.bits.take_characters(length, width)?);
            return Ok(());
        }
        if let Scalar::Variable(6) = element {
            self.passed_over = Some(self.bits.numbers(length));
        }
        let kept = length.min(self.kept.saturating_sub(self.operands.len() as u64));
        for _ in 0..kept {
            let value = self.read_scalar(element)?;
            self.operands.push(value);
        }
        match element {
            Scalar::Variable(6) => self.bits.skip_variable_6(length - kept),
            _ => (kept..length).try_for_each(|_| self.read_scalar(element).map(drop)),
        }
    }

    #[inline(always)]
    fn read_scalar(&mut self, scalar: Scalar) -> Result<u64> {
        match scalar {
            Scalar::Literal(value) => Ok(value),
            Scalar::Fixed(width) => self.bits.fixed(width),
            Scalar::Variable(width) => self.bits.variable(width),
            Scalar::Char6 => Ok(CHAR6[self.bits.fixed(6)? as usize].into()),
        }
    }
}

impl Abbreviation {
    fn new(operands: &[Operand]) -> Option<Self> {
        let (head, tail) = match operands {
            [.., Operand::Array, Operand::Scalar(Scalar::Literal(_))] => return None,
            [head @ .., Operand::Array, Operand::Scalar(element)] => (head, Tail::Array(*element)),
            [head @ .., Operand::Blob] => (head, Tail::Blob),
            _ => (operands, Tail::None),
        };
        let mut scalars = head.iter().map(|operand| match operand {
            Operand::Scalar(scalar) => Some(*scalar),
            Operand::Array | Operand::Blob => None,
        });
        Some(Abbreviation {
            code: scalars.next()??,
            scalars: scalars.collect::<Option<_>>()?,
            tail,
        })
    }
}

/// A string that is stored one character to an operand.
pub fn text(operands: &[u64]) -> String {
    lossy(&operands.iter().map(|&character| character as u8).collect::<Vec<_>>())
}
