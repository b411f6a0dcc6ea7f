//! The members of a static library.

use goblin::archive::{MemberHeader, SIZEOF_HEADER};
use scroll::Pread;

use super::{Region, Result};

pub const MAGIC: &[u8] = b"!<arch>\n";

pub fn for_each_member(archive: Region, mut visit: impl FnMut(Region) -> Result<()>) -> Result<()> {
    let mut offset = MAGIC.len() as u64;
    while offset < archive.len() {
        let damaged = || archive.malformed(offset, "damaged archive member header");
        let bytes = archive.read(offset, SIZEOF_HEADER as u64)?;
        let header: MemberHeader = bytes.pread(0).map_err(|_| damaged())?;
        let size = header.size().map_err(|_| damaged())? as u64;
        let member = archive.slice(offset + SIZEOF_HEADER as u64, size)?;
        // BSD archives put a long name in front of the content.
        let long_name = header.name().ok().and_then(|name| name.strip_prefix("#1/"));
        let name_length = long_name.and_then(|length| length.trim().parse().ok());
        visit(member.tail(name_length.unwrap_or(0))?)?;
        offset += SIZEOF_HEADER as u64 + size.next_multiple_of(2);
    }
    Ok(())
}
