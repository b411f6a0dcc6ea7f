//! The GPU packages that dpkg has installed under a root.

mod database;
mod gpu_packages;
mod icds;
pub mod kfd;
mod machine;
mod root;

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use self::database::Database;
use self::gpu_packages::GpuPackages;
use self::root::Root;
use super::reader::Reader;
use super::{Progress, pool};
use crate::error::{Error, InFile};
use crate::facts::{Control, DEPENDS, IcdFile, Inventory, Package};
use crate::formats::bytes::Spool;
use crate::formats::containers::tarball::{normalise, path_text};
use crate::formats::packaging::deb;
use crate::formats::packaging::index::{self, Index};
use crate::formats::{self, ReadError, Region, lossy};
use crate::graph::walk;
use crate::input::named::Named;
use crate::limits;
use crate::policy::{Catalogue, List, Role};
use crate::scan::Scanner;

const DATABASE: &str = "var/lib/dpkg";
/// The states in which a package has no files but its configuration.
const ABSENT: &[&str] = &["not-installed", "config-files"];
/// Small images leave these out through dpkg's `path-exclude`.
const OFTEN_EXCLUDED: &[&str] =
    &["usr/share/doc", "usr/share/man", "usr/share/info", "usr/share/locale", "usr/share/lintian"];

/// Every GPU package, and the toolchain that those pull in. Their other dependencies are context.
/// If any packages or sources are `named`, only those are judged.
pub fn read(
    root: &Path,
    named: &[Named],
    catalogue: &Catalogue,
    reader: &Reader,
) -> Result<Inventory, Error> {
    let status = root.join(DATABASE).join("status");
    let text = lossy(&fs::read(&status).in_file(&status)?);
    let index = Index::new(&text);
    let chosen = chosen(named, &index)?;
    let mut icds = icds::read(root, &root.join(DATABASE).join("info"), &index, catalogue);
    icds.retain(|it| {
        chosen.is_empty() || it.owner.as_deref().is_some_and(|it| chosen.contains(it))
    });
    let is_root = |name: &str| {
        catalogue.role_of(name).is_some_and(|role| role != Role::Toolchain)
            || icds.iter().any(|icd: &IcdFile| icd.owner.as_deref() == Some(name))
    };
    let GpuPackages { certain, possible } = GpuPackages::of(root, &index, catalogue);
    let is_for_gpus =
        |name: &str| is_root(name) || certain.contains(name) || possible.contains(name);
    let is_read =
        |name: &str| if chosen.is_empty() { is_for_gpus(name) } else { chosen.contains(name) };
    let (base, packages): (Vec<_>, Vec<_>) = in_use(&index, is_read, catalogue)
        .in_file(&status)?
        .into_iter()
        .partition(|it| catalogue.is_base(&it.name));
    let diverted = fs::read(root.join(DATABASE).join("diversions")).unwrap_or_default();
    let diversions = diversions(&diverted);
    reader.progress.begin("Reading the installed packages", 0);
    let results = pool::run(&vec![0; packages.len()], reader.jobs, |index, _| {
        let package = &packages[index];
        scan(root, package, &diversions, reader)
            .map_err(|fault| Error::new(format!("installed {}", package.name), fault))
    });
    reader.progress.end();
    let is_driver = |name: &str| {
        is_root(name) && catalogue.role_of(name).is_none_or(|role| role == Role::Driver)
    };
    let sources: HashSet<&String> =
        packages.iter().filter(|it| is_driver(&it.name)).map(|it| &it.source).collect();
    let has_device_code = |package: &Package| {
        package.contents().code.iter().any(|code| catalogue.is_for_device(code))
    };
    let holders: HashSet<String> = results
        .iter()
        .flatten()
        .filter(|it| has_device_code(it))
        .map(|it| it.name.clone())
        .collect();
    let mut inventory = Inventory { context: base, ..Inventory::default() };
    for (package, result) in packages.iter().zip(results) {
        let name = package.name.as_str();
        let uses_device_code = || package.depends_on().any(|it| holders.contains(it.name()));
        let is_subject = catalogue.component_of(name).is_some()
            || sources.contains(&package.source)
            || certain.contains(name)
            || holders.contains(name)
            || (possible.contains(name) && (result.is_err() || uses_device_code()));
        match if chosen.is_empty() { is_subject } else { chosen.contains(name) } {
            true => inventory.add_subject(result),
            false => inventory.context.push(result.unwrap_or_else(|_| package.clone())),
        }
    }
    if inventory.subjects.is_empty() && inventory.errors.is_empty() && icds.is_empty() {
        return Err(Error::new(status.display(), "nothing to audit: no GPU package is installed"));
    }
    Ok(Inventory { icds, machine: Some(machine::read(root, &index, catalogue)), ..inventory })
}

