//! GNU notes: the build id and the control-flow protection properties.

use goblin::elf::header::{EM_386, EM_AARCH64, EM_X86_64};
use goblin::elf::note::{NT_GNU_BUILD_ID, NoteDataIterator};
use goblin::elf::program_header::PT_NOTE;
use scroll::Pread;

use super::Elf;
use super::layout::Layout;
use crate::formats::Result;

const NT_GNU_PROPERTY: u32 = 5;
const AARCH64_FEATURES: u32 = 0xc000_0000;
const X86_FEATURES: u32 = 0xc000_0002;
const LONGEST_NOTES: u64 = 4096;

pub fn read(layout: &Layout, elf: &mut Elf) -> Result<()> {
    let named = [".note.gnu.build-id", ".note.gnu.property"].map(|name| layout.named(name));
    let sections = named.iter().flatten().map(|it| (it.sh_offset, it.sh_size, it.sh_addralign));
    // A debug file has its notes only as sections.
    let segments =
        layout.segments.iter().filter(|it| it.p_type == PT_NOTE && layout.sections.is_empty());
    for (offset, size, alignment) in
        sections.chain(segments.map(|it| (it.p_offset, it.p_filesz, it.p_align)))
    {
        let data = layout.file.slice(offset, size)?.peek(0, LONGEST_NOTES)?;
        let alignment = if alignment == 8 { 8 } else { 4 };
        let notes = NoteDataIterator {
            data: &data,
            size: data.len(),
            offset: 0,
            ctx: (alignment, layout.context),
        };
        for note in notes.map_while(|note| note.ok()).filter(|note| note.name == "GNU") {
            match note.n_type {
                NT_GNU_BUILD_ID => elf.build_id = Some(hex::encode(note.desc)),
                NT_GNU_PROPERTY => read_properties(note.desc, layout, elf),
                _ => {}
            }
        }
    }
    Ok(())
}

fn read_properties(mut properties: &[u8], layout: &Layout, elf: &mut Elf) {
    let (wanted, marks) = match layout.header.e_machine {
        EM_386 | EM_X86_64 => (X86_FEATURES, ["ibt", "shstk"]),
        EM_AARCH64 => (AARCH64_FEATURES, ["bti", "pac"]),
        _ => return,
    };
    let word = |bytes: &[u8], offset| bytes.pread_with::<u32>(offset, layout.context.le).ok();
    while let (Some(kind), Some(size), Some(bits)) =
        (word(properties, 0), word(properties, 4), word(properties, 8))
    {
        for (bit, mark) in marks.iter().enumerate() {
            if kind == wanted && bits >> bit & 1 == 1 {
                elf.mark(mark);
            }
        }
        let length = (8 + u64::from(size)).next_multiple_of(layout.context.size() as u64);
        properties = &properties[length.min(properties.len() as u64) as usize..];
    }
}
