//! What nearly every rule uses.

pub(super) use std::collections::{BTreeMap, BTreeSet};

pub(super) use super::output::root_and;
pub(super) use super::rule::DEFAULTS;
pub(super) use super::{Check, Output, Rule, World};
pub(super) use crate::change::{Pair, Upload};
pub(super) use crate::facts::{Binary, DeviceCode, Place, SourceTree, directory, file_name, stem};
pub(super) use crate::fault::{Fault, PackageRef, Thing, Topic, Wording};
pub(super) use crate::formats::Major;
pub(super) use crate::formats::device::Format;
pub(super) use crate::phrases::{Lists, abridged, counted, joined, listed, share};
pub(super) use crate::policy::{Catalogue, List, PackagingFile, Role};
pub(super) use crate::resolve::{Cause, Closure, Kind, Library, Scope};
pub(super) use crate::severity::Severity;
pub(super) use crate::stack::{Answer, Member};
