//! Runs a program to its end, and kills it if it takes too much time, memory, disk or output, or starts
//! too many processes. Resource limits would not do: root is exempt from some, and a program that
//! meets one only fails.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::PoisonError;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::formats::lossy;
use crate::graph::walk;
use crate::limits::{PROBE_DISK, PROBE_MEMORY, PROBE_OUTPUT, PROBE_PROCESSES, PROBE_SECONDS};
use crate::scratch;

const PAUSE: Duration = Duration::from_millis(4);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// With less than this, the disk counts as full.
const LEAST_ROOM: u64 = 64 << 20;

pub struct Ended {
    pub end: End,
    /// Standard output and standard error together.
    pub output: String,
}

#[derive(PartialEq)]
pub enum End {
    /// As a shell gives it: 128 and the number, for a signal.
    Status(i32),
    /// It was killed, for this reason.
    OverLimit(String),
}

/// What a program may take besides the fixed limits.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    pub seconds: u64,
    /// A directory on disk that it can write to, and the bytes that it is expected to need there.
    pub disk: Option<(&'a Path, u64)>,
}

impl Ended {
    pub fn is_success(&self) -> bool {
        self.end == End::Status(0)
    }

    /// The limit that it passed, or else its last line.
    pub fn reason(&self) -> &str {
        match &self.end {
            End::OverLimit(reason) => reason,
            End::Status(_) => {
                self.output.lines().rfind(|it| !it.trim().is_empty()).unwrap_or("no output")
            }
        }
    }
}

/// `OCL_AUDIT_PROBE_SECONDS` is for machines much slower or faster than usual.
pub fn usual_seconds() -> u64 {
    let given =
        env::var("OCL_AUDIT_PROBE_SECONDS").ok().and_then(|it| it.trim().parse::<u32>().ok());
    given.filter(|&it| it > 0).map_or(PROBE_SECONDS.value(), u64::from)
}

/// An error is the machine's, and says nothing of the program.
pub fn run(mut command: Command, allowance: Allowance) -> Result<Ended, String> {
    let mut watch = || -> io::Result<Ended> {
        // With a pipe, a child in the background would keep us waiting.
        let log = tempfile::tempfile()?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let (room, start, child) = (room()?, Instant::now(), scratch::spawn(&mut command)?);
        let child = || child.lock().unwrap_or_else(PoisonError::into_inner);
        let watch = Watch { allowance, start, room, log, process: child().id() };
        let mut looked = start;
        let end = loop {
            if let Some(status) = child().try_wait()? {
                let code = status.code().or(status.signal().map(|it| 128 + it)).unwrap_or_default();
                break watch.excess_of_files().map_or(End::Status(code), End::OverLimit);
            }
            if looked.elapsed() > BETWEEN_LOOKS {
                looked = Instant::now();
                if let Some(reason) = watch.excess() {
                    break End::OverLimit(reason);
                }
            }
            thread::sleep(PAUSE);
        };
        scratch::kill_group(&child());
        child().wait()?;
        if end != End::Status(0) && is_disk_full() {
            return Err(io::Error::other("the disk of TMPDIR is full"));
        }
        Ok(Ended { end, output: watch.output()? })
    };
    watch().map_err(|cause| format!("cannot run it: {cause}"))
}

struct Watch<'a> {
    allowance: Allowance<'a>,
    start: Instant,
    /// The free bytes at the start.
    room: u64,
    log: File,
    process: u32,
}

impl Watch<'_> {
    fn excess(&self) -> Option<String> {
        let (seconds, memory) = (self.allowance.seconds, memory_of_each(self.process));
        let excess =
            PROBE_PROCESSES.check(memory.len()).and(PROBE_MEMORY.check(memory.iter().sum::<u64>()));
        (excess.err().map(|limit| limit.to_string()))
            .or_else(|| {
                (self.start.elapsed().as_secs() >= seconds)
                    .then(|| format!("it did not end within {seconds} s"))
            })
            .or_else(|| is_disk_full().then(String::new))
            .or_else(|| self.excess_of_files())
    }

    fn excess_of_files(&self) -> Option<String> {
        let output = PROBE_OUTPUT.check(self.log.metadata().map_or(0, |it| it.len()));
        let disk = self.allowance.disk.map_or(Ok(()), |(directory, expected)| {
            // Others use the disk too, so its free space only tells when it is worth counting.
            let may_be_over =
                PROBE_DISK.check(self.room.saturating_sub(room().unwrap_or(0))).is_err();
            PROBE_DISK.check(if may_be_over {
                size_of(directory).saturating_sub(expected)
            } else {
                0
            })
        });
        output.and(disk).err().map(|limit| limit.to_string())
    }

    fn output(&self) -> io::Result<String> {
        let (mut log, mut bytes) = (&self.log, Vec::new());
        io::Seek::rewind(&mut log)?;
        log.take(PROBE_OUTPUT.value()).read_to_end(&mut bytes)?;
        Ok(lossy(&bytes))
    }
}

/// The free bytes in TMPDIR.
fn room() -> io::Result<u64> {
    let disk = rustix::fs::statvfs(env::temp_dir())?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

fn is_disk_full() -> bool {
    room().is_ok_and(|it| it < LEAST_ROOM)
}

/// In bytes. du copes with any depth.
pub fn size_of(directory: &Path) -> u64 {
    let output =
        Command::new("du").args(["-sB1", "--"]).arg(directory).stderr(Stdio::null()).output();
    output.ok().and_then(|it| lossy(&it.stdout).split('\t').next()?.parse().ok()).unwrap_or(0)
}

/// The private bytes of a process, of each of its descendants, and of the rest of its group.
fn memory_of_each(leader: u32) -> Vec<u64> {
    let mut children: HashMap<usize, Vec<usize>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(process) = entry.file_name().to_str().and_then(|it| it.parse().ok()) else {
            continue;
        };
        let stat = fs::read(entry.path().join("stat")).map(|it| lossy(&it)).unwrap_or_default();
        // After the name come the state, the parent and the group.
        let related = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(1).take(2);
        related
            .filter_map(|it| it.parse().ok())
            .for_each(|it| children.entry(it).or_default().push(process));
    }
    let private_bytes = |process: usize| {
        let status = lossy(&fs::read(format!("/proc/{process}/status")).ok()?);
        let line = status.lines().find_map(|it| it.strip_prefix("RssAnon:"))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    };
    let all = walk([leader as usize], |it| children.get(&it).cloned().unwrap_or_default());
    all.map(|it| private_bytes(it).unwrap_or(0)).collect()
}
