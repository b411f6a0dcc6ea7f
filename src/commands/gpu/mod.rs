//! The answer of `gpu`.

mod names;
mod query;

use serde::Serialize;

use crate::engine::Judgement;
use crate::error::Error;
use crate::summary::Verdict;

use crate::stack::Stack;

/// The answer of `gpu`, as it is serialised.
#[derive(Default, Serialize)]
pub struct GpuSupport {
    pub gpus: Vec<String>,
    pub origins: Vec<Origin>,
    /// By origin, then by package, then by GPU.
    pub support: Vec<Support>,
    pub errors: Vec<Error>,
}

/// One set of packages that was judged on its own.
#[derive(Serialize)]
pub struct Origin {
    /// A suite's name, `installed` or `given`.
    pub name: String,
    /// From the suite's Release file.
    pub date: Option<String>,
    pub architectures: Vec<String>,
    /// Those that were read, and neither hold nor load code for particular AMD GPUs.
    pub without_gpu_code: Vec<String>,
}

/// One package on one GPU.
#[derive(Serialize)]
pub struct Support {
    pub gpu: String,
    pub package: String,
    pub version: String,
    pub architecture: String,
    pub source: String,
    /// The suite that the package or its dependencies were taken from.
    pub suite: Option<String>,
    /// The name of its [`Origin`].
    pub origin: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl GpuSupport {
    /// Adds the judgement of `stack` on [`Self::gpus`] under the name `origin`.
    fn add(&mut self, origin: &str, suite: Option<&str>, stack: &Stack, judged: Judgement) {
        let mut without_gpu_code = Vec::new();
        for member in stack.subjects() {
            if judged.verdicts.iter().all(|(index, _)| *index != member.index) {
                without_gpu_code.push(member.name().to_owned());
            }
        }
        without_gpu_code.dedup();
        let mut suites = stack.suites().iter();
        let read = suites.find(|it| suite.is_none_or(|name| it.name == name));
        self.origins.push(Origin {
            name: origin.to_owned(),
            date: read.and_then(|it| it.date.clone()),
            architectures: stack.architectures().iter().map(ToString::to_string).collect(),
            without_gpu_code,
        });
        for (index, verdicts) in judged.verdicts {
            let package = &stack.subjects()[index].package;
            let listed_in = package.listed.as_ref().map(|it| it.suite.as_str());
            for (gpu, verdict) in self.gpus.iter().zip(verdicts) {
                self.support.push(Support {
                    gpu: gpu.clone(),
                    package: package.name.clone(),
                    version: package.version.clone(),
                    architecture: package.architecture.clone(),
                    source: package.source.clone(),
                    suite: suite.or(listed_in).map(str::to_owned),
                    origin: origin.to_owned(),
                    verdict,
                });
            }
        }
    }
}
