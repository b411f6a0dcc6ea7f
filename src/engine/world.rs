//! Judges a world: gives each input to each check, and sets the result beside the baseline's.

use std::cell::LazyCell;

use super::fallout::Fallout;
use super::{Outcome, PackageRef, RuleContext, RuleOutput};
use crate::resolve::Closure;
use crate::rules::{Check, Rule};
use crate::stack::Member;

pub struct Judge<'c, 'a> {
    pub(super) context: &'c RuleContext<'a>,
    /// The world without the upload.
    pub(super) before: Option<&'c RuleContext<'a>>,
    /// One for each rule.
    pub outcomes: Vec<Outcome>,
    pub(super) fallout: Vec<Fallout<'a>>,
}

/// One outcome for each rule.
pub fn judge<'a>(context: &RuleContext<'a>, before: Option<&RuleContext<'a>>) -> Vec<Outcome> {
    let mut judge = Judge::new(context, before);
    judge.subjects_installed();
    judge.context_packages();
    judge.subjects_alone();
    judge.changes();
    judge.mixes();
    judge.architectures();
    judge.other_inputs();
    judge.outcomes
}

impl<'c, 'a> Judge<'c, 'a> {
    pub fn new(context: &'c RuleContext<'a>, before: Option<&'c RuleContext<'a>>) -> Self {
        let outcomes = context.rules.iter().map(|_| Outcome::default()).collect();
        Judge { context, before, outcomes, fallout: Vec::new() }
    }

