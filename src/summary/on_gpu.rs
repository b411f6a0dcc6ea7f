//! Whether one package works on one GPU.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// `None` if nothing is known to be lacking, and something was not read.
    pub works: Option<bool>,
    /// The target of the package's own code that runs on the GPU. If its files differ, or it has no
    /// code of its own, a generic target or a relative is named before the GPU's own.
    pub via: Option<String>,
    pub lacking: Vec<Lack>,
    /// How many further packages lack something, if `lacking` was cut short.
    #[serde(skip)]
    pub further: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub further_names: Vec<String>,
    /// What was not read.
    pub unknown: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Lack {
    pub kind: LackKind,
    /// The package that lacks it: the one that is judged, or a dependency.
    pub package: String,
    /// The file that has no code, the kind of data, the runtime's oldest version that will do, or
    /// the rule that finds the fault.
    pub what: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LackKind {
    Code,
    Data,
    Runtime,
    /// It cannot be installed or loaded.
    Fault,
}
