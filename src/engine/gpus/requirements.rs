//! The code and data that must cover a GPU for a package to work on it.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::facts::file_name;
use crate::fault::Thing;
use crate::formats::device::Format;
use crate::policy::{Serving, Target};
use crate::resolve::Closure;
use crate::rules::{Output, World};
use crate::stack::Wanted;

use crate::severity::Severity;
use crate::stack::{Member, Miss, Stack};
use crate::summary::{Lack, LackKind};

/// One file's code, or one kind of data.
pub struct Requirement {
    pub targets: BTreeSet<Target>,
    /// What is lacking on a GPU that `targets` do not serve.
    pub lack: Lack,
    /// False if its package was read in part, so that it may have more targets.
    pub is_complete: bool,
}

pub struct Requirements<'a> {
    pub package: &'a str,
    /// The package's own come first.
    pub all: Vec<Requirement>,
    pub serving: Serving<'a>,
    /// The HIP runtime, if its version is not known.
    pub unknown_runtime: Option<&'a str>,
    /// Why there may be more requirements.
    pub unread: Vec<String>,
}

/// Finds the requirements of the subjects of one stack.
pub struct Survey<'c, 'a> {
    world: &'c World<'a>,
    stack: &'a Stack<'a>,
    /// What keeps a package from being used at all, by its index and architecture.
    faults: HashMap<(usize, &'a str), Vec<Lack>>,
    /// The indices of the packages that are known to hold AMD code, runtimes aside.
    holders: HashSet<usize>,
}

impl<'c, 'a> Survey<'c, 'a> {
    pub fn new(world: &'c World<'a>) -> Self {
        let (stack, mut holders) = (world.stack, HashSet::new());
        for member in stack.packages().iter().filter(|it| it.is_read()) {
            if stack.ledger.unrecorded(|| has_code(member)) && !stack.serves_every_gpu(member) {
                holders.insert(member.index);
            }
        }
        Survey { world, stack, faults: HashMap::new(), holders }
    }

    /// `None` if the package is known neither to hold nor to load code for particular GPUs.
    pub fn requirements_of(
        &mut self,
        root: &'a Member<'a>,
        wanted: &mut Wanted,
    ) -> Option<Requirements<'a>> {
        let stack = self.stack;
        let architecture = stack.architectures().iter().find(|name| root.is_on(name))?;
        let closure = stack.closure(root, architecture);
        if stack.serves_every_gpu(root) || !self.may_use_code(&closure) {
            return None;
        }
        let (mut all, mut account) = stack.ledger.account(|| {
            Vec::from_iter(
                own_requirements(&closure).into_iter().chain(requirements_of_libraries(&closure)),
            )
        });
        let runtime = stack.ledger.unrecorded(|| closure.hip_runtime());
        let suspects = self.may_hold_code(&closure);
        account.misses.retain(|miss| match miss {
            Miss::Package { unread, .. } => suspects.contains(unread.name.as_str()),
            Miss::Gap { .. } => true,
        });
        for miss in &account.misses {
            if let Miss::Gap { package, .. } = miss {
                let affected = all.iter_mut().filter(|it| it.lack.package == *package);
                affected.for_each(|it| it.is_complete = false);
            }
        }
        let mut output = Output::default();
        output.account = account;
        // What is left to fetch is a GPU package, so Contents would save no download.
        output.settle(root.name(), false);
        wanted.extend(output.wanted);
        let unread = Vec::from_iter(output.reasons.into_iter().map(|(reason, _)| reason));
        if all.is_empty() && unread.is_empty() {
            return None;
        }
        let holders: HashSet<String> = all.iter().map(|it| it.lack.package.clone()).collect();
        for member in closure
            .members()
            .filter(|it| it.is_read() && (it.index == root.index || holders.contains(it.name())))
        {
            let faults = self.faults.entry((member.index, architecture));
            let faults = faults.or_insert_with(|| {
                faults_of(self.world, stack.closure(member, architecture), wanted)
            });
            all.extend(faults.iter().map(|lack| Requirement {
                targets: BTreeSet::new(),
                lack: lack.clone(),
                is_complete: true,
            }));
        }
        Some(Requirements {
            package: root.name(),
            all,
            serving: stack.ledger.unrecorded(|| closure.serving()),
            unknown_runtime: runtime.filter(|it| it.is_unmet()).map(|it| it.name()),
            unread,
        })
    }

