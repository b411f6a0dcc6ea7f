//! The OpenCL stack that dpkg has installed under a root.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::reader::Reader;
use super::scan::Scanner;
use super::{Progress, pool};
use crate::error::{Error, InFile};
use crate::facts::{Inventory, Package, Stack};
use crate::formats::tarball::{normalise, path_text};
use crate::formats::{self, Fault, Region, control, lossy};
use crate::limits;
use crate::policy::{Catalogue, Kind};

const DATABASE: &str = "var/lib/dpkg";
/// The states in which a package has no files but its configuration.
const ABSENT: &[&str] = &["not-installed", "config-files"];
/// Small images leave these out through dpkg's `path-exclude`.
const OFTEN_EXCLUDED: &[&str] =
    &["usr/share/doc", "usr/share/man", "usr/share/info", "usr/share/locale", "usr/share/lintian"];

/// The drivers, the device libraries, and the toolchain packages that they pull in.
pub fn read(root: &Path, catalogue: &Catalogue, reader: &Reader) -> Result<Inventory, Error> {
    let status = root.join(DATABASE).join("status");
    let text = lossy(&fs::read(&status).in_file(&status)?);
    let packages = in_use(stack_packages(&text, catalogue).in_file(&status)?, catalogue);
    if packages.is_empty() {
        return Err(Error::new(
            status.display(),
            "nothing to audit: no OpenCL driver or device library is installed",
        ));
    }
    let diverted = fs::read(root.join(DATABASE).join("diversions")).unwrap_or_default();
    let diversions = diversions(&diverted);
    reader.progress.begin("Reading the installed packages", 0);
    let results = pool::run(&vec![0; packages.len()], reader.jobs, |index, _| {
        let package = &packages[index];
        scan(root, package, &diversions, reader)
            .map_err(|fault| Error::new(format!("installed {}", package.name), fault))
    });
    reader.progress.end();
    let mut inventory = Inventory::default();
    results.into_iter().for_each(|result| inventory.add_subject(result));
    Ok(inventory)
}

fn stack_packages(status: &str, catalogue: &Catalogue) -> formats::Result<Vec<Package>> {
    let mut stanzas = control::parse_index(status, |name| catalogue.component_of(name).is_some())?;
    stanzas.retain(|stanza| {
        stanza
            .get("Status")
            .is_some_and(|status| !ABSENT.iter().any(|state| status.ends_with(state)))
    });
    stanzas.iter().map(|stanza| Package::from_fields(|name| stanza.get(name))).collect()
}

fn in_use(packages: Vec<Package>, catalogue: &Catalogue) -> Vec<Package> {
    let inventory = Inventory { context: packages, ..Inventory::default() };
    let stack = Stack::new(&inventory, catalogue);
    let roots = stack.members.iter().filter(|member| !member.is(Kind::Toolchain));
    let reached: BTreeSet<usize> = roots
        .flat_map(|root| stack.closures_of(root))
        .flat_map(|closure| closure.members)
        .map(|member| member.index)
        .collect();
    reached.into_iter().map(|index| inventory.context[index].clone()).collect()
}

/// For each diverted path: where other packages' files go, and the package that keeps the path.
type Diversions<'a> = HashMap<&'a [u8], (&'a [u8], &'a [u8])>;

fn diversions(text: &[u8]) -> Diversions<'_> {
    let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').collect();
    lines.as_chunks().0.iter().map(|&[path, new_name, by]| (path, (new_name, by))).collect()
}

fn scan(
    root: &Path,
    package: &Package,
    diversions: &Diversions,
    reader: &Reader,
) -> formats::Result<Package> {
    let info = root.join(DATABASE).join("info");
    let qualified = info.join(format!("{}:{}.list", package.name, package.architecture));
    let list =
        if qualified.exists() { qualified } else { info.join(format!("{}.list", package.name)) };
    let names = limits::NAMES
        .read_file(&list)
        .map_err(|cause| Fault::from(cause).within(list.display()))?;
    let mut scanner = reader.scanner()?;
    for (name, count) in
        names.split(|&byte| byte == b'\n').filter(|name| !name.is_empty()).zip(1u64..)
    {
        limits::ENTRIES.check(count)?;
        let path = normalise(&path_text(name));
        let moved = diversions.get(name).filter(|(_, by)| *by != package.name.as_bytes());
        let name = moved.map_or(name, |(new_name, _)| new_name);
        match locate(root, Path::new(OsStr::from_bytes(name))).and_then(|file| open(&file)) {
            Ok(Some(entry)) => add(&mut scanner, path, entry)?,
            Ok(None) => {}
            Err(cause)
                if cause.kind() == ErrorKind::NotFound
                    && OFTEN_EXCLUDED.iter().any(|folder| path.starts_with(folder)) => {}
            Err(cause) => scanner.gap(&path, cause),
        }
    }
    Ok(Package { contents: Some(scanner.finish()), ..package.clone() })
}

enum Entry {
    File(File),
    Link(PathBuf),
}

fn open(path: &Path) -> io::Result<Option<Entry>> {
    let kind = path.symlink_metadata()?.file_type();
    Ok(match (kind.is_symlink(), kind.is_file()) {
        (true, _) => Some(Entry::Link(fs::read_link(path)?)),
        (_, true) => Some(Entry::File(File::open(path)?)),
        _ => None,
    })
}

fn add(scanner: &mut Scanner, path: String, entry: Entry) -> formats::Result<()> {
    match entry {
        Entry::File(file) => scanner.file(path, Region::of_file(&file)?)?,
        Entry::Link(target) => scanner.link(path, path_text(target.as_os_str().as_bytes())),
    }
    Ok(())
}

/// Where `path` is under `root`. A link among its folders is followed inside the root, never out of it.
fn locate(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let steps = |path: &Path| {
        path.components().rev().map(|step| PathBuf::from(step.as_os_str())).collect::<Vec<_>>()
    };
    let (mut ahead, mut walked, mut links_followed) = (steps(path), PathBuf::new(), 0);
    while let Some(step) = ahead.pop() {
        match step.components().next() {
            Some(Component::RootDir) => walked.clear(),
            Some(Component::ParentDir) => drop(walked.pop()),
            Some(Component::Normal(name)) => match fs::read_link(root.join(&walked).join(name)) {
                Ok(target) if !ahead.is_empty() => {
                    links_followed += 1;
                    limits::LINKS_FOLLOWED.check(links_followed)?;
                    ahead.extend(steps(&target));
                }
                _ => walked.push(name),
            },
            _ => {}
        }
    }
    Ok(root.join(walked))
}
