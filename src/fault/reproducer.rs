//! What a person needs to repeat a failure without this tool.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reproducer {
    /// For its directory.
    pub name: String,
    /// The lines of a shell script, which expects the files beside it.
    pub script: Vec<String>,
    /// Each with its path from the script.
    pub sources: Vec<(String, Vec<u8>)>,
    /// The packages that no archive has, each with its name beside the script.
    pub packages: Vec<(String, PathBuf)>,
}

impl Reproducer {
    pub const SCRIPT: &str = "repeat.sh";

    pub fn write(&self, directory: &Path) -> io::Result<()> {
        let script = (Self::SCRIPT.to_owned(), (self.script.join("\n") + "\n").into_bytes());
        for (name, content) in self.sources.iter().chain([&script]) {
            let path = directory.join(name);
            fs::create_dir_all(path.parent().unwrap_or(directory))?;
            fs::write(path, content)?;
        }
        self.packages
            .iter()
            .try_for_each(|(name, file)| fs::copy(file, directory.join(name)).map(drop))?;
        fs::set_permissions(directory.join(Self::SCRIPT), fs::Permissions::from_mode(0o755))
    }
}
