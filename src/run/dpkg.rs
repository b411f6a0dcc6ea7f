//! Has a root's own dpkg install, upgrade and remove packages, with every script and trigger.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::sandbox::{Call, Sandbox, View};
use super::verdict::{Attempt, Verdict};
use super::watch::size_of;
use super::workshop::{Part, Workshop, no_room};
use crate::input::archive::{Action, Plan, Resolver};
use crate::input::pool;
use crate::limits;

/// What debootstrap does before dpkg can run: it unpacks the Essential packages with the host's tools.
const EXTRACT: &str = r#"set -e; cd /tmp/root
for name in bin sbin lib lib64; do mkdir -p usr/$name; ln -s usr/$name $name; done
for deb in /tmp/debs/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x --no-same-owner --keep-directory-symlink; done
rmdir usr/lib64 2>/dev/null && rm lib64
mkdir -p dev proc sys tmp usr/sbin var/lib/dpkg; : >>var/lib/dpkg/status"#;
/// The Essential packages depend on each other, so the first round is forced.
const BOOTSTRAP: &str = "exec dpkg --force-unsafe-io --force-depends --install \"$@\"";
/// No service is started, as in any chroot for building.
const DPKG: &str = r#"printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d; chmod 755 /usr/sbin/policy-rc.d
dpkg --force-unsafe-io --force-confnew "$@"; status=$?
rm -f /usr/sbin/policy-rc.d; exit $status"#;
const COPY: &str = "cp -a --reflink=auto /tmp/from/. /tmp/root";

/// dpkg's own account of a package that it could not handle.
static FAILED_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    let lead = r"error processing (?:package |archive /tmp/debs/)|regarding \S+ containing ";
    Regex::new(&format!(r"(?m)^dpkg: (?:{lead})([a-z0-9][a-z0-9+.-]+?)(?:\.deb|[ :,])"))
        .expect("a valid pattern")
});
static FAILED_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(pre|post)-?(inst|rm|removal)\w* (maintainer )?script").expect("a valid pattern")
});

/// A root that is its holder's alone.
pub struct OwnRoot {
    pub sandbox: Sandbox,
    pub part: Part,
}

/// Why a root could not be made or changed.
#[derive(Clone)]
pub struct Trouble {
    pub attempt: Attempt,
    /// The package that dpkg names.
    pub package: Option<String>,
}

impl From<String> for Trouble {
    fn from(reason: String) -> Self {
        Trouble { attempt: Attempt::not_tried(reason), package: None }
    }
}

impl Trouble {
    /// An upgrade does not apply where dpkg refuses the old version.
    pub fn of_the_old_version(self) -> Self {
        let reason = format!("for the old version: {}", self.reason());
        let is_refused = self.attempt.verdict.is_failure()
            || reason.contains(crate::input::archive::UNSATISFIABLE);
        Trouble {
            attempt: if is_refused {
                Verdict::DoesNotApply(reason)
            } else {
                Verdict::NotTried(reason)
            }
            .into(),
            package: None,
        }
    }

    /// For one who only wanted to use the root.
    pub fn reason(&self) -> String {
        let package = self.package.as_deref().unwrap_or("the packages");
        match &self.attempt.verdict {
            Verdict::NotTried(reason) => reason.clone(),
            Verdict::OverLimit(reason) => format!("dpkg cannot install {package}: {reason}"),
            _ => {
                format!("dpkg cannot install {package}: {}", self.attempt.telling_lines().join(" "))
            }
        }
    }
}

/// The maintainer script that dpkg's output says has failed, such as `postinst`.
pub fn failed_script(output: &str) -> Option<String> {
    let found = FAILED_SCRIPT.captures(output)?;
    Some(format!("{}{}", &found[1], if &found[2] == "inst" { "inst" } else { "rm" }))
}

