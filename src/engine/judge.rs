//! Gives each input to each check, and compares what it finds with the world before the upload.

use std::cell::LazyCell;

use super::Outcome;
use super::fallout::Blamed;
use crate::change::{Change, Dependents};
use crate::fault::{Earlier, Found, PackageRef};
use crate::resolve::Closure;
use crate::rules::{Check, Output, Rule, World};
use crate::stack::{Member, Miss, Wanted};

pub struct Judge<'w, 'a> {
    /// With the upload, if there is one.
    pub(super) world: &'w World<'a>,
    /// The world without the upload. `None` if nothing is compared.
    pub(super) before: Option<&'w World<'a>>,
    /// One for each rule, in their order.
    pub(super) outcomes: Vec<Outcome<'a>>,
    /// The faults that the upload gives to other packages. A rule reports them under their cause.
    pub(super) fallout: Vec<Blamed<'a>>,
    /// What a suite should supply, besides what the rules want.
    pub(super) wanted: Wanted,
}

/// The outcome of each rule, and what a suite could supply to settle more.
pub fn judge<'a>(world: &World<'a>, before: Option<&World<'a>>) -> (Vec<Outcome<'a>>, Wanted) {
    let outcomes = world.rules.iter().map(Outcome::new).collect();
    let mut judge =
        Judge { world, before, outcomes, fallout: Vec::new(), wanted: Wanted::default() };
    for &architecture in world.stack.architectures() {
        let dependents = Dependents::of(world.uploads, architecture);
        judge.subject_closures(architecture, &dependents);
        judge.ask_for_affected(architecture, &dependents);
        judge.dependents(architecture, &dependents);
        judge.other_users(architecture, &dependents);
    }
    judge.subjects_alone();
    judge.changes();
    judge.mixes();
    judge.architectures();
    judge.other_inputs();
    judge.outcomes.iter_mut().for_each(|it| judge.wanted.extend(std::mem::take(&mut it.wanted)));
    (judge.outcomes, judge.wanted)
}

