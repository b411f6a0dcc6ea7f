//! The libraries that a package's ld.so.conf.d file puts before those of another package.

use super::{Cause, Closure, File, Scope};
use crate::facts::{directory, file_name, is_linker_search_list};
use crate::policy::List;
use crate::stack::Member;

/// A library that every program gets in place of the system's.
#[derive(Clone)]
pub struct Shadow<'a> {
    /// The file in ld.so.conf.d, and the directory that it names.
    pub list: &'a str,
    pub directory: &'a str,
    pub soname: &'a str,
    pub file: File<'a>,
    /// The name of the package whose library is hidden.
    pub owner: String,
}

impl<'a> Closure<'a> {
    /// ldconfig reads the lists in the order of their names, and the first library of a soname wins.
    pub fn shadows(&self) -> Vec<Shadow<'a>> {
        let Some(own) = self.stack.catalogue.targets.architectures.get(self.architecture) else {
            return Vec::new();
        };
        let (root, system_list, mut all) =
            (self.root, format!("{}.conf", own.multiarch), Vec::new());
        let is_early =
            |path: &&str| is_linker_search_list(path) && file_name(path) < system_list.as_str();
        for list in root.files().filter(is_early) {
            let lines = root.text(list).into_iter().flat_map(str::lines);
            let directories = lines.filter_map(|it| it.split('#').next()?.trim().strip_prefix('/'));
            let directories = directories.map(|it| it.trim_end_matches('/'));
            for named in directories.filter(|it| !it.ends_with(&format!("lib/{}", own.multiarch))) {
                let is_inside =
                    |path: &str| directory(path) == named && file_name(path).starts_with("lib");
                for (_, file) in self.files_matching(is_inside, |it| it.has_source_of(root)) {
                    let Some(soname) =
                        file.member.binary(file.path).and_then(|it| it.elf.soname.as_deref())
                    else {
                        continue;
                    };
                    let owner = self.system_owner_of(soname, &own.multiarch);
                    all.extend(owner.map(|owner| Shadow {
                        list,
                        directory: named,
                        soname,
                        file,
                        owner,
                    }));
                }
            }
        }
        all
    }

    /// The package of another source that has a soname in the system's directory, and can be
    /// installed beside the root. Every system is taken to have an ICD loader.
    fn system_owner_of(&self, soname: &str, multiarch: &str) -> Option<String> {
        let (root, path) = (self.root, format!("usr/lib/{multiarch}/{soname}"));
        let is_rival =
            |it: &&Member| !it.has_source_of(root) && !it.package.clashes_with(&root.package);
        let in_closure =
            || self.stack.ledger.unrecorded(|| self.file(&path, Scope::Any, |_| false).found());
        let name = match (in_closure(), self.cause_for_path(&path)) {
            (Some(file), _) => file.member.name().to_owned(),
            (None, Cause::NotDependedOn(name)) => name,
            _ if self.stack.catalogue.patterns(List::IcdLoader).matches(soname) => {
                "libopencl1".to_owned()
            }
            _ => self
                .stack
                .packages_with_soname(soname, self.architecture)
                .into_iter()
                .find(is_rival)?
                .name()
                .to_owned(),
        };
        let is_provided = root.package.provides().any(|it| it.name() == name);
        let known = self.stack.namesake(&name, self.architecture);
        (!is_provided && known.as_ref().is_none_or(is_rival)).then_some(name)
    }
}