impl OwnRoot {
    /// With the Essential packages, which are all that `plan` may have.
    pub fn bootstrap(sandbox: &Sandbox, plan: &Plan, workshop: &Workshop) -> Result<Self, Trouble> {
        let root = OwnRoot { sandbox: sandbox.clone(), part: workshop.part()? };
        let (debs, mut names) =
            (stage(plan, |_| true, workshop)?, Vec::from_iter(plan.packages.keys()));
        root.with_host_tools(EXTRACT, (debs.path(), "/tmp/debs"), 2 * size_of(debs.path()))?;
        // The first has the users and groups that the others' files belong to.
        names.sort_by_key(|it| *it != "base-passwd");
        let call = Call {
            script: BOOTSTRAP,
            arguments: names.into_iter().map(|it| file_of(it)).collect(),
            ..Call::default()
        };
        root.call(call, Some(&debs), root.room_for(Some(&debs))).map(|()| root)
    }

    pub fn copy(&self, workshop: &Workshop) -> Result<Self, Trouble> {
        let copy = OwnRoot { sandbox: self.sandbox.clone(), part: workshop.part()? };
        copy.with_host_tools(COPY, (self.part.path(), "/tmp/from"), u64::MAX).map(|()| copy)
    }

    /// Takes the steps of a plan for the packages that are `is_lacking`.
    pub fn install(
        &self,
        plan: &Plan,
        is_lacking: impl Fn(&str) -> bool,
        workshop: &Workshop,
    ) -> Result<(), Trouble> {
        let debs = stage(plan, &is_lacking, workshop)?;
        let (steps, room) = (
            Vec::from_iter(plan.steps.iter().filter(|(_, name)| is_lacking(name))),
            self.room_for(Some(&debs)),
        );
        for batch in steps.chunk_by(|one, other| one.0 == other.0) {
            let names = batch.iter().map(|(_, name)| name.clone());
            let (options, operands) = match batch[0].0 {
                Action::Unpack => (
                    "--no-triggers --auto-deconfigure --unpack",
                    names.map(|it| file_of(&it)).collect(),
                ),
                Action::Configure => ("--no-triggers --configure", names.collect()),
                Action::Remove => ("--force-depends --remove", Vec::from_iter(names)),
            };
            self.dpkg(options, operands, Some(&debs), room)?;
        }
        self.dpkg("--configure --pending", Vec::new(), None, room)
    }

    /// Upgrades as `apt-get install` would.
    pub fn upgrade(
        &self,
        resolver: &Resolver,
        wanted: &[String],
        workshop: &Workshop,
    ) -> Result<(), Trouble> {
        let state = workshop.part()?;
        let status = state.path().join("status");
        self.read_status().and_then(|text| fs::write(&status, text)).map_err(no_room)?;
        self.install(&resolver.plan_upgrade(wanted, &status)?, |_| true, workshop)
    }

    pub fn purge(&self, package: &str) -> Result<(), Trouble> {
        self.dpkg(
            "--force-depends --force-remove-protected --purge --",
            vec![package.to_owned()],
            None,
            self.room_for(None),
        )
    }

    /// A script may have put a link or a pipe in its place.
    fn read_status(&self) -> io::Result<Vec<u8>> {
        let (root, mut text) = (self.part.path().canonicalize()?, Vec::new());
        let path = root.join("var/lib/dpkg/status").canonicalize()?;
        if !path.starts_with(root) || !path.is_file() {
            return Err(io::Error::other("dpkg's status is no file of the root"));
        }
        limits::CRASH_LOG.guard(File::open(path)?).read_to_end(&mut text).map(|_| text)
    }

    /// The size that it may have with these packages unpacked. dpkg keeps an old file beside a new one.
    fn room_for(&self, debs: Option<&Part>) -> u64 {
        size_of(self.part.path()) + debs.map_or(0, |it| unpacked_size(it.path()))
    }

    fn dpkg(
        &self,
        options: &str,
        operands: Vec<String>,
        debs: Option<&Part>,
        room: u64,
    ) -> Result<(), Trouble> {
        let arguments = options.split(' ').map(str::to_owned).chain(operands).collect();
        self.call(Call { script: DPKG, arguments, ..Call::default() }, debs, room)
    }

