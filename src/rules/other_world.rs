//! Judges another set of packages, for a rule that asks what the others would find there.

use super::{Output, Rule, World};
use crate::facts::Package;
use crate::fault::{self, Earlier, Fault, Found, Wording, reported_on};
use crate::severity::Severity;
use crate::stack::Stack;

/// The faults of one topic. They are worded at once, since their world does not last.
pub struct Foreign<'a> {
    pub rule: &'a Rule<'a>,
    pub severity: Severity,
    pub key: String,
    pub faults: Vec<Fault>,
    pub wording: Wording,
}

/// A set of packages, of which the first is judged.
pub struct Installation<'p> {
    pub packages: &'p [&'p Package],
    /// Another version of one of them. What that has and they lack is lost.
    pub former: Option<&'p Package>,
}

impl<'a> World<'a> {
    /// The errors and warnings of an installation, less those that are `known`. What could not be
    /// decided, and what should be fetched, goes to `output`.
    pub fn faults_in(
        &self,
        Installation { packages, former }: Installation,
        known: &[Foreign],
        output: &mut Output,
    ) -> Vec<Foreign<'a>> {
        let view = |subjects, others| {
            let ledger = self.stack.ledger.clone();
            Stack::of(subjects, others, self.stack.inventory, self.catalogue, ledger)
        };
        let former = former.map(|it| view(vec![it], Vec::new()));
        let mut stack = view(packages[..1].to_vec(), packages[1..].to_vec());
        stack.former = former.as_ref();
        let (world, root) = (World::new(&stack, self.rules, &[]), &stack.subjects()[0]);
        let architectures = stack.architectures().iter().filter(|it| root.is_on(it));
        let closures =
            Vec::from_iter(architectures.flat_map(|it| stack.closure(root, it).with_variants()));

        let mut all = Vec::new();
        for rule in self.rules.iter().filter(|it| it.severity > Severity::Info) {
            let mut found = Vec::new();
            for mut own in
                [world.apply_to_closures(rule, &closures), world.apply_to_package(rule, root)]
            {
                own.settle(root.name(), stack.has_contents());
                output.wanted.extend(own.wanted);
                for (reason, needs) in own.reasons {
                    let reason = format!("for {} {}: {reason}", root.name(), root.package.version);
                    output.reasons.push((reason, needs));
                }
                found.extend(own.found);
            }
            let known = known.iter().filter(|it| it.rule.id == rule.id).flat_map(|it| &it.faults);
            let mut known = Earlier::new(known, rule.severity, |_| None);
            found.retain(|it| {
                reported_on(&it.topic().involved).is_some()
                    && rule.severity_of(it) > Severity::Info
                    && !known.take(&it.fault)
            });
            all.extend(fault::by_topic(&found).iter().map(|it| Foreign::of(rule, it)));
        }
        all
    }
}

impl<'a> Foreign<'a> {
    fn of(rule: &'a Rule<'a>, found: &[&Found]) -> Self {
        Foreign {
            rule,
            severity: found.iter().map(|it| rule.severity_of(it)).max().unwrap_or(rule.severity),
            key: found[0].topic().key.clone(),
            faults: found.iter().map(|it| it.fault.clone()).collect(),
            wording: fault::word(found),
        }
    }

    /// Its own evidence and commands, under the message of another rule.
    pub fn worded_as(&self, message: String) -> Wording {
        let Wording { message: own, evidence, basis, mut sample, .. } = self.wording.clone();
        sample.commands.get_or_insert_with(|| self.rule.confirm.to_owned());
        Wording { sample, basis, ..Wording::new(message) }
            .evidence([format!("{}: {}: {own}", self.severity, self.rule.id)])
            .evidence(evidence)
    }
}
