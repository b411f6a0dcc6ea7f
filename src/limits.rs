//! The sizes past which an input is refused, or a file in it is a gap. `docs/limits.md` is generated from them.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// An upper bound on one property of an input. As an error it says that the bound was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("over the limit on {what}: {maximum}")]
pub struct Limit {
    pub what: &'static str,
    pub maximum: Amount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Bytes(u64),
    Count(u64),
}

pub const CONTROL_MEMBER: Limit = bytes("the control member, expanded", 64 * MIB);
pub const DATA_MEMBER: Limit = bytes("the data member, expanded", 32 * GIB);
pub const ENTRIES: Limit = count("entries in a package", 1_000_000);
pub const WINDOW: Limit = bytes("the decompressor window", GIB);
pub const NESTED_WINDOW: Limit = bytes("the decompressor window inside a file", 128 * MIB);
pub const DEPTH: Limit = count("containers inside one another", 16);
/// A file may expand to this many times its size, and [`EXPANSION`] more.
pub const EXPANSION_FACTOR: u64 = 100;
pub const EXPANSION: Limit = bytes("a file's expansion beyond 100 times its size", 256 * MIB);
pub const TOTAL_EXPANSION: Limit = bytes("the expansion of all files in a package", 32 * GIB);
pub const BLOCK_NESTING: Limit = count("nesting of bitcode blocks", 64);
pub const LINKS_FOLLOWED: Limit = count("links followed", 40);
pub const LOADS: Limit = count("libraries that the files of a package load, added up", 2_000_000);
pub const TAR_HEADER: Limit = bytes("the headers of one tar entry", MIB);
pub const PATH: Limit = bytes("a path or link target", 4096);
pub const NAMES: Limit = bytes("all paths in a package", 256 * MIB);
pub const MODULES: Limit = count("modules and code objects in a package", 100_000);
pub const FACTS: Limit = bytes("the facts of a package", 512 * MIB);
pub const TABLE: Limit = bytes("one symbol or string table", 64 * MIB);
pub const MODULE_ITEMS: Limit = count("values or metadata in a module", 4_000_000);
pub const RECORD_OPERANDS: Limit = count("operands of a record that is read", 1_000_000);
pub const ABBREVIATIONS: Limit = count("abbreviation operands in a module", 16_384);
pub const DISTINCT_STRINGS: Limit = count("distinct matches of a pattern in a file", 4096);
pub const TEXT_FILE: Limit = bytes("a control, .changes, policy or override file", 16 * MIB);
pub const PACKAGING: Limit = bytes("debian/ or the diff of a source package, expanded", 256 * MIB);
pub const MAKEFILE_LINES: Limit = count("lines of debian/rules", 100_000);
pub const INCLUDES: Limit = count("makefiles that debian/rules includes", 1000);
pub const BUILD_LOG: Limit = bytes("a build log, expanded", 32 * GIB);
pub const LOG_LINE: Limit = bytes("one line of a build log", 4 * MIB);
pub const COMPILE_LINES: Limit =
    bytes("the distinct device compile lines of a build log", 64 * MIB);
pub const CRASH_LOG: Limit = bytes("a log given to triage", 64 * MIB);
pub const SAVED_FACTS: Limit = bytes("saved JSON", GIB);
pub const FEW_USERS: Limit = count("reverse dependencies, at any depth, that are all read", 50);
pub const DIRECT_USERS: Limit = count("direct reverse dependencies that are read", 600);
pub const PROBE_SECONDS: Limit = count("seconds of one probe", 600);
pub const PROBE_MEMORY: Limit = bytes("the memory of a probe", 6 * GIB);
pub const PROBE_PROCESSES: Limit = count("processes of a probe", 500);
pub const PROBE_DISK: Limit = bytes("what scripts may add to a root", GIB);
pub const NARROWING_SECONDS: Limit = count("seconds to narrow a failure down to builtins", 120);
pub const PROBED_USERS: Limit = count("reverse dependencies that are probed", 10);
pub const PROBE_FILE: Limit = bytes("a probe's /tmp", GIB);
pub const HOME_CACHE: Limit = bytes("the ~/.cache that a probe leaves for the next", 64 * MIB);
pub const PROBE_OUTPUT: Limit = bytes("the output of a probe", MIB);
pub const KEPT_DEBS: Limit = bytes("the packages that the cache keeps for probes", 4 * GIB);

