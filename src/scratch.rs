//! Temporary files that an interrupt or a full disk does not leave behind.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The live folders. A file is only half-written while this lock is held.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn builder() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".ocl-audit-");
    builder
}

/// A temporary folder, removed when dropped or by [`clean_up_then`].
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> io::Result<Self> {
        let mut folders = folders();
        let folder = builder().tempdir()?;
        folders.retain(|path| path.exists());
        folders.push(folder.path().to_owned());
        Ok(Folder(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// Replaces `path` with all that `write` gives, or leaves it as it was.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let _no_interrupt = folders();
    let folder =
        path.parent().filter(|folder| *folder != "").unwrap_or(Path::new(".")).canonicalize()?;
    let mut file = builder()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        // The temporary name that the error carries means nothing to the user.
        .map_err(|error| io::Error::from(error.kind()))?;
    let mut buffered = BufWriter::new(file.as_file_mut());
    write(&mut buffered).and_then(|()| buffered.flush())?;
    drop(buffered);
    file.persist(path)?;
    Ok(())
}

/// Removes every temporary folder, and lets no new file start while `exit` runs.
pub fn clean_up_then(exit: impl FnOnce()) {
    let folders = folders();
    for folder in folders.iter() {
        let _ = fs::remove_dir_all(folder);
    }
    exit();
}
