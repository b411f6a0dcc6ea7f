//! Holds a package's requirements against one GPU.

use std::collections::HashSet;

use super::Requirements;
use crate::policy::Target;
use crate::summary::{LackKind, Verdict};

/// It keeps the package's own lacks, and others until there are `kept`.
pub(super) fn of(requirements: &Requirements, gpu: &Target, kept: usize) -> Verdict {
    let mut unknown = requirements.unread.clone();
    let (mut lacking, mut seen, mut further) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut own_code, mut other_code) = (Vec::new(), Vec::new());
    let mut has_own_code = false;
    for requirement in &requirements.all {
        let is_code = requirement.lack.kind == LackKind::Code;
        let is_own = requirement.lack.package == requirements.package;
        has_own_code |= is_code && is_own;
        match requirements.serving.via(gpu, &requirement.targets) {
            Some(target) if is_code && is_own => own_code.push(target),
            Some(target) if is_code => other_code.push(target),
            Some(_) => {}
            None if !requirement.is_complete => {}
            None if is_own || lacking.len() < kept => {
                lacking.extend(seen.insert(&requirement.lack).then(|| requirement.lack.clone()))
            }
            None => _ = further.insert(&requirement.lack.package),
        }
    }
    let is_indirect = |target: &&&Target| target.processor != gpu.processor;
    if let Some(runtime) = requirements.unknown_runtime
        && own_code.iter().chain(&other_code).any(|it| is_indirect(&it))
    {
        unknown.push(format!("not available: {runtime}, which must load generic code"));
    }
    let code = if has_own_code { own_code } else { other_code };
    let works = match (lacking.is_empty(), unknown.is_empty()) {
        (false, _) => Some(false),
        (true, true) => Some(true),
        (true, false) => None,
    };
    let via = code.iter().find(is_indirect).or(code.first()).map(ToString::to_string);
    lacking.iter().for_each(|it| _ = further.remove(&it.package));
    let further_names =
        Vec::from_iter(further.into_iter().cloned().collect::<std::collections::BTreeSet<_>>());
    Verdict { works, via, lacking, further: further_names.len(), further_names, unknown }
}
