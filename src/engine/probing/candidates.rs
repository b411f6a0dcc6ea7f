//! The packages that `--run` tries: the subjects, and some GPU packages that use what an upload changes.

use crate::change::{Dependent, Dependents};
use crate::limits::PROBED_USERS;
use crate::phrases::{abridged, counted};
use crate::resolve::Closure;
use crate::rules::World;
use crate::stack::{Member, Wanted};

/// What something was before the upload.
#[derive(Clone)]
pub enum Earlier<T> {
    /// There is no baseline, or it could not be read.
    Unknown,
    /// The upload brings it.
    Absent,
    Was(T),
}

/// One package on one architecture.
pub struct Candidate<'a> {
    pub now: Closure<'a>,
    pub before: Earlier<Closure<'a>>,
    /// For a user of the upload, the subject for whose sake it is tried.
    pub cause: Option<&'a Member<'a>>,
}

#[derive(Default)]
pub struct Candidates<'a> {
    pub all: Vec<Candidate<'a>>,
    /// The users beyond the limit, for each architecture.
    surplus: Vec<Vec<Candidate<'a>>>,
}

impl<'a> Candidates<'a> {
    pub fn of(world: &World<'a>, before: Option<&World<'a>>) -> Self {
        let mut candidates = Candidates::default();
        for &architecture in world.stack.architectures() {
            let subjects = world
                .stack
                .subjects()
                .iter()
                .filter(|it| it.is_on(architecture) && is_for_users(it));
            candidates.all.extend(subjects.map(|it| subject(world, before, it, architecture)));
            let mut users = before.map_or(Vec::new(), |before| users(world, before, architecture));
            candidates
                .surplus
                .push(users.split_off(users.len().min(PROBED_USERS.value() as usize)));
            candidates.all.extend(users);
        }
        candidates
    }

    /// Probes are chosen by a package's files, so each must be read.
    pub fn wanted(&self) -> Wanted {
        let unread = self
            .all
            .iter()
            .flat_map(Candidate::closures)
            .map(|it| it.root)
            .filter(|it| !it.is_read());
        Wanted {
            packages: unread.filter_map(|it| it.package.sha256.clone()).collect(),
            ..Wanted::default()
        }
    }

    /// What to say of the users that are not tried, and the subject to say it of.
    pub fn left_out(&self) -> impl Iterator<Item = (&'a Member<'a>, String)> {
        self.surplus.iter().filter_map(|users| {
            let names = abridged(users.iter().map(|it| it.now.root.name()), 30);
            let count = counted(users.len(), "further reverse dependency");
            Some((users.first()?.cause?, format!("not tried are {count}: {names}")))
        })
    }
}

impl<'a> Candidate<'a> {
    pub fn closures(&self) -> impl Iterator<Item = &Closure<'a>> {
        let before = if let Earlier::Was(closure) = &self.before { Some(closure) } else { None };
        [&self.now].into_iter().chain(before)
    }
}

/// Debug symbols have no scripts and nothing to run, and the installer's packages are not for dpkg.
fn is_for_users(member: &Member) -> bool {
    let package = &member.package;
    !package.is_earlier_build
        && !package.is_loose_file()
        && !package.name.ends_with("-dbgsym")
        && !package.section.ends_with("debian-installer")
}

fn subject<'a>(
    world: &World<'a>,
    before: Option<&World<'a>>,
    root: &'a Member<'a>,
    architecture: &'a str,
) -> Candidate<'a> {
    let view = before.and_then(|it| Some((it.stack, it.stack.view_for(architecture)?)));
    let before = match view.zip(world.predecessor(root)) {
        Some(((stack, architecture), old)) => Earlier::Was(stack.closure(old, architecture)),
        None if world.has_pair(root) => Earlier::Absent,
        None => Earlier::Unknown,
    };
    Candidate { now: world.stack.closure(root, architecture), before, cause: None }
}

/// The drivers, compilers and runtimes above the upload, and after those the GPU packages that depend
/// on it directly. Within each, those that pull in least come first.
fn users<'a>(world: &World<'a>, before: &World<'a>, architecture: &'a str) -> Vec<Candidate<'a>> {
    let (stack, dependents) = (world.stack, Dependents::of(world.uploads, architecture));
    let ranked = |&Dependent { before: old, after: user, beside }: &Dependent<'a>| {
        let mut now = stack.closure(user, architecture);
        let is_core =
            user.role.is_some() || beside.is_some() || world.catalogue.is_gpu_runtime(user.name());
        let is_direct = || {
            now.dependencies_of(user).any(|it| it.is_subject)
                && world.ledger.unrecorded(|| stack.shows_gpu(user))
        };
        if !is_core && !is_direct() {
            return None;
        }
        let mut earlier = before.stack.closure(old, before.stack.view_for(architecture)?);
        (now.beside, earlier.beside) =
            (beside.and_then(|it| it.pair.new), beside.and_then(|it| it.pair.old));
        let cause = now.members().find(|it| it.is_subject)?;
        let rank = (!is_core, now.members().count(), user.name());
        (!now.is_excluded_by_a_subject())
            .then_some((rank, Candidate { now, before: Earlier::Was(earlier), cause: Some(cause) }))
    };
    let mut all = Vec::from_iter(dependents.all().filter_map(ranked));
    all.sort_by_key(|(rank, _)| *rank);
    all.into_iter().map(|(_, candidate)| candidate).collect()
}
