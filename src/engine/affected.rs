//! Decides whom an upload could affect. Each of those is read, or else named as unchecked.

use std::collections::{BTreeSet, HashSet};

use super::judge::Judge;
use crate::change::{Change, Dependents};
use crate::facts::Fact;
use crate::phrases::{abridged, counted};
use crate::rules::Output;
use crate::stack::merged;

impl<'a> Judge<'_, 'a> {
    pub(super) fn ask_for_affected(&mut self, architecture: &str, dependents: &Dependents<'a>) {
        let (ledger, stack) = (self.world.ledger, self.world.stack);
        let uploads = self.world.uploads.iter().filter(|it| it.architecture == architecture);
        for change in uploads.flat_map(|it| it.changes()) {
            let mut doubts = Output::default();
            if !stack.suites().is_empty() || dependents.all().next().is_some() {
                ((), doubts.account) =
                    ledger.account(|| self.request_users(change, dependents, &mut doubts));
            }
            self.doubt(change, None, doubts);
            self.wanted.listings.names.extend(ledger.unrecorded(|| strangers(change)));
        }
    }

    /// Records in the ledger each user that could notice the change and is not read.
    fn request_users(&self, change: Change<'a>, dependents: &Dependents<'a>, doubts: &mut Output) {
        let (Change { upload, pair }, stack) = (change, self.world.stack);
        let shadowed = change.newly_shadowed();
        // The hidden library is compared with the one that hides it.
        shadowed
            .iter()
            .filter_map(|it| stack.namesake(it, upload.architecture))
            .for_each(|it| it.require());
        doubts.wanted.listings.names.extend(shadowed.iter().cloned());

        // Until the old package is read, everything about the new one would seem changed.
        let is_visible =
            upload.is_visible_to_users(pair) && pair.old.is_some_and(|it| it.is_read());
        let own = pair.old.filter(|_| is_visible).map(|it| it.name().to_owned());
        let mut chosen = HashSet::new();
        for name in own.into_iter().chain(shadowed) {
            if let Some(users) = stack.inventory.users.get(&name) {
                chosen.extend(users.chosen.iter().map(String::as_str));
                if !users.left_out.is_empty() {
                    let (count, names) =
                        (counted(users.left_out.len(), "package"), abridged(&users.left_out, 3));
                    doubts.undecided(format!(
                        "not read: {count} whose dependencies lead to {name}: {names}"
                    ));
                }
            }
            doubts.wanted.listings.dependents_of.insert(name);
        }

        // A package that the user gave is in no index, and one beside the upload on no path from it.
        let reaching_new = pair
            .new
            .filter(|_| is_visible)
            .map(|it| stack.graph.reaching([it.index], upload.architecture));
        for dependent in dependents.all() {
            let user = dependent.after;
            let is_unlisted = user.is_read() || user.is_dropped || user.package.is_cruft();
            if chosen.contains(user.name())
                || (is_unlisted && reaching_new.as_ref().is_some_and(|it| it.contains(&user.index)))
                || (is_visible
                    && dependent.beside.is_some_and(|it| it.id() == change.id())
                    && stack.ledger.unrecorded(|| stack.shows_gpu(user)))
            {
                user.require_facts(&[Fact::HostCode, Fact::Symbols]);
            }
        }
    }
}

/// The names of the packages that the new one may clash with, and that the suite's index should be
/// asked for: those that the old one kept away, and those that Contents shows with a path that it gains.
fn strangers<'a>(Change { upload, pair }: Change<'a>) -> BTreeSet<String> {
    let (Some(new), stack) = (pair.new, upload.after) else { return BTreeSet::new() };
    let mut names = BTreeSet::new();
    for field in ["Breaks", "Conflicts", "Replaces"] {
        let earlier = pair.old.into_iter().flat_map(|it| it.package.related(field));
        let lost = earlier.filter(|old| new.package.related(field).all(|it| it != *old));
        names.extend(lost.map(|it| it.name().to_owned()));
    }
    if let Some(index) = stack.inventory.file_indexes.get(upload.architecture) {
        let gained = HashSet::<&str>::from_iter(upload.gained_paths(pair).into_iter().map(merged));
        names.extend(
            index
                .owners
                .iter()
                .filter(|(path, _)| gained.contains(merged(path)))
                .map(|(_, name)| name.clone()),
        );
    }
    names.retain(|name| [stack, upload.before].iter().all(|it| it.graph.having(name).is_empty()));
    names
}
