//! Roots that are planned together, so that each starts as a copy of the largest one within it.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::dpkg::{OwnRoot, Trouble};
use super::home_cache::HomeCache;
use super::sandbox::Sandbox;
use super::workshop::Workshop;
use crate::input::archive::Plan;

/// A root that nothing writes to. It is made at its first use, and removed with its last user.
pub struct Root {
    pub plan: Plan,
    pub cache: HomeCache,
    sandbox: Sandbox,
    /// `None` for one with only the Essential packages, and once it is made.
    parent: Mutex<Option<Arc<Root>>>,
    made: OnceLock<Result<OwnRoot, Trouble>>,
}

/// A root for each plan. Plans with the same packages share one. `known` are roots that exist
/// already, and either they or the plans must include the Essential packages alone.
pub fn plan_all(plans: Vec<Plan>, sandbox: &Sandbox, known: &[Arc<Root>]) -> Vec<Arc<Root>> {
    let mut plans = Vec::from_iter(plans.into_iter().enumerate());
    plans.sort_by_key(|(_, plan)| plan.packages.len());
    let (mut all, mut roots) = (known.to_vec(), Vec::new());
    for (position, plan) in plans {
        let largest = all
            .iter()
            .filter(|it| it.is_within(&plan))
            .min_by_key(|it| Reverse(it.plan.packages.len()));
        let root = match largest.cloned() {
            Some(same) if same.plan.packages.len() == plan.packages.len() => same,
            parent => {
                all.push(Arc::new(Root {
                    plan,
                    cache: HomeCache::default(),
                    sandbox: sandbox.clone(),
                    parent: Mutex::new(parent),
                    made: OnceLock::new(),
                }));
                Arc::clone(&all[all.len() - 1])
            }
        };
        roots.push((position, root));
    }
    roots.sort_by_key(|(position, _)| *position);
    roots.into_iter().map(|(_, root)| root).collect()
}

impl Root {
    fn is_within(&self, plan: &Plan) -> bool {
        self.plan.packages.iter().all(|(name, own)| plan.packages.get(name) == Some(own))
    }

    pub fn get(&self, workshop: &Workshop) -> Result<&OwnRoot, Trouble> {
        self.made.get_or_init(|| self.make(workshop)).as_ref().map_err(Trouble::clone)
    }

    /// One that may be changed: a copy, or for its last user the root itself.
    pub fn take(self: Arc<Self>, workshop: &Workshop) -> Result<OwnRoot, Trouble> {
        self.get(workshop)?;
        match Arc::try_unwrap(self) {
            Ok(last) => last.made.into_inner().expect("it was made"),
            Err(shared) => shared.get(workshop)?.copy(workshop),
        }
    }

    fn make(&self, workshop: &Workshop) -> Result<OwnRoot, Trouble> {
        let Some(parent) = self.parent.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            let essential = OwnRoot::bootstrap(&self.sandbox, &self.plan, workshop);
            return essential.map_err(|trouble| trouble.reason().into());
        };
        let present = Vec::from_iter(parent.plan.packages.keys().cloned());
        let root = parent.take(workshop)?;
        root.install(&self.plan, |name| present.iter().all(|it| it != name), workshop)
            .map(|()| root)
    }
}