impl<'a> Judge<'_, 'a> {
    /// Marks each fault as new or not. If the earlier world lacks it and could not read something
    /// that this one could, it stays open, and that thing is fetched.
    pub(super) fn mark_new(&self, rule: &Rule, output: &mut Output, earlier: &Output) {
        let unread = earlier.misses_beyond(output);
        let faults = earlier.found.iter().map(|it| &it.fault);
        let mut faults = Earlier::new(faults, rule.severity, |path| self.world.renamed(path));
        for found in &mut output.found {
            found.is_new = if faults.take(&found.fault) {
                Some(false)
            } else {
                (!unread.iter().any(|it| self.could_hide(it, found))).then_some(true)
            };
        }
        if output.found.iter().any(|it| it.is_new.is_none()) {
            output.account.optional.extend(unread);
        }
    }

    /// Whether the earlier world may have had the fault in what it could not read. Damage to other
    /// files of the same package hides none.
    fn could_hide(&self, miss: &Miss, found: &Found) -> bool {
        let (Miss::Gap { package, paths, .. }, Some(own)) = (miss, found.fault.path()) else {
            return true;
        };
        let is_own = |path: &String| self.world.renamed(path).as_ref().unwrap_or(path) == own;
        *package != found.topic().involved[0].package
            || paths.is_empty()
            || paths.iter().any(is_own)
    }

    /// For the faults of a subject. `again` applies the rule to what the subject was before.
    fn compare(
        &self,
        subject: &Member,
        rule: &Rule,
        output: &mut Output<'a>,
        again: impl FnOnce(&World<'a>, &'a Member<'a>) -> Output<'a>,
    ) {
        let Some(before) = self.before.filter(|_| !output.found.is_empty()) else { return };
        let earlier = match self.world.predecessor(subject) {
            Some(old) => again(before, old),
            None if self.world.has_pair(subject) => Output::default(),
            None => return,
        };
        self.mark_new(rule, output, &earlier);
    }

    /// Each subject with what it pulls in.
    fn subject_closures(&mut self, architecture: &'a str, dependents: &Dependents<'a>) {
        let (world, stack) = (self.world, self.world.stack);
        for root in stack.subjects().iter().filter(|it| it.is_on(architecture)) {
            let closures = stack.closure(root, architecture).with_variants();
            let old = self.before.zip(world.predecessor(root));
            let earlier = LazyCell::new(|| {
                old.map_or(Vec::new(), |(before, old)| variants_in(before, old, architecture))
            });
            for (position, rule) in world.rules.iter().enumerate() {
                let mut output = world.apply_to_closures(rule, &closures);
                self.compare(root, rule, &mut output, |before, _| {
                    before.apply_to_closures(rule, &earlier)
                });
                if rule.is_only_new_outside_gpus
                    && !world.ledger.unrecorded(|| world.judges_loading(&closures[0]))
                {
                    output.found.retain(|it| it.is_new != Some(false));
                }
                let caused =
                    Vec::from_iter(output.found.extract_if(.., |it| {
                        it.topic().blames_a_dependency && self.before.is_some()
                    }));
                if !caused.is_empty() {
                    self.blame(rule, root, caused, &dependents.changes_below(&earlier, &closures));
                }
                self.outcomes[position].add(output, vec![root.into()], stack);
            }
        }
    }

    fn subjects_alone(&mut self) {
        let world = self.world;
        for member in world.stack.subjects() {
            for (position, rule) in world.rules.iter().enumerate() {
                let mut output = world.apply_to_package(rule, member);
                self.compare(member, rule, &mut output, |before, old| {
                    before.apply_to_package(rule, old)
                });
                self.outcomes[position].add(output, vec![member.into()], world.stack);
            }
        }
    }

    /// Applies every rule to one input. `run` picks the checks that take its kind.
    fn each_rule(&mut self, subject: PackageRef, run: impl Fn(Check<'a>, &mut Output<'a>)) {
        for outcome in &mut self.outcomes {
            outcome.add(
                self.world.apply(outcome.rule, &run),
                vec![subject.clone()],
                self.world.stack,
            );
        }
    }

    /// Each package of an upload beside its old version. All that these rules find is new.
    fn changes(&mut self) {
        let (world, mut fallout) =
            (self.world, Blamed::by_cause(std::mem::take(&mut self.fallout)));
        for upload in world.uploads {
            for pair in &upload.pairs {
                let caused = fallout.remove(&Change { upload, pair }.id()).unwrap_or_default();
                for outcome in &mut self.outcomes {
                    let mut output = world.apply(outcome.rule, |check, output| match check {
                        Check::Change(check) => check(world, upload, pair, output),
                        Check::Fallout(check) => check(world, upload, pair, &caused, output),
                        _ => {}
                    });
                    output.found.iter_mut().for_each(|it| it.is_new = Some(true));
                    outcome.add(output, vec![pair.subject.into()], world.stack);
                }
            }
        }
    }

    /// Each subject with each package of the suite of `--upgrade-from` that may stay beside it.
    fn mixes(&mut self) {
        let (world, stack) = (self.world, self.world.stack);
        let Some((_, older)) = world.older else { return };
        for &architecture in stack.architectures() {
            for member in stack.subjects().iter().filter(|it| it.is_on(architecture)) {
                for mix in stack.mixes(member, architecture, older) {
                    self.each_rule(member.into(), |check, output| {
                        if let Check::Mix(check) = check {
                            check(world, member, &mix, output)
                        }
                    });
                }
            }
        }
    }

    /// All the packages of each architecture together.
    fn architectures(&mut self) {
        let world = self.world;
        for &architecture in world.stack.architectures() {
            for (position, rule) in world.rules.iter().enumerate() {
                let apply = |world: &World<'a>| {
                    world.apply(rule, |check, output| {
                        if let (Check::Architecture(check), Some(own)) =
                            (check, world.stack.view_for(architecture))
                        {
                            check(world, own, output)
                        }
                    })
                };
                let mut output = apply(world);
                if let Some(before) = self.before.filter(|_| !output.found.is_empty()) {
                    self.mark_new(rule, &mut output, &apply(before));
                }
                let involved = std::mem::take(&mut output.involved);
                self.outcomes[position].add(output, involved, world.stack);
            }
        }
    }

    fn other_inputs(&mut self) {
        let (world, inventory) = (self.world, self.world.stack.inventory);
        for tree in &inventory.sources {
            self.each_rule(tree.into(), |check, output| {
                if let Check::Source(check) = check {
                    check(world, tree, output)
                }
            });
        }
        for log in &inventory.logs {
            self.each_rule(log.into(), |check, output| {
                if let Check::Log(check) = check {
                    check(world, log, output)
                }
            });
        }
        for icd in &inventory.icds {
            self.each_rule(icd.into(), |check, output| {
                if let Check::Icd(check) = check {
                    check(icd, output)
                }
            });
        }
    }
}

/// The ways to install a package of `world`, on its counterpart of `architecture`.
fn variants_in<'a>(
    world: &World<'a>,
    root: &'a Member<'a>,
    architecture: &str,
) -> Vec<Closure<'a>> {
    let own = world.stack.view_for(architecture);
    own.map_or(Vec::new(), |it| world.stack.closure(root, it).with_variants())
}
