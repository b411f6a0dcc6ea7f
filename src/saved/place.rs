//! A place in a package, as it is saved.

use serde::{Deserialize, Serialize};

use crate::facts;
use crate::formats::containers::compression::Compression;

#[derive(Default, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Decompress(String),
    TarMember(String),
    ZipMember(String),
    ArMember { name: String, offset: u64, size: u64 },
    Image { id: String, offset: u64, size: u64 },
    Embedded { offset: u64, size: Option<u64> },
    Joined { offset: u64, size: u64 },
    Module(usize),
    Constant { name: String, size: u64 },
}

impl From<&facts::Place> for Place {
    fn from(place: &facts::Place) -> Self {
        use facts::Step as Known;
        let step = |step: &Known| match step.clone() {
            Known::Decompress(compression) => Step::Decompress(compression.name().to_owned()),
            Known::TarMember(name) => Step::TarMember(name),
            Known::ZipMember(name) => Step::ZipMember(name),
            Known::ArMember { name, offset, size } => Step::ArMember { name, offset, size },
            Known::Image { id, offset, size } => Step::Image { id, offset, size },
            Known::Embedded { offset, size } => Step::Embedded { offset, size },
            Known::Joined { offset, size } => Step::Joined { offset, size },
            Known::Module(index) => Step::Module(index),
            Known::Constant { name, size } => Step::Constant { name, size },
        };
        Place { path: place.path.clone(), steps: place.steps.iter().map(step).collect() }
    }
}

impl TryFrom<Place> for facts::Place {
    type Error = String;

    fn try_from(Place { path, steps }: Place) -> Result<Self, String> {
        use facts::Step as Known;
        let step = |step| {
            Ok(match step {
                Step::Decompress(name) => Known::Decompress(
                    Compression::named(&name).ok_or(format!("unknown compression `{name}`"))?,
                ),
                Step::TarMember(name) => Known::TarMember(name),
                Step::ZipMember(name) => Known::ZipMember(name),
                Step::ArMember { name, offset, size } => Known::ArMember { name, offset, size },
                Step::Image { id, offset, size } => Known::Image { id, offset, size },
                Step::Embedded { offset, size } => Known::Embedded { offset, size },
                Step::Joined { offset, size } => Known::Joined { offset, size },
                Step::Module(index) => Known::Module(index),
                Step::Constant { name, size } => Known::Constant { name, size },
            })
        };
        Ok(facts::Place {
            path,
            steps: steps.into_iter().map(step).collect::<Result<_, String>>()?,
        })
    }
}
