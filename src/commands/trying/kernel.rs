//! The user's file, with the files of its directory that it includes. Nothing else of that directory
//! enters the sandbox.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::error::{Error, InFile};
use crate::formats::lossy;
use crate::limits;
use crate::run::{Part, Workshop};

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#[ \t]*include[ \t]*["<]([^">\r\n]+)[">]"#).expect("a valid pattern")
});
const SPIRV: &str = "spv";
const SPIRV_MAGIC: u32 = 0x0723_0203;

pub struct KernelFile {
    pub name: String,
    /// Its extension, in lower case.
    pub language: String,
    /// Each with its path from the kernel's directory.
    pub sources: Vec<(String, Vec<u8>)>,
    /// Has a copy of them.
    pub directory: Part,
}

impl KernelFile {
    pub fn read(path: &Path, workshop: &Workshop) -> Result<Self, Error> {
        let read = |path: &Path| {
            File::open(path).and_then(|it| limits::TEXT_FILE.read_all(it)).in_file(path)
        };
        let (content, home) = (read(path)?, path.parent().unwrap_or(Path::new("")));
        let name = lossy(path.file_name().unwrap_or_default().as_encoded_bytes());
        let language =
            lossy(path.extension().unwrap_or_default().as_encoded_bytes()).to_ascii_lowercase();
        let refusal = match content.first_chunk().map(|it| u32::from_le_bytes(*it)) {
            _ if content.trim_ascii().is_empty() => Some("it is empty"),
            magic if language == SPIRV => {
                (magic != Some(SPIRV_MAGIC)).then_some("it is not SPIR-V")
            }
            _ => content.contains(&0).then_some("it is a binary file, and not source text"),
        };
        refusal.map_or(Ok(()), |it| Err(Error::new(path.display(), it)))?;

        // The compilers go by the extension, in lower case.
        let name = Path::new(&name).with_extension(&language).display().to_string();
        let (mut sources, mut next) = (vec![(name.clone(), content)], 0);
        while let Some((includer, text)) = sources.get(next).cloned() {
            for included in INCLUDE.captures_iter(&text).map(|it| lossy(&it[1])) {
                let places =
                    [Path::new(&includer).with_file_name(&included), PathBuf::from(&included)];
                let found =
                    places.iter().filter_map(|it| within(it)).find(|it| home.join(it).is_file());
                if let Some(found) = found.filter(|it| sources.iter().all(|(known, _)| known != it))
                {
                    sources.push((found.clone(), read(&home.join(found))?));
                }
            }
            next += 1;
        }
        let directory = workshop.part().map_err(|cause| Error::new("try", cause))?;
        for (name, content) in &sources {
            let copy = directory.path().join(name);
            copy.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&copy, content))
                .in_file(&copy)?;
        }
        Ok(KernelFile { name, language, sources, directory })
    }
}

/// The path without `.` and `..`. `None` if it leaves the directory.
fn within(path: &Path) -> Option<String> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => plain.pop().then_some(())?,
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    plain.to_str().map(str::to_owned)
}