#[cfg(test)]
pub const ALL: &[Limit] = &[
    CONTROL_MEMBER,
    DATA_MEMBER,
    ENTRIES,
    WINDOW,
    NESTED_WINDOW,
    DEPTH,
    EXPANSION,
    TOTAL_EXPANSION,
    BLOCK_NESTING,
    LINKS_FOLLOWED,
    LOADS,
    TAR_HEADER,
    PATH,
    NAMES,
    MODULES,
    FACTS,
    TABLE,
    MODULE_ITEMS,
    RECORD_OPERANDS,
    ABBREVIATIONS,
    DISTINCT_STRINGS,
    TEXT_FILE,
    PACKAGING,
    MAKEFILE_LINES,
    INCLUDES,
    BUILD_LOG,
    LOG_LINE,
    COMPILE_LINES,
    CRASH_LOG,
    SAVED_FACTS,
    FEW_USERS,
    DIRECT_USERS,
    PROBE_SECONDS,
    PROBE_MEMORY,
    PROBE_PROCESSES,
    PROBE_DISK,
    NARROWING_SECONDS,
    PROBED_USERS,
    PROBE_FILE,
    HOME_CACHE,
    PROBE_OUTPUT,
    KEPT_DEBS,
];

const fn bytes(what: &'static str, maximum: u64) -> Limit {
    Limit { what, maximum: Amount::Bytes(maximum) }
}

const fn count(what: &'static str, maximum: u64) -> Limit {
    Limit { what, maximum: Amount::Count(maximum) }
}

impl Limit {
    pub const fn value(self) -> u64 {
        let (Amount::Bytes(value) | Amount::Count(value)) = self.maximum;
        value
    }

    pub fn check(self, value: impl TryInto<u64>) -> Result<(), Limit> {
        match value.try_into() {
            Ok(value) if value <= self.value() => Ok(()),
            _ => Err(self),
        }
    }

    /// A reader that fails past the limit, where `Read::take` would end in silence.
    pub fn guard<R: Read>(self, inner: R) -> Guarded<R> {
        Guarded { inner, limit: self, consumed: 0 }
    }

    pub fn read_all(self, reader: impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.guard(reader).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A file whose size is past the limit is refused unread. A pipe has no size, so it is guarded.
    pub fn read_file(self, path: &Path) -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        self.check(file.metadata()?.len())?;
        self.read_all(file)
    }
}

impl From<Limit> for io::Error {
    fn from(limit: Limit) -> Self {
        io::Error::other(limit)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Amount::Bytes(n) if n >= GIB => write!(f, "{} GiB", n / GIB),
            Amount::Bytes(n) if n >= MIB => write!(f, "{} MiB", n / MIB),
            Amount::Bytes(n) => write!(f, "{n} bytes"),
            Amount::Count(n) => f.write_str(&crate::phrases::grouped(n)),
        }
    }
}

pub struct Guarded<R> {
    inner: R,
    limit: Limit,
    consumed: u64,
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.consumed += length as u64;
        self.limit.check(self.consumed)?;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_passes_the_limit_itself_and_refuses_one_byte_more() {
        assert_eq!(PATH.read_all(io::repeat(0).take(4096)).unwrap().len(), 4096);
        let error = PATH.read_all(io::repeat(0).take(4097)).unwrap_err();
        assert_eq!(error.to_string(), "over the limit on a path or link target: 4096 bytes");
    }
}
