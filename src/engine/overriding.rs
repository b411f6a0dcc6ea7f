//! Matches overrides with single faults, and notices the ones that match nothing.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::civil::Date;

use super::Undecided;
use super::override_index::Finder;
use crate::facts::{Place, file_name};
use crate::fault::{self, Fault, Found, PackageRef, Topic, Wording};
use crate::policy::overrides::Override;
use crate::rules::Rule;

/// What the overrides say of one fault.
#[derive(Clone, Copy, Default)]
pub enum Ruling<'a> {
    #[default]
    Live,
    Accepted(&'a Override),
    /// Only an override that has run out matches it.
    Expired(&'a Override),
}

pub struct Overrides<'a> {
    all: &'a [Override],
    /// By rule, and by package for those that name exactly one.
    buckets: HashMap<(&'a str, Option<&'a str>), Bucket>,
    today: Date,
    used: BTreeSet<usize>,
    /// For each override whose rule gave a full verdict on what it covers, one such package.
    judged: BTreeMap<usize, PackageRef>,
}

#[derive(Default)]
struct Bucket {
    indices: Vec<usize>,
    finder: OnceCell<Finder>,
}

impl<'a> Overrides<'a> {
    pub fn new(all: &'a [Override], today: Date) -> Self {
        let mut buckets: HashMap<_, Bucket> = HashMap::new();
        for (index, one) in all.iter().enumerate() {
            buckets.entry((one.rule.as_str(), one.only_package())).or_default().indices.push(index);
        }
        Overrides { all, buckets, today, used: BTreeSet::new(), judged: BTreeMap::new() }
    }

