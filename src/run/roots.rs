//! Roots with the Essential packages, some others, and what those depend on.
//!
//! Each package is unpacked once, and a root is hard links to its packages' files.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::confine::{Ended, Sandbox};
use super::debs::Debs;
use crate::input::{Archive, Download, Reader, Resolver, pool};
use crate::phrases::joined;
use crate::scratch::{self, Directory};

/// With the links of the merge into /usr in place, so that each file lands where dpkg puts it.
const UNPACK: &str = r#"set -e; cd /work; chmod -R u+rwX .; rm -rf ./*; mkdir files; cd files
    for name in bin sbin lib lib32 lib64; do mkdir -p usr/$name; ln -s usr/$name $name; done
    { dpkg-deb --fsys-tarfile /package.deb || touch ../failed; } | tar -x --no-same-owner --keep-directory-symlink
    [ ! -e ../failed ]; dpkg-deb --control /package.deb ../control; chmod -R u+rwX,ug-s ."#;

/// Of the maintainer scripts, only those that make alternatives and the subjects' own are run. The
/// others set up services and caches, and need a database of dpkg. A script that fails is no finding.
const CONFIGURE: &str = r#"export DEBIAN_FRONTEND=noninteractive DPKG_MAINTSCRIPT_NAME=postinst
    [ -e /etc/passwd ] || cp /usr/share/base-passwd/passwd.master /etc/passwd
    [ -e /etc/group ] || cp /usr/share/base-passwd/group.master /etc/group
    mkdir -p /var/lib/dpkg/alternatives /etc/alternatives; touch /var/lib/dpkg/status; ldconfig
    for script in /.postinst/*; do
        DPKG_MAINTSCRIPT_PACKAGE=${script##*/} DPKG_MAINTSCRIPT_ARCH=all timeout 120 "$script" configure >/dev/null 2>&1
    done
    ldconfig; rm -rf /.postinst"#;

type Made = OnceLock<Result<(), String>>;

/// A directory of the work area, which is removed with its last user.
struct Part {
    path: PathBuf,
    made: Made,
}

impl Drop for Part {
    fn drop(&mut self) {
        scratch::remove(&self.path);
    }
}

struct Unpacked {
    download: Download,
    file: Option<PathBuf>,
    part: Part,
}

pub struct Plan {
    pub sandbox: Sandbox,
    /// Each with whether it was asked for, and is not just a dependency.
    packages: Vec<(Arc<Unpacked>, bool)>,
    root: Part,
}

/// With the file, for a package that was given.
type Origin = (Download, Option<PathBuf>);
type Request = (String, Vec<OsString>);

pub struct Roots<'a> {
    /// By architecture.
    resolvers: HashMap<&'a str, (Resolver, Sandbox)>,
    plans: Mutex<HashMap<Request, Weak<Plan>>>,
    unpacked: Mutex<HashMap<Origin, Weak<Unpacked>>>,
    debs: Debs,
    jobs: usize,
    parts: AtomicUsize,
    work: Directory,
}