    /// Marks a subject's observations as new or not. `again` applies the rule to its predecessor.
    fn compare(
        &self,
        subject: &Member,
        rule: &Rule,
        output: &mut RuleOutput,
        again: impl FnOnce(&RuleContext<'a>, &'a Member<'a>) -> RuleOutput,
    ) {
        let Some(before) = self.before.filter(|_| !output.observations.is_empty()) else { return };
        match self.context.predecessor(subject) {
            Some(old) => output.compare_with(
                &again(before, old),
                rule,
                !old.package.has_upstream_of(&subject.package),
            ),
            None if self.context.is_compared(subject) => output.mark_new(),
            None => {}
        }
    }

    /// Each subject with what it pulls in.
    pub fn subjects_installed(&mut self) {
        let (context, stack) = (self.context, self.context.stack);
        for &architecture in stack.architectures() {
            for root in stack.subjects().iter().filter(|it| it.is_on(architecture)) {
                let closures = stack.closure(root, architecture).with_variants();
                let old = self.before.zip(self.context.predecessor(root));
                let earlier = LazyCell::new(|| {
                    old.map_or(Vec::new(), |(before, old)| {
                        ways_to_install(before, old, architecture, false, None)
                    })
                });
                for (position, rule) in context.rules.iter().enumerate() {
                    let mut output = context.apply_to_closures(rule, &closures);
                    self.compare(root, rule, &mut output, |before, _| {
                        before.apply_to_closures(rule, &earlier)
                    });
                    if rule.is_for_gpus
                        && !context.ledger.detail(|| context.is_for_gpus(&closures[0]))
                    {
                        output.observations.retain(|it| it.new != Some(false));
                    }
                    let fallout = output
                        .observations
                        .extract_if(.., |it| it.is_fallout && self.before.is_some());
                    self.fallout.extend(Fallout::of_each(context, rule, &closures[0], fallout));
                    self.outcomes[position].add(output, vec![root.into()], stack);
                }
            }
        }
    }

    pub fn subjects_alone(&mut self) {
        let context = self.context;
        for member in context.stack.subjects() {
            for (position, rule) in context.rules.iter().enumerate() {
                let mut output = context.apply_to_package(rule, member);
                self.compare(member, rule, &mut output, |before, old| {
                    before.apply_to_package(rule, old)
                });
                self.outcomes[position].add(output, vec![member.into()], context.stack);
            }
        }
    }

    /// The context packages that pull in a subject, or did so before.
    fn context_packages(&mut self) {
        let (context, stack) = (self.context, self.context.stack);
        for &architecture in stack.architectures() {
            let reaching = stack.graph.reaching(0..stack.subjects().len(), architecture);
            for root in
                stack.packages().iter().filter(|it| !it.is_subject && it.is_on(architecture))
            {
                if context.dependents[architecture].contains(root) {
                    self.dependent(root, architecture);
                } else if reaching.contains(&root.index)
                    && !root.is_superseded
                    && (root.role.is_some() || root.is_read())
                {
                    self.user(stack.closure(root, architecture));
                }
            }
        }
    }

    /// A package that uses a subject, with nothing to compare. Only the rules in whose faults that
    /// subject could have a part are applied.
    fn user(&mut self, closure: Closure<'a>) {
        let (context, root) = (self.context, closure.root);
        if closure.is_excluded_by_a_subject() {
            return;
        }
        for closure in closure.with_variants() {
            let subjects = closure
                .members()
                .filter(|it| it.is_subject && (root.is_read() || !context.is_compared(it)));
            let subjects = Vec::from_iter(subjects);
            for (rule, outcome) in context.rules.iter().zip(&mut self.outcomes) {
                let Some(supplies) = rule.supplied_by else { continue };
                let suppliers = subjects
                    .iter()
                    .filter(|it| context.ledger.may_hold(|| supplies(context, &closure, it)));
                let involved = Vec::from_iter(
                    [&root].into_iter().chain(suppliers).map(|&it| PackageRef::from(it)),
                );
                if involved.len() > 1 {
                    outcome.add(
                        context.apply_to_closures(rule, std::slice::from_ref(&closure)),
                        involved,
                        context.stack,
                    );
                }
            }
        }
    }

    fn each_rule(&mut self, subject: PackageRef, run: impl Fn(Check<'a>, &mut RuleOutput)) {
        for (rule, outcome) in self.context.rules.iter().zip(&mut self.outcomes) {
            outcome.add(self.context.apply(rule, &run), vec![subject.clone()], self.context.stack);
        }
    }

    fn changes(&mut self) {
        let (context, mut fallout) =
            (self.context, Fallout::by_pair(std::mem::take(&mut self.fallout)));
        for (upload, pair) in context
            .uploads
            .iter()
            .flat_map(|upload| upload.pairs.iter().map(move |it| (upload, it)))
        {
            let caused = fallout.remove(&std::ptr::from_ref(pair)).unwrap_or_default();
            self.each_rule(pair.subject.into(), |check, output| {
                match check {
                    Check::Change(check) => check(context, upload, pair, output),
                    Check::Fallout(check) => check(context, upload, pair, &caused, output),
                    _ => return,
                }
                output.mark_new();
                // A package that is no longer built keeps the findings that its removal causes.
                if let (Some(old), None) = (pair.old, pair.new) {
                    let (package, architecture) =
                        (old.name().to_owned(), old.package.architecture.clone());
                    let dropped = PackageRef { package, architecture, ..pair.subject.into() };
                    output
                        .observations
                        .iter_mut()
                        .for_each(|it| it.involved.insert(0, dropped.clone()));
                }
            });
        }
    }

    fn mixes(&mut self) {
        let (context, stack) = (self.context, self.context.stack);
        let Some((_, older)) = context.older else { return };
        for &architecture in stack.architectures() {
            for member in stack.subjects().iter().filter(|it| it.is_on(architecture)) {
                for mix in stack.mixes(member, architecture, older) {
                    self.each_rule(member.into(), |check, output| {
                        if let Check::Mix(check) = check {
                            check(context, member, &mix, output)
                        }
                    });
                }
            }
        }
    }

    fn architectures(&mut self) {
        let context = self.context;
        for &architecture in context.stack.architectures() {
            for (rule, outcome) in context.rules.iter().zip(&mut self.outcomes) {
                let apply = |world: &RuleContext<'a>| {
                    world.apply(rule, |check, output| {
                        if let (Check::Architecture(check), Some(own)) =
                            (check, world.stack.view_for(architecture))
                        {
                            check(world, own, output)
                        }
                    })
                };
                let mut output = apply(context);
                if let Some(before) = self.before.filter(|_| !output.observations.is_empty()) {
                    output.compare_with(&apply(before), rule, false);
                }
                let involved = std::mem::take(&mut output.involved);
                outcome.add(output, involved, context.stack);
            }
        }
    }

    fn other_inputs(&mut self) {
        let (context, inventory) = (self.context, self.context.stack.inventory);
        for tree in &inventory.sources {
            self.each_rule(tree.into(), |check, output| {
                if let Check::Source(check) = check {
                    check(context, tree, output)
                }
            });
        }
        for log in &inventory.logs {
            self.each_rule(log.into(), |check, output| {
                if let Check::Log(check) = check {
                    check(context, log, output)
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

/// What only an index tells of is judged as apt would install it.
pub(super) fn ways_to_install<'a>(
    world: &RuleContext<'a>,
    root: &'a Member<'a>,
    architecture: &str,
    is_dependent: bool,
    opened: Option<&'a Member<'a>>,
) -> Vec<Closure<'a>> {
    let Some(architecture) = world.stack.view_for(architecture) else { return Vec::new() };
    let mut closure = world.stack.closure(root, architecture);
    (closure.is_dependent, closure.opened) = (is_dependent, opened);
    if root.is_read() || root.role.is_some() { closure.with_variants() } else { vec![closure] }
}
