//! Whether the users of a package could notice its upload. If none could, none is downloaded.

use std::collections::BTreeSet;

use super::{Pair, Upload};
use crate::facts::{directory, file_name, is_linker_search_list, stem};
use crate::formats::device::Format;
use crate::stack::Member;

impl<'a> Upload<'a> {
    /// It errs on the side of yes. The users of a dropped package keep the old one, and notice nothing.
    pub fn is_visible_to_users(&self, pair: &Pair<'a>) -> bool {
        let is_replaced = pair.answers_to_old_name() && self.ends_old_version(pair);
        let (Some(old), Some(new)) = (pair.changed().filter(|_| is_replaced), pair.new) else {
            return false;
        };
        self.takes_a_file_away(pair, old)
            || takes_a_library_away(old, new)
            || !self.lost_exports(pair).is_empty()
            || self.has_lost_weak_exports(pair)
            || new.flaws().keys().any(|path| !old.flaws().contains_key(path))
            || self.takes_a_dependency_away(old, new)
            || self.gpu_stack_below(old) != self.gpu_stack_below(new)
            || self.changes_gpu_code(pair, old, new)
            || search_lists(old) != search_lists(new)
    }

    /// A library's own file is opened only through its soname, so its name may change.
    fn takes_a_file_away(&self, pair: &Pair<'a>, old: &'a Member<'a>) -> bool {
        let is_real_name = |path: &str| {
            let soname = old.binary(path).and_then(|it| it.elf.soname.as_deref());
            soname.is_some_and(|it| it != file_name(path))
        };
        self.departed_paths(pair).into_iter().any(|path| !is_real_name(path))
    }

    /// A user may have relied on what the package pulled in. One of its own source may be renamed.
    fn takes_a_dependency_away(&self, old: &Member, new: &Member) -> bool {
        let is_own = |name: &str| self.old.iter().any(|it| it.name() == name);
        let is_kept = |name: &str| {
            new.package
                .depends_on()
                .any(|it| it.name() == name || (is_own(name) && stem(it.name()) == stem(name)))
        };
        let mut names = old.package.depends_on().map(|it| it.name());
        names.any(|name| !is_kept(name) && !self.after.catalogue.is_always_installed(name))
    }

    /// The GPU runtimes and the parts of LLVM that it links or depends on, and its major.
    fn gpu_stack_below(&self, member: &'a Member<'a>) -> BTreeSet<String> {
        let catalogue = self.after.catalogue;
        let needed = member.binaries().iter().flat_map(|it| &it.elf.needed).map(String::as_str);
        let names = needed.chain(member.package.depends_on().map(|it| it.name()));
        let is_of_stack = |name: &&str| {
            let mut offers = self.after.named(name, self.architecture).into_iter();
            catalogue.is_gpu_runtime(name)
                || catalogue.is_in_stack(name)
                || catalogue.llvm_library(name).is_some()
                || offers.any(|it| {
                    !it.is_subject && self.after.ledger.unrecorded(|| self.after.shows_gpu(it))
                })
        };
        let major = member.major().map(|it| it.to_string());
        names.filter(is_of_stack).map(str::to_owned).chain(major).collect()
    }

    /// What a GPU runtime can load depends on its version. A library's first code can lack a GPU too.
    fn changes_gpu_code(&self, pair: &Pair<'a>, old: &'a Member<'a>, new: &'a Member<'a>) -> bool {
        if self.after.serves_every_gpu(old) {
            return self.after.catalogue.is_gpu_runtime(old.name()) && !pair.has_same_upstream();
        }
        let has_code = |it: &Member| !it.code_in(&[Format::AmdCodeObject]).is_empty();
        !self.lost_gpus(pair).is_empty() || has_code(old) != has_code(new)
    }
}

fn takes_a_library_away<'a>(old: &'a Member<'a>, new: &'a Member<'a>) -> bool {
    let libraries = |member: &'a Member<'a>| {
        let all = member.binaries().iter().filter(|it| it.elf.is_library);
        BTreeSet::from_iter(
            all.filter_map(|it| Some((it.elf.soname.as_ref()?, directory(&it.path)))),
        )
    };
    let links_to_files = |member: &'a Member<'a>| {
        let (contents, links) = (member.known_contents(), member.links().iter());
        let resolved =
            links.filter(move |(path, to)| contents.has(&format!("{}/{to}", directory(path))));
        BTreeSet::from_iter(resolved.map(|(path, _)| path).filter(|it| it.contains(".so")))
    };
    let dangles = |path: &&String| new.links().contains_key(*path);
    !libraries(old).is_subset(&libraries(new))
        || links_to_files(old).difference(&links_to_files(new)).any(dangles)
}

fn search_lists<'a>(member: &Member<'a>) -> Vec<(&'a String, &'a String)> {
    member.known_contents().texts.iter().filter(|(path, _)| is_linker_search_list(path)).collect()
}
