//! Runs a shell script in bubblewrap's sandbox: no network, no privilege, and nothing of the user's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::seccomp;
use super::watch::{self, Allowance, End, Ended};
use crate::input::Archive;
use crate::limits::PROBE_FILE;

const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";
const ENTER: &str = include_str!("enter.sh");
const ISOLATION: &str = "--unshare-all --unshare-user --uid 0 --gid 0 --die-with-parent --new-session \
    --hostname probe --cap-drop ALL";
/// dpkg writes into read-only directories. These reach only the files of our own user.
const AS_ROOT: &str = "--cap-add CAP_DAC_OVERRIDE --cap-add CAP_FOWNER --seccomp 3";
/// Each must be a directory in a root, to have something mounted on it.
pub const MOUNT_POINTS: [&str; 4] = ["dev", "proc", "sys", "tmp"];
/// Emulated programs are about this many times slower.
const EMULATION_FACTOR: u64 = 5;
/// What the tools may say when a container or a security module stands in their way, and the cure.
const CURES: [(&[&str], &str); 2] = [
    (
        &["uid map"],
        "AppArmor forbids it; as root, run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    ),
    (&["bwrap:", "unshare:", "mount:"], "in Docker, start the container with --privileged"),
];

/// A way to run the programs of one architecture.
#[derive(Clone, Default)]
pub struct Sandbox {
    pub is_emulated: bool,
    /// qemu's entry for binfmt_misc, if the system has not registered it.
    registration: Option<PathBuf>,
}

/// What a script sees as `/`.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// The programs of this system, read-only.
    HostTools,
    ReadOnly(&'a Path),
    Writable(&'a Path),
}

/// A script, with all that it is given.
#[derive(Default)]
pub struct Call<'a> {
    pub script: &'a str,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'a str, String)>,
    /// Directories of the host, each with its place below /tmp.
    pub readable: Vec<(&'a Path, &'a str)>,
    pub writable: Option<(&'a Path, &'a str)>,
    /// The bytes that what is writable should hold at its end.
    pub expected_size: u64,
}

fn find(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or(PATH.into());
    env::split_paths(&path)
        .filter(|it| it.is_absolute())
        .map(|it| it.join(program))
        .find(|it| it.is_file())
}

impl Sandbox {
    /// Fails if none can be made here, or the architecture cannot be emulated.
    pub fn of(architecture: &str) -> Result<Self, String> {
        find("bwrap").ok_or("bwrap is not installed; run `apt-get install bubblewrap`")?;
        Sandbox::default().check().map_err(|cause| {
            let cure = CURES.iter().find(|(signs, _)| signs.iter().any(|it| cause.contains(it)));
            let cure = cure.map_or(String::new(), |(_, cure)| format!(": {cure}"));
            format!("no sandbox can be made here, so nothing is run ({cause}){cure}")
        })?;
        let native = Archive::native_architecture()?;
        if [&native, "all"].contains(&architecture) || (native == "amd64" && architecture == "i386")
        {
            return Ok(Sandbox::default());
        }
        Sandbox::emulating(architecture)
    }

    fn emulating(architecture: &str) -> Result<Self, String> {
        let processor = match architecture {
            "amd64" => "x86_64",
            "arm64" => "aarch64",
            "armel" | "armhf" => "arm",
            "loong64" => "loongarch64",
            "powerpc" => "ppc",
            "ppc64el" => "ppc64le",
            other => other,
        };
        // Without the flag F, the emulator and its libraries would have to be in the root.
        let registered = fs::read_to_string(format!("/proc/sys/fs/binfmt_misc/qemu-{processor}"))
            .unwrap_or_default();
        if registered.starts_with("enabled")
            && registered.lines().any(|it| it.starts_with("flags:") && it.contains('F'))
        {
            return Ok(Sandbox { is_emulated: true, registration: None });
        }
        let files = ["lib/binfmt.d", "share/qemu/binfmt.d"]
            .map(|it| PathBuf::from(format!("/usr/{it}/qemu-{processor}.conf")));
        let has_flag = |file: &PathBuf| {
            fs::read_to_string(file)
                .is_ok_and(|it| it.rsplit(':').next().is_some_and(|it| it.contains('F')))
        };
        let registration = files.into_iter().find(has_flag).ok_or_else(|| {
            format!("{architecture} needs a static emulator; run `apt-get install qemu-user-binfmt`, or on Debian 12 \
                `apt-get install qemu-user-static`")
        })?;
        let sandbox = Sandbox { is_emulated: true, registration: Some(registration) };
        let refusal = |cause| {
            format!(
                "before Linux 6.7, root must register qemu-{processor} with binfmt_misc: {cause}"
            )
        };
        sandbox.check().map(|()| sandbox).map_err(refusal)
    }

    fn check(&self) -> Result<(), String> {
        let ended = self.run(View::HostTools, &Call { script: "true", ..Call::default() })?;
        if ended.is_success() { Ok(()) } else { Err(ended.reason().to_owned()) }
    }