/// The installed packages that the names stand for. Each must stand for some.
fn chosen<'a>(named: &[Named], index: &Index<'a>) -> Result<HashSet<&'a str>, Error> {
    let mut all = HashSet::new();
    for Named { name, is_source, .. } in named {
        let is_it = |it: &&index::Entry| {
            is_installed(it) && name == if *is_source { it.source() } else { it.name }
        };
        match Vec::from_iter(index.entries.iter().filter(is_it).map(|it| it.name)) {
            names if names.is_empty() => {
                return Err(Error::new(
                    name,
                    "no such file, and nothing of that name is installed",
                ));
            }
            names => all.extend(names),
        }
    }
    Ok(all)
}

fn is_installed(entry: &index::Entry) -> bool {
    entry.get("Status").is_some_and(|status| !ABSENT.iter().any(|state| status.ends_with(state)))
}

/// dpkg's list of a package's files.
fn list_of(root: &Path, name: &str, architecture: &str) -> PathBuf {
    let info = root.join(DATABASE).join("info");
    let qualified = info.join(format!("{name}:{architecture}.list"));
    if qualified.exists() { qualified } else { info.join(format!("{name}.list")) }
}

/// The installed packages that are roots or the C library, and all that they depend on.
fn in_use(
    index: &Index,
    is_root: impl Fn(&str) -> bool,
    catalogue: &Catalogue,
) -> formats::Result<Vec<Package>> {
    let is_installed = |position: &usize| is_installed(&index.entries[*position]);
    let starts = (0..index.entries.len()).filter(is_installed).filter(|&position| {
        let name = index.entries[position].name;
        is_root(name) || catalogue.patterns(List::Libc).matches(name)
    });
    let dependencies = |position: usize| {
        let entry = index.entries[position];
        entry
            .names_in(DEPENDS)
            .flat_map(|name| index.positions(name))
            .copied()
            .filter(is_installed)
            .collect()
    };
    let parse = |position: usize| {
        let stanza = index.entries[position].parse()?;
        Control::from_fields(|name| stanza.get(name)).map(Package::from)
    };
    walk(starts, dependencies).map(parse).collect()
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
    let list = list_of(root, &package.name, &package.architecture);
    let names = limits::NAMES
        .read_file(&list)
        .map_err(|cause| ReadError::from(cause).within(list.display()))?;
    let spool = Spool::default();
    let mut scanner = Scanner::new(reader.probes()?, &spool);
    for name in deb::CONTROL_FILES {
        let text = limits::TEXT_FILE.read_file(&list.with_extension(name));
        scanner.control_file(name, &lossy(&text.unwrap_or_default()));
    }
    for (name, count) in
        names.split(|&byte| byte == b'\n').filter(|name| !name.is_empty()).zip(1u64..)
    {
        limits::ENTRIES.check(count)?;
        let path = normalise(&path_text(name));
        let moved = diversions.get(name).filter(|(_, by)| *by != package.name.as_bytes());
        let name = moved.map_or(name, |(new_name, _)| new_name);
        match Root(root).locate(Path::new(OsStr::from_bytes(name))).and_then(|file| open(&file)) {
            Ok(Some(entry)) => add(&mut scanner, path, entry)?,
            Ok(None) => scanner.directory(path, None),
            Err(cause)
                if cause.kind() == ErrorKind::NotFound
                    && OFTEN_EXCLUDED.iter().any(|directory| path.starts_with(directory)) => {}
            Err(cause) => scanner.missing(&path, cause),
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
