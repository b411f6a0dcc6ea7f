//! Fixed-width and variable-width integers from a stream of bits.

use std::borrow::Cow;

use std::io;

use crate::formats::bytes::ReadAt;
use crate::formats::{ReadError, Region, Result};

/// Small, because most of a module is skipped.
const WINDOW: u64 = 4096;
pub const WIDEST: u64 = 32;

pub struct Bits<'a> {
    region: Region<'a>,
    window: Cow<'a, [u8]>,
    window_start: u64,
    /// In bits from the start of the region.
    position: u64,
}

impl<'a> Bits<'a> {
    pub fn new(region: Region<'a>, offset: u64) -> Self {
        Bits { region, window: Cow::Borrowed(&[]), window_start: 0, position: offset * 8 }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn left(&self) -> u64 {
        (self.region.len() * 8).saturating_sub(self.position)
    }

    pub fn malformed(&self, what: &str) -> ReadError {
        self.region.malformed(self.position / 8, what)
    }

    /// `width` is at most [`WIDEST`].
    #[inline]
    pub fn fixed(&mut self, width: u64) -> Result<u64> {
        let index = usize::try_from(self.position / 8 - self.window_start).unwrap_or(usize::MAX);
        let word = match self.window.get(index..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => self.refill(width)?,
        };
        let value = (word >> (self.position % 8)) & ((1 << width) - 1);
        self.position += width;
        Ok(value)
    }

    #[cold]
    fn refill(&mut self, width: u64) -> Result<u64> {
        if width > self.left() {
            return Err(self.malformed("cut short"));
        }
        self.window_start = self.position / 8;
        self.window = self.region.peek(self.window_start, WINDOW)?;
        let mut word = [0; 8];
        let length = self.window.len().min(word.len());
        word[..length].copy_from_slice(&self.window[..length]);
        Ok(u64::from_le_bytes(word))
    }

    /// `width` is from 2 to [`WIDEST`].
    #[inline]
    pub fn variable(&mut self, width: u64) -> Result<u64> {
        let continues = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0);
        while shift < 64 {
            let piece = self.fixed(width)?;
            value |= (piece & (continues - 1)) << shift;
            if piece & continues == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(self.malformed("a number is wider than 64 bits"))
    }

    /// Passes over `count` numbers of 6-bit pieces. Constant data is most of what a module has
    /// outside its functions, so five pieces are looked at in one step.
    pub fn skip_variable_6(&mut self, mut count: u64) -> Result<()> {
        const PIECES: u64 = 5;
        const CONTINUES: u64 = 0b100000_100000_100000_100000_100000;
        while count >= PIECES {
            count -= PIECES - u64::from((self.fixed(PIECES * 6)? & CONTINUES).count_ones());
        }
        (0..count).try_for_each(|_| self.variable(6).map(drop))
    }

    /// Takes `count` characters of `width` bits without reading them.
    pub fn take_characters(&mut self, count: u64, width: u64) -> Result<Array<'a>> {
        if count > self.left() / width {
            return Err(self.malformed("cut short"));
        }
        let characters =
            Array { region: self.region, position: self.position, width: Some(width), count };
        self.position += count * width;
        Ok(characters)
    }

    /// The array of `count` numbers in 6-bit pieces that starts here.
    pub fn numbers(&self, count: u64) -> Array<'a> {
        Array { region: self.region, position: self.position, width: None, count }
    }

    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// Takes whole bytes, from an aligned position, without reading them.
    pub fn take(&mut self, length: u64) -> Result<Region<'a>> {
        let bytes = self.region.slice(self.position / 8, length)?;
        self.position += length * 8;
        Ok(bytes)
    }
}

/// An array that was passed over. It need not start or end at a byte.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    region: Region<'a>,
    position: u64,
    /// That of a character. Numbers have none.
    width: Option<u64>,
    count: u64,
}

impl Array<'_> {
    pub fn len(&self) -> u64 {
        self.count
    }

    /// Lends it as it lies in a little-endian machine's memory. Numbers are taken to be as wide as
    /// the largest of them requires.
    pub fn with_bytes(&self, read: impl FnOnce(Region) -> Result<()>) -> Result<()> {
        if self.width.is_some() {
            return read(Region::of(self, self.count));
        }
        let numbers = || {
            let mut bits = Bits { position: self.position, ..Bits::new(self.region, 0) };
            (0..self.count).map(move |_| bits.variable(6))
        };
        let all_bits = numbers().try_fold(1, |all, number| Result::Ok(all | number?))?;
        let width = (all_bits.ilog2() as usize / 8 + 1).next_power_of_two();
        crate::limits::TABLE.check(self.count * width as u64)?;
        let mut bytes = Vec::new();
        for number in numbers() {
            bytes.extend(&number?.to_le_bytes()[..width]);
        }
        read(Region::from(bytes.as_slice()))
    }
}

impl ReadAt for Array<'_> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let width = self.width.unwrap_or(8);
        let position = self.position + offset * width;
        let mut bits = Bits { position, ..Bits::new(self.region, 0) };
        for byte in buffer {
            *byte = bits.fixed(width).map_err(io::Error::other)? as u8;
        }
        Ok(())
    }
}