    /// An error means that the script was not started.
    pub fn run(&self, view: View, call: &Call) -> Result<Ended, String> {
        let filter = tempfile::NamedTempFile::new()
            .and_then(|it| fs::write(&it, seccomp::filter()).map(|()| it));
        let filter = filter.map_err(|cause| format!("cannot write a temporary file: {cause}"))?;
        let mut command =
            entering(self.needs_a_namespace(), filter.path(), self.registration.as_deref());
        command
            .arg(find("bwrap").unwrap_or_default())
            .args(ISOLATION.split(' '))
            .args(AS_ROOT.split(' '));
        command.args(mounts(view, call)?);
        // bubblewrap's own processes can be read from inside, so the variables are set for it too.
        command.env_clear().envs([("PATH", PATH), ("HOME", "/tmp")]).current_dir("/");
        add_script(command.arg("--"), call);

        let writable = if let View::Writable(root) = view {
            Some(root)
        } else {
            call.writable.map(|(it, _)| it)
        };
        let seconds = watch::usual_seconds() * if self.is_emulated { EMULATION_FACTOR } else { 1 };
        let ended = watch::run(
            command,
            Allowance { seconds, disk: writable.map(|it| (it, call.expected_size)) },
        )?;
        match ended
            .output
            .strip_prefix("bwrap: ")
            .filter(|it| it.lines().count() == 1 && ended.end == End::Status(1))
        {
            Some(cause) => Err(format!("bwrap: {}", cause.trim())),
            None => Ok(ended),
        }
    }

    fn needs_a_namespace(&self) -> bool {
        self.registration.is_some() || rustix::process::geteuid().is_root()
    }
}

/// For `--installed`, which runs what the user has installed already, with its GPU.
pub fn run_unconfined(directory: &Path, call: &Call) -> Result<Ended, String> {
    let mut command = entering(false, Path::new(""), None);
    // If we are killed, timeout is told, and passes that on to its process group.
    command.args(["timeout", "0"]).current_dir(directory);
    command.envs(["HOME", "TMPDIR", "XDG_CACHE_HOME"].map(|name| (name, directory)));
    add_script(&mut command, call);
    watch::run(command, Allowance { seconds: watch::usual_seconds(), disk: Some((directory, 0)) })
}

/// The start of a command. What is added to it runs without our open files, and dies with us.
fn entering(needs_a_namespace: bool, filter: &Path, registration: Option<&Path>) -> Command {
    let mut command = Command::new("/usr/bin/setpriv");
    command.args(["--pdeathsig", "TERM", "prlimit", "--core=0", "--"]);
    if needs_a_namespace {
        command.args(["unshare", "--map-root-user", "--mount"]);
    }
    command.args([
        "bash",
        "-c",
        ENTER,
        "enter",
        if needs_a_namespace { "namespace" } else { "none" },
    ]);
    command.arg(filter).arg(registration.unwrap_or(Path::new("")));
    command
}

fn add_script(command: &mut Command, call: &Call) {
    command.env("LC_ALL", "C.UTF-8").envs(call.variables.iter().cloned());
    command.args(["/bin/sh", "-c", call.script, "probe"]).args(&call.arguments);
}

fn mounts(view: View, call: &Call) -> Result<Vec<OsString>, String> {
    let mut words = Vec::<OsString>::new();
    // bubblewrap starts in another directory.
    let bind = |how: &str, from: &Path, to: &str| {
        [how.into(), std::path::absolute(from).unwrap_or_default().into(), to.into()]
    };
    match view {
        View::HostTools => {
            let system = ["/usr", "/bin", "/sbin", "/lib", "/lib64"];
            words
                .extend(system.into_iter().flat_map(|it| bind("--ro-bind-try", Path::new(it), it)));
        }
        View::ReadOnly(root) => words.extend(bind("--ro-bind", checked(root)?, "/")),
        View::Writable(root) => words.extend(bind("--bind", checked(root)?, "/")),
    }
    let (size, cpu) = (PROBE_FILE.value(), "/sys/devices/system/cpu");
    let system = format!(
        "--proc /proc --dev /dev --size {size} --tmpfs /dev/shm --remount-ro /dev --size {size} --tmpfs /tmp \
         --tmpfs /sys --ro-bind-try {cpu} {cpu} --remount-ro /sys"
    );
    words.extend(system.split(' ').map(OsString::from));
    words.extend(call.readable.iter().flat_map(|(from, to)| bind("--ro-bind", from, to)));
    words.extend(call.writable.iter().flat_map(|(from, to)| bind("--bind", from, to)));
    Ok(words)
}

/// A link in place of a mount point would be followed outside the root.
fn checked(root: &Path) -> Result<&Path, String> {
    let is_directory = |name: &&str| root.join(name).symlink_metadata().is_ok_and(|it| it.is_dir());
    MOUNT_POINTS
        .iter()
        .find(|it| !is_directory(it))
        .map_or(Ok(root), |it| Err(format!("its /{it} is no directory")))
}
