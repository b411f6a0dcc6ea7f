//! Which library each NEEDED entry of a package's ELF files gets, at any depth.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::Closure;
use super::files::Files;
use super::{File, Library};
use crate::facts::{Binary, Fact, directory, file_name, is_icd};
use crate::graph::walk;
use crate::limits;
use crate::stack::Member;
use crate::system::{self, LdSo, Machine};

/// An ELF file, as it is opened by one path.
pub struct Object<'a> {
    pub member: &'a Member<'a>,
    pub binary: &'a Binary,
    opened: String,
    /// Its RUNPATH, or without one its RPATH.
    pub(super) search_path: Vec<String>,
    /// What each NEEDED entry gets.
    links: Vec<Option<Link<'a>>>,
}

#[derive(Clone, Copy)]
enum Link<'a> {
    Object(usize),
    /// A file that is there, and was not read as ELF.
    Unread(File<'a>),
}

#[derive(Default)]
pub struct Linking<'a> {
    pub objects: Vec<Object<'a>>,
    by_file: HashMap<(*const Binary, String), usize>,
    loaders: HashMap<Machine, Rc<LdSo>>,
    /// What the search without a search path gives.
    in_system: HashMap<(Machine, &'a str), Option<(String, File<'a>)>>,
    /// The objects before this position have their links.
    linked: usize,
    /// The objects and entries whose link depends on who loads them.
    repaired: HashSet<(usize, usize)>,
    is_abandoned: bool,
}

/// What a plugin may rely on: that its host has loaded these names, and passes on this RPATH.
#[derive(Default)]
struct Host<'a> {
    loaded: HashMap<&'a str, Link<'a>>,
    rpath: Vec<String>,
}

impl<'a> Closure<'a> {
    /// The root's ELF files and the libraries that they load.
    pub fn linking(&self) -> Rc<Linking<'a>> {
        self.root.require_facts(&[Fact::HostCode, Fact::Loading]);
        let linking =
            Rc::clone(self.linking.borrow_mut().get_or_insert_with(|| Rc::new(Linking::new(self))));
        if linking.is_abandoned {
            self.root.record_gap(limits::LOADS.to_string());
        }
        linking
    }

    /// Each NEEDED entry of an object. The function gives what it gets, and records what is unknown.
    pub fn needed<'l>(
        &'l self,
        linking: &'l Linking<'a>,
        object: &'l Object<'a>,
    ) -> impl Iterator<Item = (&'a str, impl Fn() -> Library<'a> + 'l)> + 'l {
        object.binary.elf.needed.iter().zip(&object.links).map(move |(name, link)| {
            (name.as_str(), move || match *link {
                Some(Link::Object(index)) => Library::Found(linking.objects[index].file()),
                Some(Link::Unread(file)) => Library::Found(file),
                None => self.not_found(name, object.member),
            })
        })
    }

    /// A path in which `$ORIGIN` is the directory by which a file of the root is opened.
    pub fn expand(&self, path: &str, binary: &Binary) -> Vec<String> {
        let linking = self.linking();
        let object = linking.objects.iter().find(|object| std::ptr::eq(object.binary, binary));
        self.ld_so(Machine::of(&binary.elf))
            .expand(path, object.map_or(&binary.path, |it| &it.opened))
    }
}

impl<'a> Object<'a> {
    pub fn file(&self) -> File<'a> {
        File { member: self.member, path: &self.binary.path }
    }

    fn has_runpath(&self) -> bool {
        self.binary.elf.loading.as_ref().is_some_and(|it| !it.runpath.is_empty())
    }

    /// The positions of the objects that it needs directly.
    pub fn successors(&self) -> Vec<usize> {
        self.links
            .iter()
            .filter_map(
                |link| if let Some(Link::Object(index)) = link { Some(*index) } else { None },
            )
            .collect()
    }
}

