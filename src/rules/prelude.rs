//! What nearly every rule uses.

pub(super) use super::{Check, DEFAULTS, Rule};
pub(super) use crate::change::{Pair, Upload};
pub(super) use crate::engine::{Observation, PackageRef, RuleContext, RuleOutput, root_and};
pub(super) use crate::facts::{Binary, DeviceCode, SourceTree, directory, file_name, stem};
pub(super) use crate::formats::Major;
pub(super) use crate::formats::device::Format;
pub(super) use crate::phrases::{Lists, abridged, counted, joined, listed, share};
pub(super) use crate::policy::{Catalogue, List, PackagingFile, Role};
pub(super) use crate::resolve::Closure;
pub(super) use crate::resolve::{Cause, Kind, Library, Scope};
pub(super) use crate::severity::Severity;
pub(super) use crate::stack::{Answer, Member};