    fn call<'a>(
        &self,
        mut call: Call<'a>,
        debs: Option<&'a Part>,
        room: u64,
    ) -> Result<(), Trouble> {
        call.variables.push(("DEBIAN_FRONTEND", "noninteractive".to_owned()));
        call.readable.extend(debs.map(|it| (it.path(), "/tmp/debs")));
        call.expected_size = room;
        let mut attempt = Attempt::of(self.sandbox.run(View::Writable(self.part.path()), &call));
        if attempt.verdict == Verdict::Passed {
            return Ok(());
        }
        let package = FAILED_PACKAGE.captures(&attempt.output).map(|found| found[1].to_owned());
        let package = package.or_else(|| last_started(&attempt.output));
        attempt.output = without_progress(&attempt.output);
        Err(Trouble { attempt, package })
    }

    fn with_host_tools(
        &self,
        script: &str,
        readable: (&Path, &str),
        expected_size: u64,
    ) -> Result<(), Trouble> {
        let writable = Some((self.part.path(), "/tmp/root"));
        let call =
            Call { script, readable: vec![readable], writable, expected_size, ..Call::default() };
        let ended = self.sandbox.run(View::HostTools, &call)?;
        if ended.is_success() {
            Ok(())
        } else {
            Err(format!("cannot make a root: {}", ended.reason()).into())
        }
    }
}

fn file_of(package: &str) -> String {
    format!("/tmp/debs/{package}.deb")
}

/// A directory with those packages of a plan that are wanted, each as `NAME.deb`.
fn stage(
    plan: &Plan,
    is_wanted: impl Fn(&str) -> bool,
    workshop: &Workshop,
) -> Result<Part, String> {
    let (part, all) =
        (workshop.part()?, Vec::from_iter(plan.packages.values().filter(|it| is_wanted(&it.name))));
    let stage = |index: usize, _| {
        workshop.debs.stage(
            all[index],
            &part.path().join(format!("{}.deb", all[index].name.replace('/', "_"))),
        )
    };
    let results = pool::run(&vec![0; all.len()], workshop.reader.jobs, stage);
    results.into_iter().collect::<Result<(), _>>().map(|()| part)
}

/// About what the staged packages take on disk. A given one is still compressed, and says itself.
fn unpacked_size(debs: &Path) -> u64 {
    let declared = |deb: &Path| {
        let mut deb =
            crate::formats::packaging::deb::Deb::open(io::BufReader::new(File::open(deb).ok()?))
                .ok()?;
        let control = deb.control(|_, _| Ok(())).ok()?;
        let kibibytes = control.lines().find_map(|it| it.strip_prefix("Installed-Size:"))?;
        kibibytes.trim().parse::<u64>().ok()?.checked_mul(1 << 10)
    };
    let files = fs::read_dir(debs).into_iter().flatten().flatten();
    let sizes = files
        .map(|it| declared(&it.path()).unwrap_or(0).max(it.metadata().map_or(0, |it| it.len())));
    sizes
        .fold(0, |sum: u64, size| sum.saturating_add(size.min(limits::DATA_MEMBER.value()) / 4 * 5))
}

const PROGRESS: [&str; 8] = [
    "Selecting previously",
    "(Reading database",
    "Preparing to unpack",
    "Unpacking ",
    "Setting up ",
    "Processing triggers",
    "Removing ",
    "Purging ",
];

/// The package that dpkg was busy with, when it was killed.
fn last_started(output: &str) -> Option<String> {
    let leads = ["Setting up ", "Removing ", "Preparing to unpack /tmp/debs/"];
    let rest =
        output.lines().rev().find_map(|line| leads.iter().find_map(|it| line.strip_prefix(it)))?;
    Some(rest.split([' ', ':']).next()?.trim_end_matches(".deb").to_owned())
}

/// What the failing package's script printed, and dpkg's complaint. Earlier packages' lines are left out.
fn without_progress(output: &str) -> String {
    let lines = Vec::from_iter(output.lines());
    let is_progress = |line: &&str| PROGRESS.iter().any(|it| line.starts_with(it));
    let complaint = lines
        .iter()
        .position(|it| it.starts_with("dpkg: ") && !it.starts_with("dpkg: warning"))
        .unwrap_or(lines.len());
    let start = lines[..complaint].iter().rposition(is_progress).map_or(0, |it| it + 1);
    let own = lines[start..]
        .iter()
        .copied()
        .take_while(|it| !is_progress(it) && !it.starts_with("Errors were encountered"));
    crate::phrases::joined(own, "\n")
}
