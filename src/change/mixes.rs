//! The sets of old and new packages that a partial upgrade can leave installed.

use std::collections::HashSet;

use crate::facts::Package;
use crate::stack::{Member, Stack};

/// A subject with one package of the older suite, and all that the two depend on.
pub struct Mix<'a> {
    pub old: &'a Package,
    /// Whether the old package depends on the subject, and not the subject on it.
    pub is_user: bool,
    /// The one of the two that depends on the other comes first.
    pub packages: Vec<&'a Package>,
}

impl<'a> Stack<'a> {
    /// The name and the view of the suite of `--upgrade-from`.
    pub fn older(&self) -> Option<(&'a str, Stack<'a>)> {
        let older = self.inventory.older.as_ref()?;
        Some((&older.name, self.with(Vec::new(), older.packages.iter().collect())))
    }

    /// Only GPU packages are taken from the older suite: dpkg-shlibdeps bounds the others.
    pub fn mixes(
        &'a self,
        subject: &'a Member<'a>,
        architecture: &'a str,
        older: &Stack<'a>,
    ) -> Vec<Mix<'a>> {
        let new = self.package_of(subject);
        let mut candidates = Vec::new();
        for member in
            self.closure(subject, architecture).members().skip(1).filter(|it| !it.is_unmet())
        {
            if self.ledger.unrecorded(|| self.is_gpu_package(member)) {
                let namesakes = older.named(member.name(), architecture).into_iter();
                let namesakes = namesakes.filter(|it| {
                    it.name() == member.name() && it.package.version != member.package.version
                });
                candidates.extend(namesakes.map(|it| (older.package_of(it), false)));
            }
        }
        let has_changed = |it: &Member| it.name() == new.name && it.package.version != new.version;
        if older.named(&new.name, architecture).into_iter().any(has_changed) {
            for user in
                older.packages().iter().filter(|it| it.is_on(architecture) && it.name() != new.name)
            {
                let is_kept = || {
                    self.named(user.name(), architecture)
                        .iter()
                        .any(|it| it.package.sha256 == user.package.sha256)
                };
                let uses_it =
                    user.package.depends_on().any(|it| it.name() == new.name && new.satisfies(it));
                if uses_it && !is_kept() && older.is_gpu_package(user) {
                    candidates.push((older.package_of(user), true));
                }
            }
        }
        let mix = |(old, is_user)| {
            let first = if is_user { vec![old, new] } else { vec![new, old] };
            let packages = install(first, &[self, older], architecture)?;
            let mut stale = packages.iter().filter(|it| older.member_for(it).is_some());
            let is_refused = stale.any(|old| packages.iter().any(|it| it.clashes_with(old)));
            (!is_refused).then_some(Mix { old, is_user, packages })
        };
        candidates.into_iter().filter_map(mix).collect()
    }

    /// This view's package of that name, with all that it depends on.
    pub fn installation_of(&self, name: &str, architecture: &str) -> Option<Vec<&'a Package>> {
        install(vec![self.package_of(self.namesake(name, architecture)?)], &[self], architecture)
    }
}

/// Adds what `chosen` depends on, from the first view that has it. `None` if a dependency refuses
/// the version that is chosen already.
fn install<'a>(
    mut chosen: Vec<&'a Package>,
    views: &[&Stack<'a>],
    architecture: &str,
) -> Option<Vec<&'a Package>> {
    let mut names: HashSet<&str> = chosen.iter().map(|it| it.name.as_str()).collect();
    let mut next = 0;
    while let Some(&package) = chosen.get(next) {
        next += 1;
        for dependency in package.dependencies() {
            let alternatives = &dependency.alternatives;
            if alternatives.iter().any(|wanted| chosen.iter().any(|it| it.satisfies(wanted))) {
                continue;
            }
            let mut offers = views.iter().flat_map(|view| {
                alternatives
                    .iter()
                    .flat_map(|it| view.meeting(it, architecture))
                    .map(|it| view.package_of(it))
            });
            match offers.find(|it| !names.contains(it.name.as_str())) {
                Some(offer) => {
                    names.insert(&offer.name);
                    chosen.push(offer);
                }
                None if alternatives.iter().any(|it| names.contains(it.name())) => return None,
                None => {}
            }
        }
    }
    Some(chosen)
}