    fn buckets_for<'s>(&'s self, rule: &'s str, involved: &'s [PackageRef]) -> Vec<&'s Bucket> {
        let subjects = involved.iter().filter(|package| package.is_subject);
        let names = subjects.map(|package| Some(package.package.as_str())).chain([None]);
        names.filter_map(|name| self.buckets.get(&(rule, name))).collect()
    }

    /// The overrides of a rule for any of these subjects whose pattern fits one of `texts`.
    fn fitting(&self, rule: &str, involved: &[PackageRef], texts: &[String]) -> BTreeSet<usize> {
        let subjects = || involved.iter().filter(|package| package.is_subject);
        let mut found = BTreeSet::new();
        for bucket in self.buckets_for(rule, involved) {
            let finder = bucket.finder.get_or_init(|| Finder::new(self.all, &bucket.indices));
            for text in texts {
                let candidates = finder.candidates(text);
                found.extend(candidates.into_iter().filter(|&index| {
                    let candidate = &self.all[index];
                    candidate.fits(text)
                        && subjects().any(|it| candidate.covers(&it.package, &it.architecture))
                }));
            }
        }
        found
    }

    /// One for each of the faults of a topic.
    pub fn rule_on(&mut self, rule: &Rule, faults: &[&Found]) -> Vec<Ruling<'a>> {
        let matching = self.matching(rule.id, faults);
        self.used.extend(matching.iter().flatten());
        let all = self.all;
        let ruling = |indices: BTreeSet<usize>| {
            let mut overrides = indices.iter().map(|&it| &all[it]);
            let valid = overrides
                .clone()
                .find(|it| it.expires.is_none_or(|last_day| last_day >= self.today));
            valid
                .map(Ruling::Accepted)
                .or(overrides.next().map(Ruling::Expired))
                .unwrap_or_default()
        };
        matching.into_iter().map(ruling).collect()
    }

    /// The overrides that match each fault. A pattern is held against the narrowest message first, so
    /// that one which fits a part of a list does not accept the rest.
    fn matching(&self, rule: &str, faults: &[&Found]) -> Vec<BTreeSet<usize>> {
        let (involved, mut matching) =
            (&faults[0].topic().involved, vec![BTreeSet::new(); faults.len()]);
        let buckets = self.buckets_for(rule, involved);
        if buckets.is_empty() {
            return matching;
        }
        let fitting = |part: &[usize]| self.fitting_part(rule, faults, part);
        let mut pairs = Vec::from_iter(parts(faults).iter().flat_map(|it| fitting(it)));
        for &index in buckets.iter().flat_map(|it| &it.indices) {
            let is_spelled_out =
                |&position: &usize| spells_out(&self.all[index], &name_of(faults[position]));
            let list = Vec::from_iter((0..faults.len()).filter(is_spelled_out));
            if !list.is_empty() {
                pairs.extend(fitting(&list).into_iter().filter(|(_, own)| *own == index));
            }
        }

        // Only an override that fits no part is held against the whole message.
        let fits_a_part = HashSet::<usize>::from_iter(pairs.iter().map(|(_, index)| *index));
        let whole = fitting(&Vec::from_iter(0..faults.len())).into_iter();
        pairs.extend(whole.filter(|(_, index)| !fits_a_part.contains(index)));
        pairs.into_iter().for_each(|(position, index)| _ = matching[position].insert(index));
        matching
    }

    /// The positions of those faults of `part` that an override matches by the message of that part
    /// or by their file, each with the override's index.
    fn fitting_part(&self, rule: &str, faults: &[&Found], part: &[usize]) -> Vec<(usize, usize)> {
        let involved = &faults[0].topic().involved;
        let Wording { message, mut former_messages, .. } =
            fault::word(&Vec::from_iter(part.iter().map(|&it| faults[it])));
        former_messages.push(message);
        let (messages, mut pairs) = (former_messages, Vec::new());
        let by_message = self.fitting(rule, involved, &messages);
        for &position in part {
            let path = faults[position].fault.path();
            let forms = path
                .into_iter()
                .flat_map(|path| messages.iter().flat_map(|it| Override::forms_of_path(it, path)));
            let by_path = self.fitting(rule, involved, &Vec::from_iter(forms));
            pairs.extend(by_message.union(&by_path).map(|&index| (position, index)));
        }
        pairs
    }

    pub fn note_judged(&mut self, rule: &Rule, subjects: &[PackageRef], undecided: &[Undecided]) {
        let open: HashSet<&PackageRef> =
            undecided.iter().flat_map(|item| &item.involved).filter(|it| it.is_subject).collect();
        let mut by_name: HashMap<Option<&str>, [Vec<&PackageRef>; 2]> = HashMap::new();
        let sides = subjects.iter().map(|it| (0, it)).chain(open.into_iter().map(|it| (1, it)));
        for (side, package) in sides {
            for name in [None, Some(package.package.as_str())] {
                by_name.entry(name).or_default()[side].push(package);
            }
        }
        for (name, [subjects, open]) in by_name {
            for &index in self.buckets.get(&(rule.id, name)).iter().flat_map(|it| &it.indices) {
                let covers =
                    |it: &&&PackageRef| self.all[index].covers(&it.package, &it.architecture);
                if !open.iter().any(|it| covers(&it)) {
                    self.judged.extend(subjects.iter().find(covers).map(|&it| (index, it.clone())));
                }
            }
        }
    }

    /// A fault for each override whose rule was checked and which matched nothing.
    pub fn unused(&self) -> Vec<Found<'a>> {
        let unused = self.judged.iter().filter(|(index, _)| !self.used.contains(index));
        let found = |(&index, package): (&usize, &PackageRef)| {
            let Override { file, line, text, .. } = &self.all[index];
            Topic::new(vec![package.clone()]).key(text).with(
                [(Fault::of_package(), ())],
                move |_| {
                    Wording::new(format!("nothing matches `{text}`"))
                        .evidence([format!("line {line} of {file}")])
                        .in_place(Some(Place::of(&**file)))
                        .at(file, *line)
                },
            )
        };
        unused.flat_map(found).collect()
    }
}

/// The positions of the faults that share a name and another package. Parts whose messages do not
/// tell them apart are one, since a pattern for either was written for a count.
fn parts(faults: &[&Found]) -> Vec<Vec<usize>> {
    let mut by_thing: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, found) in faults.iter().enumerate() {
        by_thing.entry((name_of(found), &found.fault.other)).or_default().push(position);
    }
    let mut by_message: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for part in by_thing.into_values() {
        let message = fault::word(&Vec::from_iter(part.iter().map(|&it| faults[it]))).message;
        by_message.entry(message).or_default().extend(part);
    }
    by_message
        .into_values()
        .map(|mut part| {
            part.sort_unstable();
            part
        })
        .collect()
}

/// What a message calls a fault: its thing, or else its file.
fn name_of(found: &Found) -> String {
    let thing = Some(found.fault.thing.to_string()).filter(|it| !it.is_empty());
    thing.or(found.fault.path().map(str::to_owned)).unwrap_or_default()
}

/// Whether the pattern has the name, and not as a part of a longer one.
fn spells_out(one: &Override, name: &str) -> bool {
    let (name, pattern) = (file_name(name), one.pattern());
    let is_boundary = |it: Option<char>| it.is_none_or(|it| " ,*`/[]".contains(it));
    !name.is_empty()
        && pattern.match_indices(name).any(|(at, _)| {
            is_boundary(pattern[..at].chars().last())
                && is_boundary(pattern[at + name.len()..].chars().next())
        })
}
