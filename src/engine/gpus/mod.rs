//! Which packages work on an AMD GPU: by their code, their data and the libraries that they load.

mod requirements;
mod verdict;

use self::requirements::{Requirements, Survey};
use crate::policy::Target;
use crate::rules::World;
use crate::stack::Wanted;
use crate::summary::Verdict;

/// What the subjects of one stack do on some GPUs.
#[derive(Default)]
pub struct Judgement {
    /// For each subject that holds or loads AMD code: its position, and a verdict for each GPU.
    pub verdicts: Vec<(usize, Vec<Verdict>)>,
    /// What a suite could supply to settle the verdicts that are unknown.
    pub wanted: Wanted,
}

impl Judgement {
    /// For the page, which names only the first few that lack something.
    pub fn of_every_gpu(world: &World) -> Self {
        let gpus = Vec::from_iter(world.catalogue.targets.gpus().into_iter().map(Target::named));
        Judgement::of(world, &gpus, 3)
    }

    pub fn of(world: &World, gpus: &[Target], kept: usize) -> Self {
        let mut survey = Survey::new(world);
        let mut judgement = Judgement::default();
        for member in world.stack.subjects() {
            if let Some(requirements) = survey.requirements_of(member, &mut judgement.wanted) {
                let verdicts = gpus.iter().map(|gpu| verdict::of(&requirements, gpu, kept));
                judgement.verdicts.push((member.index, verdicts.collect()));
            }
        }
        judgement
    }
}
