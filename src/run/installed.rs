//! The tools of an installed system, where nothing is installed for a probe.

use std::path::Path;
use std::process::Command;

use super::verdict::{Attempt, Verdict};
use crate::formats::lossy;
use crate::phrases::joined;

/// A script does not apply unless each of `tools` is installed under `root`.
pub fn require<'t>(root: &Path, tools: impl Iterator<Item = &'t String>) -> Result<(), Attempt> {
    let mut query = Command::new("dpkg-query");
    query.arg("--admindir").arg(root.join("var/lib/dpkg"));
    let listed = query.args(["-W", "-f", "${db:Status-Status} ${Package} ${Provides}\n"]).output();
    let listed = lossy(
        &listed
            .map_err(|cause| Attempt::not_tried(format!("cannot run dpkg-query: {cause}")))?
            .stdout,
    );
    let is_installed = |name: &String| {
        listed
            .lines()
            .filter(|it| it.starts_with("installed "))
            .any(|it| it.split([' ', ',']).any(|it| it == name))
    };
    match joined(tools.filter(|it| !is_installed(it)), " ") {
        names if names.is_empty() => Ok(()),
        names => Err(Verdict::DoesNotApply(format!("it needs `apt-get install {names}`")).into()),
    }
}
