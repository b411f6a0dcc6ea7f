//! What a rule is given to judge: a set of packages that could be installed, such as the archive
//! before an upload or after it.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::{Check, Output, Rule, declared};
use crate::change::{Pair, Upload};
use crate::facts::is_icd;
use crate::formats::Major;
use crate::policy::{Catalogue, Role};
use crate::resolve::Closure;
use crate::resolve::Library;

use crate::stack::{Ledger, Member, Stack};

pub struct World<'a> {
    pub stack: &'a Stack<'a>,
    pub catalogue: &'a Catalogue,
    pub ledger: &'a Ledger,
    pub expected_llvm: Option<Major>,
    /// Those that are switched on.
    pub rules: &'a [Rule<'a>],
    pub uploads: &'a [Upload<'a>],
    /// The name and the view of the suite of `--upgrade-from`.
    pub older: Option<&'a (&'a str, Stack<'a>)>,
    /// By the index of the new package.
    pairs: HashMap<usize, (&'a Upload<'a>, &'a Pair<'a>)>,
    /// For each package that a driver of its own source pulls in, that driver.
    owners: OnceCell<HashMap<(usize, &'a str), &'a Member<'a>>>,
}

impl<'a> World<'a> {
    pub fn new(stack: &'a Stack<'a>, rules: &'a [Rule<'a>], uploads: &'a [Upload<'a>]) -> Self {
        let pairs =
            uploads.iter().flat_map(|upload| upload.pairs.iter().map(move |pair| (upload, pair)));
        World {
            stack,
            catalogue: stack.catalogue,
            ledger: &stack.ledger,
            expected_llvm: None,
            rules,
            uploads,
            older: None,
            pairs: pairs.filter_map(|it| Some((it.1.new?.index, it))).collect(),
            owners: OnceCell::new(),
        }
    }

    /// `None` unless the subject is compared with a baseline.
    pub fn pair_of(&self, subject: &Member) -> Option<(&'a Upload<'a>, &'a Pair<'a>)> {
        self.pairs.get(&subject.index).copied()
    }

    /// What a subject was before: its old version, or itself if the upload leaves it as it is.
    pub fn predecessor(&self, subject: &Member) -> Option<&'a Member<'a>> {
        let same = || self.stack.former?.member_for(self.stack.package_of(subject));
        self.pair_of(subject).map_or_else(same, |(_, pair)| pair.old)
    }

    /// The path that an upload has given to an old one, if that differs.
    pub fn renamed(&self, path: &str) -> Option<String> {
        let renamed = || self.uploads.iter().find_map(|upload| upload.renamed(path));
        self.ledger.unrecorded(renamed).map(str::to_owned)
    }

    pub fn has_pair(&self, subject: &Member) -> bool {
        self.pair_of(subject).is_some()
    }

    /// Gives each check of the rule to `run`, and accounts for what they could not read.
    pub fn apply(&self, rule: &Rule<'a>, run: impl Fn(Check<'a>, &mut Output<'a>)) -> Output<'a> {
        let mut output = Output::default();
        let ((), account) =
            self.ledger.account(|| rule.checks().for_each(|it| run(it, &mut output)));
        output.account = account;
        output
    }

    /// The rule's checks on each of the ways to install one package.
    pub fn apply_to_closures(&self, rule: &Rule<'a>, closures: &[Closure<'a>]) -> Output<'a> {
        self.apply(rule, |check, output| {
            for closure in closures.iter().filter(|it| rule.applies_to(it.root)) {
                match check {
                    Check::Closure(check) => check(self, closure, output),
                    Check::Declared(rule) => declared::check(rule, self, closure, output),
                    _ => {}
                }
            }
        })
    }

    pub fn apply_to_package(&self, rule: &Rule<'a>, member: &'a Member<'a>) -> Output<'a> {
        self.apply(rule, |check, output| {
            if let Check::Package(check) = check
                && rule.applies_to(member)
            {
                check(self, member, output)
            }
        })
    }

    /// The driver whose part a package is: one that pulls it in, and is of its source or names its
    /// library in an ICD file.
    pub fn owner_of(&self, closure: &Closure<'a>) -> Option<&'a Member<'a>> {
        let owners = self.owners.get_or_init(|| self.ledger.account(|| self.find_owners()).0);
        owners.get(&(closure.root.index, closure.architecture)).copied()
    }

    fn find_owners(&self) -> HashMap<(usize, &'a str), &'a Member<'a>> {
        let (stack, mut owners) = (self.stack, HashMap::new());
        let is_driver = |it: &&Member| it.is(Role::Driver) && (it.is_subject || !it.is_superseded);
        let mut drivers = Vec::from_iter(stack.packages().iter().filter(is_driver));
        drivers.sort_by_key(|it| it.known_major().is_none());
        for driver in drivers {
            let architectures = stack.architectures().iter().filter(|it| driver.is_on(it));
            for outer in architectures.flat_map(|it| stack.closure(driver, it).with_variants()) {
                let icds =
                    driver.files().filter(|path| is_icd(path)).filter_map(|path| driver.text(path));
                let libraries = icds.map(|text| outer.dlopen(text.trim(), None));
                let named = Vec::from_iter(libraries.filter_map(|it| {
                    if let Library::Found(file) = it { Some(file.member.index) } else { None }
                }));
                let is_part = |_, part: &Member| {
                    (part.has_source_of(driver) || named.contains(&part.index))
                        && (part.role.is_none() || part.major().is_none())
                };
                for part in outer.members_along(driver, is_part).skip(1) {
                    owners.entry((part.index, outer.architecture)).or_insert(driver);
                }
            }
        }
        owners
    }

    /// Whether the root has a role, or is a part of a driver.
    pub fn is_in_stack(&self, closure: &Closure<'a>) -> bool {
        closure.root.role.is_some() || self.owner_of(closure).is_some()
    }

    /// Whether the rules about loading apply to the root.
    pub fn judges_loading(&self, closure: &Closure<'a>) -> bool {
        closure.is_dependent || self.is_in_stack(closure) || self.stack.is_gpu_package(closure.root)
    }

    /// Whether a rule that `is_only_new_outside_gpus` has anything to say of the root.
    pub fn follows_references(&self, closure: &Closure<'a>) -> bool {
        let has_baseline = self.stack.inventory.baseline.origin.is_some();
        let is_before_view = || self.stack.former.is_none();
        (closure.root.is_subject
            && has_baseline
            && (is_before_view() || self.predecessor(closure.root).is_some()))
            || self.judges_loading(closure)
    }

    /// The member that tells which LLVM a package is used with. For a driver's data package with no
    /// pin, that is the part of the driver which pulls it in.
    pub fn llvm_user_of(&self, closure: &Closure<'a>) -> Option<(&'a Member<'a>, Major)> {
        closure.llvm_user().or_else(|| {
            self.stack.closure(self.owner_of(closure)?, closure.architecture).llvm_user()
        })
    }
}
