//! What a rule gives back: observations, and what it could not decide.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use super::{Observation, PackageRef};
use crate::stack::{Closure, Member, Need};
use crate::words::listed;

#[derive(Default)]
pub struct RuleOutput {
    pub observations: Vec<Observation>,
    pub undecided: Vec<Undecided>,
    /// The unread members, by index, that would settle something if they were fetched.
    pub wanted: BTreeSet<usize>,
    seen: HashSet<(PackageRef, Option<String>, String, String)>,
}

/// Something that is neither a pass nor a finding.
pub struct Undecided {
    pub involved: Vec<PackageRef>,
    pub reason: String,
    /// The packages that were not at hand.
    pub needs: BTreeSet<String>,
}

/// The package on which something is reported: the first subject among those involved.
pub fn reported_on(involved: &[PackageRef]) -> Option<&PackageRef> {
    involved.iter().find(|package| package.is_subject)
}

impl RuleOutput {
    /// What involves no subject is dropped, and so is what another closure has shown already.
    pub fn observe(&mut self, observation: Observation) {
        let Observation { involved, stack_wide, key, message, .. } = &observation;
        if let Some(package) = reported_on(involved)
            && self.seen.insert((package.clone(), stack_wide.clone(), key.clone(), message.clone()))
        {
            self.observations.push(observation);
        }
    }

    pub fn undecided(&mut self, involved: Vec<PackageRef>, reason: impl Display) {
        if reported_on(&involved).is_some() {
            self.undecided.push(Undecided {
                involved,
                reason: reason.to_string(),
                needs: BTreeSet::new(),
            });
        }
    }

    /// Notes that a verdict needs these packages. Gives false, and notes nothing, if there are none.
    pub fn lacks(&mut self, involved: Vec<PackageRef>, needs: Vec<Need>) -> bool {
        self.lacks_likeliest(involved, needs, |_| true)
    }

    /// As [`Self::lacks`]. While a likely package can be fetched, no other is asked for, and an
    /// unlikely one that the suite lacks does not hold up the verdict.
    pub fn lacks_likeliest(
        &mut self,
        involved: Vec<PackageRef>,
        mut needs: Vec<Need>,
        is_likely: impl Fn(&Need) -> bool,
    ) -> bool {
        needs.retain(|need| !need.is_absent || is_likely(need));
        if !needs.is_empty() && reported_on(&involved).is_some() {
            self.wish_for(&needs, is_likely);
            let described: BTreeSet<&str> =
                needs.iter().map(|need| need.description.as_str()).collect();
            let lead = if needs.iter().all(|need| need.is_absent) {
                "not in the suite"
            } else {
                "not at hand"
            };
            self.undecided.push(Undecided {
                involved,
                reason: format!("{lead}: {}", listed(described)),
                needs: needs.iter().map(|need| need.name.to_owned()).collect(),
            });
        }
        !needs.is_empty()
    }

    pub fn wish_for(&mut self, needs: &[Need], is_likely: impl Fn(&Need) -> bool) {
        let (likely, others): (Vec<&Need>, _) =
            needs.iter().filter(|need| need.listed.is_some()).partition(|need| is_likely(need));
        let chosen = if likely.is_empty() { others } else { likely };
        self.wanted.extend(chosen.iter().filter_map(|need| Some(need.listed?.index)));
    }

    /// Notes that saved facts were not searched for `what`. Gives false if they were.
    pub fn lacks_search(&mut self, member: &Member, probe: &str, what: &str) -> bool {
        let contents = member.package.contents();
        let is_lacking = !contents.binaries.is_empty() && !contents.searched.contains(probe);
        if is_lacking {
            self.undecided(
                vec![member.into()],
                format!("its saved facts lack a search for {what}"),
            );
        }
        is_lacking
    }

    /// For a rule about what the root's files ask of its closure: whether the root is read, and
    /// either it or a member that `supplies` them is a subject.
    pub fn can_judge(&mut self, closure: &Closure, supplies: impl Fn(&Member) -> bool) -> bool {
        if closure.root.is_subject {
            return true;
        }
        let involved = root_and(closure, supplies);
        reported_on(&involved).is_some()
            && !self.lacks(involved, Vec::from_iter(Need::of(closure.root)))
    }
}

/// The root, and the members that should supply what it asks for.
pub fn root_and(closure: &Closure, supplies: impl Fn(&Member) -> bool) -> Vec<PackageRef> {
    let suppliers = closure.members().skip(1).filter(|member| supplies(member));
    [closure.root].into_iter().chain(suppliers).map(PackageRef::from).collect()
}
