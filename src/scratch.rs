//! Temporary files that an interrupt, a kill or a full disk does not leave behind.

use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::time::Duration;

use rustix::process::{Pid, Signal};

const PREFIX: &str = ".ocl-audit-";
const LOCK: &str = "lock";
const WORK: &str = "work";

/// The live directories. A file is only half-written while this lock is held.
static DIRECTORIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The programs that write into them.
static CHILDREN: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

fn directories() -> MutexGuard<'static, Vec<PathBuf>> {
    DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn builder() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX);
    builder
}

/// A temporary directory, removed when dropped, by [`clean_up_then`], or by a later run.
pub struct Directory {
    work: PathBuf,
    /// The kernel releases it when the process ends, however it ends.
    _lock: File,
    outer: tempfile::TempDir,
}

impl Directory {
    /// The first one of a run also clears those of runs that were killed.
    pub fn new() -> io::Result<Self> {
        static CLEARED: Once = Once::new();
        let directory = Directory::within(&env::temp_dir())?;
        let user = directory.work.metadata()?.uid();
        CLEARED.call_once(|| remove_abandoned(&env::temp_dir(), user));
        Ok(directory)
    }

    fn within(parent: &Path) -> io::Result<Self> {
        let mut directories = directories();
        // Private, so that apt, run by root, does not change to a user who cannot read the keyring.
        let outer = builder().permissions(PermissionsExt::from_mode(0o700)).tempdir_in(parent)?;
        directories.retain(|path| path.exists());
        directories.push(outer.path().to_owned());
        let lock = File::create(outer.path().join(LOCK))?;
        if lock.lock().is_err() {
            fs::remove_file(outer.path().join(LOCK))?;
        }
        let work = outer.path().join(WORK);
        fs::create_dir(&work)?;
        Ok(Directory { work, _lock: lock, outer })
    }

    pub fn path(&self) -> &Path {
        &self.work
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        remove(self.outer.path());
    }
}

/// Also what a package's script has made read-only, or nested deeper than we can keep open.
pub fn remove(directory: &Path) {
    if fs::remove_dir_all(directory).is_err() && directory.exists() {
        for command in [["chmod", "-R", "u+rwX"].as_slice(), &["rm", "-rf"]] {
            let mut program = Command::new(command[0]);
            let _ =
                program.args(&command[1..]).arg("--").arg(directory).stderr(Stdio::null()).status();
        }
    }
}

/// Starts a program in a process group of its own, which [`clean_up_then`] kills.
pub fn spawn(command: &mut Command) -> io::Result<Arc<Mutex<Child>>> {
    let mut children = CHILDREN.lock().unwrap_or_else(PoisonError::into_inner);
    let child = Arc::new(Mutex::new(command.process_group(0).spawn()?));
    children.retain(|it| it.strong_count() > 0);
    children.push(Arc::downgrade(&child));
    Ok(child)
}

/// Kills a program of [`spawn`], with all that it has left in the background.
pub fn kill_group(child: &Child) {
    let _ = rustix::process::kill_process_group(Pid::from_child(child), Signal::KILL);
}

/// A run takes its lock before it makes [`WORK`], so a free lock beside that has no living owner.
fn remove_abandoned(parent: &Path, user: u32) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user);
        let directory = entry.path();
        if is_ours
            && directory.join(WORK).is_dir()
            && let Ok(lock) = File::options().write(true).open(directory.join(LOCK))
            && lock.try_lock().is_ok()
        {
            remove(&directory);
        }
    }
}

/// Replaces `path` with all that `write` gives, or leaves it as it was.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let _no_interrupt = directories();
    let directory = path
        .parent()
        .filter(|directory| *directory != "")
        .unwrap_or(Path::new("."))
        .canonicalize()?;
    let mut file = builder()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)
        // The temporary name that the error carries means nothing to the user.
        .map_err(|error| io::Error::from(error.kind()))?;
    let mut buffered = BufWriter::new(file.as_file_mut());
    write(&mut buffered).and_then(|()| buffered.flush())?;
    drop(buffered);
    file.persist(path)?;
    Ok(())
}

/// Removes every temporary directory, and lets no new file start while `exit` runs.
pub fn clean_up_then(exit: impl FnOnce()) {
    let (directories, children) =
        (directories(), CHILDREN.lock().unwrap_or_else(PoisonError::into_inner));
    let children = Vec::from_iter(children.iter().filter_map(Weak::upgrade));
    // Their threads wait for these locks, and so write nothing more.
    let held =
        Vec::from_iter(children.iter().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner)));
    held.iter().for_each(|child| kill_group(child));
    // What those have started dies a moment later, and may write until then.
    for pause in [0, 100, 500, 2000].map(Duration::from_millis) {
        if directories.iter().any(|it| it.exists()) {
            std::thread::sleep(pause);
            directories.iter().for_each(|it| remove(it));
        }
    }
    exit();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_directories_of_dead_runs_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let live = Directory::within(parent.path()).unwrap();
        let make = |name: &str, parts: &[&str]| {
            let directory = parent.path().join(name);
            fs::create_dir(&directory).unwrap();
            for &part in parts {
                let path = directory.join(part);
                if part == LOCK { fs::write(path, "") } else { fs::create_dir(path) }.unwrap();
            }
            directory
        };
        let dead = make(".ocl-audit-dead", &[LOCK, WORK]);
        let kept = [
            live.path().to_owned(),
            make(".ocl-audit-starting", &[LOCK]),
            make(".ocl-audit-without-locks", &[WORK]),
            make("other", &[LOCK, WORK]),
        ];
        std::os::unix::fs::symlink("other", parent.path().join(".ocl-audit-link")).unwrap();
        let user = dead.metadata().unwrap().uid();
        remove_abandoned(parent.path(), user + 1);
        assert!(dead.exists());
        remove_abandoned(parent.path(), user);
        assert!(!dead.exists());
        assert!(kept.iter().all(|path| path.exists()));
    }
}
