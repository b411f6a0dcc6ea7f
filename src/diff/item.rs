//! What is compared of a package, a source tree, a .buildinfo or a build log.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::facts::{ModuleGroup, OtherInput, Profile, Survey};
use crate::formats::Major;

pub struct Item<'a> {
    pub identity: Identity<'a>,
    pub component: Option<&'a str>,
    /// The same names in the same order for all items of one kind.
    pub aspects: Vec<(&'static str, BTreeSet<String>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Identity<'a> {
    pub name: &'a str,
    pub architecture: &'a str,
    pub version: &'a str,
    pub llvm: Option<Major>,
    pub kind: &'static str,
}

impl Identity<'_> {
    pub const PACKAGE: &'static str = "package";
}

impl<'a> Item<'a> {
    pub fn all_in(survey: &'a Survey) -> Vec<Self> {
        survey
            .packages
            .iter()
            .map(Item::of_package)
            .chain(survey.others.iter().map(Item::of_other))
            .collect()
    }

    fn of_package(profile: &'a Profile) -> Self {
        let Profile { name, architecture, version, host, targets, .. } = profile;
        let of_groups = |part: fn(&ModuleGroup) -> &BTreeSet<String>| {
            targets.iter().flat_map(part).cloned().collect()
        };
        let relations = profile.pins.iter().filter(|pin| pin.field.is_some());
        Item {
            identity: Identity {
                name,
                architecture,
                version,
                llvm: profile.llvm,
                kind: Identity::PACKAGE,
            },
            component: profile.component.as_deref(),
            aspects: vec![
                ("declared LLVM", profile.declared()),
                ("linked LLVM", profile.linked()),
                ("LLVM relations", relations.map(|pin| pin.text.clone()).collect()),
                ("bitcode producer", profile.producers()),
                (
                    "modules",
                    [targets.iter().map(|group| group.modules).sum::<usize>().to_string()].into(),
                ),
                ("targets", of_groups(|group| &group.triples)),
                ("target CPUs", of_groups(|group| &group.cpus)),
                ("inferred flags", profile.inferred_flags()),
                ("recorded flags", profile.recorded_flags()),
                ("host hardening", host.hardening.clone()),
                ("host flags", host.recorded_flags.iter().cloned().collect()),
                ("configuration", host.configurations.clone()),
            ],
        }
    }

    fn of_other(other: &'a OtherInput) -> Self {
        let OtherInput { kind, source, architecture, version, .. } = other;
        Item {
            identity: Identity { name: source, architecture, version, llvm: None, kind },
            component: None,
            aspects: vec![
                ("LLVM", other.llvm.clone()),
                ("device flags", other.device_flags.clone()),
            ],
        }
    }
}
