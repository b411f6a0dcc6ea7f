//! A model of glibc's ld.so: which file a library's name leads to.

use super::Closure;
use crate::facts::{Binary, Fact, folder, is_linker_search_list};
use crate::limits;

/// The loader of one kind of process.
pub struct Loader<'c, 'a> {
    pub closure: &'c Closure<'a>,
    /// Such as `x86_64-linux-gnu`. There are several only if the architecture is not known.
    pub multiarch: Vec<&'a str>,
    /// Files for another machine are passed over.
    pub machine: Option<u16>,
    /// The names and paths that programs are known to pass to `dlopen`.
    pub opened: Vec<&'a str>,
}

/// The index of the package that ships a library, and its path there.
type Found<'a> = (usize, &'a str);

/// The folders in the texts of ld.so.conf.d, those that libc lists there, and the built-in ones.
pub fn system_folders<'t>(lists: impl Iterator<Item = &'t str>, multiarch: &[&str]) -> Vec<String> {
    // A comment or a library type may follow the folder.
    let listed =
        lists.flat_map(str::lines).filter_map(|line| line.split(['#', '=']).next()).map(str::trim);
    let mut folders: Vec<String> =
        listed.filter(|line| line.starts_with('/')).map(str::to_owned).collect();
    for base in ["usr/local/lib", "usr/lib", "lib"] {
        folders.extend(multiarch.iter().map(|name| format!("{base}/{name}")));
        folders.push(base.to_owned());
    }
    folders
}

impl<'a> Loader<'_, 'a> {
    /// What `dlopen` or a NEEDED entry in `user` finds. With no user, only the system's folders count.
    pub fn find(&self, name: &str, user: Option<&Binary>) -> Option<Found<'a>> {
        if name.contains('/') {
            return self.expanded(name, user).iter().find_map(|path| self.open(path));
        }
        let own = user.and_then(|user| self.in_search_path(name, user));
        own.or_else(|| self.in_system(name))
    }

    /// What RUNPATH finds, or without one RPATH.
    pub fn in_search_path(&self, name: &str, user: &Binary) -> Option<Found<'a>> {
        let loading = user.elf.loading.as_ref()?;
        let entries = if loading.runpath.is_empty() { &loading.rpath } else { &loading.runpath };
        let mut folders = entries.iter().flat_map(|entry| self.expanded(entry, Some(user)));
        folders.find_map(|folder| self.open(&format!("{folder}/{name}")))
    }

    fn in_system(&self, name: &str) -> Option<Found<'a>> {
        let folders = self.system_folders();
        let by_name = folders.iter().find_map(|folder| self.open(&format!("{folder}/{name}")));
        // ldconfig makes the link for a soname, if the package has not.
        by_name.or_else(|| {
            let real = |folder: &str| self.closure.real_path(folder);
            let mut paths = Vec::from_iter(self.closure.graph.path_index().sonames.get(name)?);
            paths.sort();
            paths
                .retain(|path| folders.iter().any(|searched| real(searched) == real(folder(path))));
            paths
                .iter()
                .filter_map(|path| self.open(path))
                .find(|&found| self.binary(found).is_some_and(|library| library.answers_to(name)))
        })
    }

    /// A file of ld.so.conf.d that may name more folders than are known: a link, one that includes
    /// others, or one too long to have been kept whole.
    pub fn unread_search_list(&self) -> Option<&'a String> {
        let is_partial = |text: &str| {
            text.len() as u64 >= limits::PATH.value()
                || text.lines().any(|line| line.trim_start().starts_with("include"))
        };
        self.closure.packages().find_map(|(_, package)| {
            let texts = package.contents().texts.iter().filter(|(_, text)| is_partial(text));
            texts
                .chain(&package.contents().links)
                .map(|(path, _)| path)
                .find(|path| is_linker_search_list(path))
        })
    }

    fn system_folders(&self) -> Vec<String> {
        let packages =
            self.closure.graph.path_index().has_search_lists.then(|| self.closure.packages());
        let texts =
            packages.into_iter().flatten().flat_map(|(_, package)| &package.contents().texts);
        let lists = texts.filter(|(path, _)| is_linker_search_list(path));
        system_folders(lists.map(|(_, text)| text.as_str()), &self.multiarch)
    }

    /// An entry with `$ORIGIN` and `$LIB` filled in. A relative one depends on the caller's folder.
    pub fn expanded(&self, entry: &str, user: Option<&Binary>) -> Vec<String> {
        let fill = |text: &str, name: &str, value: &str| {
            text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
        };
        let entry = match user {
            Some(user) if entry.contains("ORIGIN") => fill(entry, "ORIGIN", &self.origin(user)),
            _ => entry.to_owned(),
        };
        let mut paths: Vec<String> =
            self.multiarch.iter().map(|name| fill(&entry, "LIB", &format!("lib/{name}"))).collect();
        paths.dedup();
        paths.retain(|path| path.starts_with('/'));
        paths
    }

    /// The folder of the path by which a library is opened, even if that is a link to elsewhere.
    fn origin(&self, user: &Binary) -> String {
        let folders = self.system_folders();
        let names = self.opened.iter().copied().chain(user.elf.soname.as_deref());
        let paths =
            names.filter(|_| user.elf.is_library).filter_map(|name| match name.contains('/') {
                true => Some(name.to_owned()),
                false => folders
                    .iter()
                    .map(|it| format!("{it}/{name}"))
                    .find(|it| self.open(it).is_some()),
            });
        let mut own = paths.filter(|path| self.open(path).is_some_and(|(_, it)| it == user.path));
        format!("/{}", folder(own.next().as_ref().unwrap_or(&user.path)).trim_start_matches('/'))
    }

    pub fn binary(&self, (package, path): Found<'a>) -> Option<&'a Binary> {
        self.closure.graph.packages[package].contents().binary(path)
    }

    fn open(&self, path: &str) -> Option<Found<'a>> {
        self.closure.find_file(path).filter(|&found| {
            let Some(binary) = self.binary(found) else {
                // It is no ELF file, unless it could not be read as one.
                return !self.closure.graph.packages[found.0]
                    .contents()
                    .is_complete(&[Fact::HostCode]);
            };
            let machine = binary.elf.loading.as_ref().map(|loading| loading.machine);
            machine.zip(self.machine).is_none_or(|(has, wanted)| has == wanted)
        })
    }
}