impl<'a> Linking<'a> {
    /// The objects of one package, with their positions.
    pub fn of<'s>(&'s self, member: &'s Member) -> impl Iterator<Item = (usize, &'s Object<'a>)> {
        self.objects.iter().enumerate().filter(|(_, object)| object.member.index == member.index)
    }

    /// An object and all that it loads.
    pub fn loaded_by(&self, start: usize) -> impl Iterator<Item = &Object<'a>> {
        walk([start], |index| self.objects[index].successors()).map(|index| &self.objects[index])
    }

    fn new(closure: &Closure<'a>) -> Self {
        let (mut linking, root) = (Linking::default(), closure.root);
        let contents = root.known_contents();
        let icds = Vec::from_iter(
            contents.texts.iter().filter(|(path, _)| is_icd(path)).map(|(_, text)| text.trim()),
        );
        let needed: HashSet<&str> = contents
            .binaries
            .iter()
            .flat_map(|it| &it.elf.needed)
            .map(|it| file_name(it))
            .collect();

        // Programs, and libraries that anyone can open, start a process and can rely on nothing.
        let (mut starts, mut private) = (Vec::new(), Vec::new());
        for binary in &contents.binaries {
            let own_names =
                binary.elf.soname.as_deref().into_iter().chain([file_name(&binary.path)]);
            let names =
                icds.iter().copied().chain(own_names.clone()).filter(|_| binary.elf.is_library);
            let found = Vec::from_iter(
                names.filter_map(|name| linking.in_system(closure, Machine::of(&binary.elf), name)),
            );
            match found.into_iter().find(|(_, file)| file.path == binary.path) {
                Some((opened, _)) => starts.push(linking.add(closure, root, binary, opened)),
                None if !binary.elf.is_library => {
                    starts.push(linking.add(closure, root, binary, binary.path.clone()))
                }
                None => {
                    private.push((own_names.into_iter().any(|name| needed.contains(name)), binary))
                }
            }
        }
        linking.link(closure);

        // What those do not load is a plugin, or a library of plugins.
        let (mut host, mut failures, mut steps) = (Host::default(), HashSet::new(), 0);
        let is_plain = private.is_empty() && !linking.depends_on_load_order(closure);
        for &start in starts.iter().filter(|_| !is_plain) {
            let Host { loaded, rpath } =
                linking.load(closure, start, None, &mut failures, &mut steps);
            host.loaded.extend(loaded);
            host.rpath.extend(
                rpath.into_iter().filter(|it| !host.rpath.contains(it)).collect::<Vec<_>>(),
            );
        }
        private.sort_by_key(|(is_needed, _)| *is_needed);
        let (mut reached, mut counted) = (HashSet::new(), 0);
        for (_, binary) in private {
            reached
                .extend(linking.objects[counted..].iter().map(|it| std::ptr::from_ref(it.binary)));
            counted = linking.objects.len();
            if !reached.contains(&std::ptr::from_ref(binary)) {
                let plugin = linking.add(closure, root, binary, binary.path.clone());
                linking.link(closure);
                linking.load(closure, plugin, Some(&host), &mut failures, &mut steps);
            }
        }
        // An entry that fails in one process fails, even if another meets it.
        failures
            .into_iter()
            .for_each(|(object, entry)| linking.objects[object].links[entry] = None);
        linking
    }

    /// Whether some entry finds nothing by itself, although the closure has a file of that name.
    fn depends_on_load_order(&self, closure: &Closure<'a>) -> bool {
        let entries = self.objects.iter().flat_map(|it| it.binary.elf.needed.iter().zip(&it.links));
        let is_somewhere = |name: &str| {
            !Files(closure).named(name).is_empty()
                || closure.stack.path_index().sonames.contains_key(name)
        };
        entries.into_iter().any(|(name, link)| link.is_none() && is_somewhere(name))
    }

    fn loader(&mut self, closure: &Closure, machine: Machine) -> Rc<LdSo> {
        Rc::clone(self.loaders.entry(machine).or_insert_with(|| Rc::new(closure.ld_so(machine))))
    }

    fn in_system(
        &mut self,
        closure: &Closure<'a>,
        machine: Machine,
        name: &'a str,
    ) -> Option<(String, File<'a>)> {
        let ld_so = self.loader(closure, machine);
        let index = closure.stack.path_index();
        let may_be_there =
            || !index.named(file_name(name)).is_empty() || index.sonames.contains_key(name);
        let find = || may_be_there().then(|| closure.find_library(&ld_so, name, &[])).flatten();
        self.in_system.entry((machine, name)).or_insert_with(find).clone()
    }

    fn add(
        &mut self,
        closure: &Closure,
        member: &'a Member<'a>,
        binary: &'a Binary,
        opened: String,
    ) -> usize {
        let ld_so = self.loader(closure, Machine::of(&binary.elf));
        let entries = binary
            .elf
            .loading
            .as_ref()
            .map_or(&[][..], |it| if it.runpath.is_empty() { &it.rpath } else { &it.runpath });
        // `$ORIGIN/../lib` lengthens the path at each step, so objects are told apart by real paths.
        let origin = match (!entries.is_empty())
            .then(|| system::resolve(&Files(closure), directory(&opened)))
        {
            Some(system::Resolved::Directory(real)) => real,
            _ => String::new(),
        };
        *self.by_file.entry((binary, origin)).or_insert_with_key(|(_, origin)| {
            let opened =
                if origin.is_empty() { opened } else { format!("{origin}/{}", file_name(&opened)) };
            let search_path =
                entries.iter().flat_map(|entry| ld_so.expand(entry, &opened)).collect();
            self.objects.push(Object { member, binary, opened, search_path, links: Vec::new() });
            self.objects.len() - 1
        })
    }

    fn link_to(&mut self, closure: &Closure, (opened, file): (String, File<'a>)) -> Link<'a> {
        match file.member.known_contents().binary(file.path) {
            Some(binary) => Link::Object(self.add(closure, file.member, binary, opened)),
            None => Link::Unread(file),
        }
    }

    /// Gives each new object what its entries find by its own search path.
    fn link(&mut self, closure: &Closure<'a>) {
        while let Some(object) = self.objects.get(self.linked) {
            let (binary, opened, search_path) =
                (object.binary, object.opened.clone(), object.search_path.clone());
            let machine = Machine::of(&binary.elf);
            let ld_so = self.loader(closure, machine);
            for name in &binary.elf.needed {
                let found = match name.contains('/') {
                    true => ld_so
                        .expand(name, &opened)
                        .iter()
                        .find_map(|path| ld_so.find(&Files(closure), path, &[])),
                    false if search_path.is_empty() || Files(closure).named(name).is_empty() => {
                        self.in_system(closure, machine, name)
                    }
                    false => closure.find_library(&ld_so, name, &search_path),
                };
                let link = found.map(|found| self.link_to(closure, found));
                self.objects[self.linked].links.push(link);
            }
            self.linked += 1;
        }
    }

    /// Loads `start` in ld.so's order, and meets the entries that find nothing by themselves: with
    /// a library that is loaded already, or by the RPATH of the files that led to theirs.
    fn load(
        &mut self,
        closure: &Closure<'a>,
        start: usize,
        host: Option<&Host<'a>>,
        failures: &mut HashSet<(usize, usize)>,
        steps: &mut u64,
    ) -> Host<'a> {
        let mut process = Host::default();
        let mut seen = HashSet::from([start]);
        let mut ahead =
            VecDeque::from([(start, Rc::new(host.map(|it| it.rpath.clone()).unwrap_or_default()))]);
        process.loaded.extend(
            self.objects[start].binary.elf.soname.as_deref().map(|it| (it, Link::Object(start))),
        );
        while let Some((index, mut inherited)) = ahead.pop_front() {
            let object = &self.objects[index];
            let (binary, has_runpath) = (object.binary, object.has_runpath());
            // A plugin's host chooses the order, and may load the files beside it first.
            let beside = Vec::from_iter(
                host.map(|_| format!("/{}", directory(&object.opened).trim_start_matches('/'))),
            );
            for entry in object.search_path.iter().filter(|_| !has_runpath) {
                if !inherited.contains(entry) {
                    Rc::make_mut(&mut inherited).insert(0, entry.clone());
                    process.rpath.push(entry.clone());
                }
            }
            for (entry, name) in binary.elf.needed.iter().enumerate() {
                *steps += 1;
                self.is_abandoned |= limits::LOADS.check(*steps).is_err();
                if self.is_abandoned {
                    return process;
                }
                let is_own = self.objects[index].links[entry].is_some()
                    && !self.repaired.contains(&(index, entry));
                let loaded = process
                    .loaded
                    .get(name.as_str())
                    .or_else(|| host?.loaded.get(name.as_str()))
                    .copied();
                let mut link = if is_own { self.objects[index].links[entry] } else { loaded };
                if link.is_none() && !Files(closure).named(name).is_empty() {
                    let search_path =
                        [if has_runpath { &[] } else { inherited.as_slice() }, &beside].concat();
                    let found = self.loader(closure, Machine::of(&binary.elf)).find(
                        &Files(closure),
                        name,
                        &search_path,
                    );
                    link = found.map(|found| self.link_to(closure, found));
                    self.link(closure);
                }
                let Some(link) = link else {
                    failures.insert((index, entry));
                    continue;
                };
                if !is_own {
                    self.objects[index].links[entry] = Some(link);
                    self.repaired.insert((index, entry));
                }
                process.loaded.entry(name).or_insert(link);
                if let Link::Object(next) = link
                    && seen.insert(next)
                {
                    process.loaded.extend(
                        self.objects[next].binary.elf.soname.as_deref().map(|it| (it, link)),
                    );
                    ahead.push_back((next, Rc::clone(&inherited)));
                }
            }
        }
        process
    }
}