    /// The names of the unread members that could add a requirement. The search for a library or a
    /// file misses others too, such as the BLAS of the CPU, and those are not worth a download.
    fn may_hold_code(&self, closure: &Closure<'a>) -> HashSet<&'a str> {
        let stack = self.stack;
        let with_code = closure.members().filter(|it| self.holders.contains(&it.index));
        let sources: HashSet<&str> =
            with_code.chain([closure.root]).map(|it| it.package.source.as_str()).collect();
        let mut names = HashSet::new();
        for member in closure.members().filter(|it| !it.is_read() && !stack.serves_every_gpu(it)) {
            let mut below = closure.members_along(member, |_, _| true);
            if member.is_unmet()
                || sources.contains(member.package.source.as_str())
                || below.any(|it| stack.catalogue.is_gpu_runtime(it.name()))
            {
                names.insert(member.name());
            }
        }
        names
    }

    /// Whether it pulls in a package with AMD code, uses a runtime, or may have or load code
    /// that was not read.
    fn may_use_code(&self, closure: &Closure<'a>) -> bool {
        let (root, stack) = (closure.root, self.stack);
        let is_gpu_package = || stack.ledger.unrecorded(|| stack.is_gpu_package(root));
        let uses_runtime = |member: &Member| {
            member.package.depends_on().any(|it| stack.catalogue.is_gpu_runtime(it.name()))
        };
        let is_unread_user =
            |it: &Member| !it.is_read() && !stack.serves_every_gpu(it) && uses_runtime(it);
        uses_runtime(root)
            || closure.dependencies_of(root).any(is_unread_user)
            || (stack.ledger.may_hold(|| has_code(root)) && is_gpu_package())
            || (!self.holders.is_empty()
                && closure.members().any(|it| self.holders.contains(&it.index)))
    }
}

fn has_code(member: &Member) -> bool {
    !member.code_in(&[Format::AmdCodeObject]).is_empty()
}

fn requirement(
    targets: BTreeSet<Target>,
    kind: LackKind,
    holder: &Member,
    what: &str,
) -> Requirement {
    let lack = Lack { kind, package: holder.name().to_owned(), what: what.to_owned() };
    Requirement { targets, lack, is_complete: true }
}

/// Each file's code and data. The code objects that are files of their own count as one, and
/// stand in for a package that has none if they are in its data packages.
fn own_requirements<'a>(closure: &Closure<'a>) -> Vec<Requirement> {
    const SEPARATE: &str = "separate code objects";
    let root = closure.root;
    let mut all = Vec::new();
    for (path, code) in closure.code_by_file(root) {
        let what = path.map_or(SEPARATE, file_name);
        all.push(requirement(closure.targets_of(&code), LackKind::Code, root, what));
    }
    if all.is_empty() && !root.binaries().is_empty() {
        let is_data = |_, to: &Member| to.has_source_of(root) && to.binaries().is_empty();
        let mut targets = BTreeSet::new();
        for holder in closure.members_along(root, is_data).skip(1) {
            let separate = closure.code_by_file(holder).remove(&None);
            targets.extend(closure.targets_of(&separate.unwrap_or_default()));
        }
        if !targets.is_empty() {
            all.push(requirement(targets, LackKind::Code, root, SEPARATE));
        }
    }
    for binary in root.binaries() {
        for (data, gpus) in closure.data_of(root, binary) {
            all.push(requirement(gpus, LackKind::Data, root, &data.name));
        }
    }
    all
}

fn requirements_of_libraries(closure: &Closure) -> Vec<Requirement> {
    let mut all = Vec::new();
    for supplier in closure.suppliers(None) {
        let (holder, path) = (supplier.file.member, supplier.file.path);
        if holder.index == closure.root.index {
            continue;
        }
        all.push(requirement(supplier.targets, LackKind::Code, holder, file_name(path)));
        let Some(library) = holder.binary(path) else { continue };
        for (data, gpus) in closure.data_of(holder, library) {
            all.push(requirement(gpus, LackKind::Data, holder, &data.name));
        }
    }
    all
}

/// The errors of `check` that keep a package from being installed or loaded, on any GPU.
fn faults_of<'a>(world: &World<'a>, mut closure: Closure<'a>, wanted: &mut Wanted) -> Vec<Lack> {
    let (root, mut faults) = (closure.root, Vec::new());
    closure.is_dependent = !root.is_subject && root.package.listed.is_some();
    for rule in world.rules.iter().filter(|it| it.prevents_use) {
        for mut output in [
            world.apply_to_closures(rule, std::slice::from_ref(&closure)),
            world.apply_to_package(rule, root),
        ] {
            output.settle(root.name(), world.stack.has_contents());
            wanted.extend(output.wanted);
            // Cruft is only info for `check`, and still cannot be installed.
            for found in
                output.found.iter().filter(|it| it.fault.level.usual != Some(Severity::Warning))
            {
                let lack = match (&found.fault.thing, &found.fault.other) {
                    (Thing::Runtime(what), Some(runtime)) => Lack {
                        kind: LackKind::Runtime,
                        package: runtime.clone(),
                        what: what.clone(),
                    },
                    _ => Lack {
                        kind: LackKind::Fault,
                        package: root.name().to_owned(),
                        what: rule.id.to_owned(),
                    },
                };
                if !faults.contains(&lack) {
                    faults.push(lack);
                }
            }
        }
    }
    faults
}