impl<'a> Roots<'a> {
    pub fn new(archives: &'a [Archive], reader: &Reader) -> Result<Self, String> {
        let resolver = |it: &'a Archive| {
            Ok((it.architecture.as_str(), (it.resolver()?, Sandbox::of(&it.architecture)?)))
        };
        Ok(Roots {
            resolvers: archives.iter().map(resolver).collect::<Result<_, String>>()?,
            plans: Mutex::default(),
            unpacked: Mutex::default(),
            debs: Debs::new(reader.cache.as_ref()),
            jobs: reader.jobs,
            parts: AtomicUsize::new(0),
            work: Directory::new()
                .map_err(|cause| format!("cannot make a temporary directory: {cause}"))?,
        })
    }

    fn part(&self) -> Part {
        Part {
            path: self.work.path().join(self.parts.fetch_add(1, Ordering::Relaxed).to_string()),
            made: Made::new(),
        }
    }

    /// Those who ask for the same packages share a plan, and so a root.
    pub fn plan(
        &self,
        architecture: &str,
        chosen: &BTreeMap<&str, OsString>,
        needs: &[String],
    ) -> Result<Arc<Plan>, String> {
        let (resolver, sandbox) = self
            .resolvers
            .get(architecture)
            .ok_or_else(|| format!("the suite was not read for {architecture}"))?;
        let needs = needs.iter().filter(|it| !chosen.contains_key(it.as_str())).map(OsString::from);
        let request =
            (architecture.to_owned(), Vec::from_iter(chosen.values().cloned().chain(needs)));
        let plans = || self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(plan) = plans().get(&request).and_then(|it| it.upgrade()) {
            return Ok(plan);
        }
        // apt takes only a name that ends in .deb for a file.
        let links = self.part();
        let mut wanted = request.1.clone();
        for (number, file) in
            wanted.iter_mut().enumerate().filter(|(_, it)| Path::new(it).is_absolute())
        {
            let link = links.path.join(format!("{number}.deb"));
            fs::create_dir_all(&links.path)
                .and_then(|()| std::os::unix::fs::symlink(&*file, &link))
                .map_err(|it| it.to_string())?;
            *file = link.into();
        }
        let downloads = resolver.plan(&wanted)?;
        let mut unpacked = self.unpacked.lock().unwrap_or_else(PoisonError::into_inner);
        let package = |mut download: Download| {
            let own = chosen.get(download.name.as_str());
            let file = own.map(PathBuf::from).filter(|it| it.is_absolute());
            if file.is_some() {
                download.address.clear();
            }
            let entry = unpacked.entry((download.clone(), file.clone())).or_default();
            let package = entry
                .upgrade()
                .unwrap_or_else(|| Arc::new(Unpacked { download, file, part: self.part() }));
            *entry = Arc::downgrade(&package);
            (package, own.is_some())
        };
        let plan = Arc::new(Plan {
            sandbox: sandbox.clone(),
            packages: downloads.into_iter().map(package).collect(),
            root: self.part(),
        });
        plans().insert(request, Arc::downgrade(&plan));
        Ok(plan)
    }

    /// It is made at the first call.
    pub fn root<'p>(&self, plan: &'p Plan) -> Result<&'p Path, String> {
        plan.root.made.get_or_init(|| self.make(plan)).clone().map(|()| plan.root.path.as_path())
    }

    fn make(&self, plan: &Plan) -> Result<(), String> {
        let sizes = Vec::from_iter(plan.packages.iter().map(|(it, _)| it.download.size));
        let unpack = |index: usize, _| {
            let package = &plan.packages[index].0;
            package.part.made.get_or_init(|| self.unpack(package, &plan.sandbox)).clone()
        };
        pool::run(&sizes, self.jobs, unpack).into_iter().collect::<Result<(), _>>()?;

        let name = |part: &Part| part.path.file_name().unwrap_or_default().display().to_string();
        let root = name(&plan.root);
        let mut script = format!("set -e; cd /work; mkdir {root} {root}/.postinst");
        for (package, is_chosen) in &plan.packages {
            let (own, postinst) = (
                name(&package.part),
                package
                    .download
                    .name
                    .replace(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c), "_"),
            );
            let is_run = if *is_chosen { "test -f" } else { "grep -qs update-alternatives" };
            script += &format!(
                "\n! {is_run} {own}/control/postinst || cp -P {own}/control/postinst {root}/.postinst/{postinst}"
            );
        }
        let files =
            joined(plan.packages.iter().map(|(it, _)| format!("{}/files/.", name(&it.part))), " ");
        // Of two packages with one path, the later has it. A directory and a link to one do not merge.
        script += &format!(
            "\nfor files in {files}; do cp -al --remove-destination $files {root} 2>/dev/null || true; done; cd {root}; mkdir -p tmp proc dev sys"
        );
        succeeded(
            plan.sandbox.with_host_tools(&[("--bind", self.work.path(), "/work")], &script)?,
            "cannot put the root together",
        )?;
        succeeded(plan.sandbox.changing(&plan.root.path, CONFIGURE)?, "cannot configure the root")
    }

    fn unpack(
        &self,
        Unpacked { download, file, part }: &Unpacked,
        sandbox: &Sandbox,
    ) -> Result<(), String> {
        let fetched = self.part();
        [&part.path, &fetched.path]
            .into_iter()
            .try_for_each(fs::create_dir)
            .map_err(|cause| cause.to_string())?;
        let unpack = |deb: &Path| {
            let mounts =
                [("--bind", part.path.as_path(), "/work"), ("--ro-bind", deb, "/package.deb")];
            let what = format!("cannot unpack {}", download.name);
            succeeded(sandbox.with_host_tools(&mounts, UNPACK)?, &what)
        };
        match file {
            Some(file) => unpack(file),
            None => self.debs.with(download, &fetched.path, unpack),
        }
    }
}

fn succeeded(ended: Ended, what: &str) -> Result<(), String> {
    if ended.status == Some(0) { Ok(()) } else { Err(format!("{what}: {}", ended.last_line())) }
}
