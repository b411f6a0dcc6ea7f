//! The pages of `docs` whose source is the code.

use crate::audit::generic_commands;
use crate::limits;
use crate::request::load_policy;
use crate::rules::{self, Rule};
use crate::words::{joined, listed};

const RULES_INTRODUCTION: &str = "\
# Rules

These are the rules of the default policy. They are this tool's own: Debian Policy is silent on them.
`ocl-audit explain RULE` prints the same text, and this page is generated from it.

- A **subject** is a package that is being judged, and **context** is one that is only consulted.
  A finding always involves a subject, on either end of a dependency.
- A package's **closure** is itself and the drivers, device libraries and toolchain packages that
  it reaches through Depends and Pre-Depends, within one architecture.
- **Device code** is a module whose triple is for a GPU or SPIR.
- A rule is **unchecked** where it needs a package that is not at hand, or a file that could not
  be read in full. That is neither a pass nor a finding, and it does not change the exit status.";

const LIMITS_INTRODUCTION: &str = "\
# Limits

## What is not read

- The bodies of functions in bitcode. They are skipped by their length, so damage inside one goes
  unnoticed. The compressor's checksum still covers every byte.
- Compressed files and compressed offload bundles inside a package, and machine code for GPUs.
- The attributes of SPIR-V modules, which cannot express host hardening. Only the version, the
  generator and the addressing model are read.
- Paths that a driver puts together at run time.
- The signature of a .changes, since an audit comes before signing.
- `md5sums`. A data member that is not compressed has no checksum of its own, so give its .changes.

Bitcode is tested from LLVM 6 to 23. Unknown blocks, records and attribute kinds of a later LLVM
are passed over, and an attribute in an unknown encoding makes the module unchecked.

## Sizes

An input past one of these limits is refused by its name and the limit's, with status 1. Reading
stops at the limit, or sooner.
A link that takes more steps than the limit is a finding, as it is an error for the kernel.
Below the limits, memory does not grow with a file's size. A large file is read as it is unpacked,
or else held in a nameless file in `TMPDIR`, which then needs room for it. This page is
generated from `src/limits.rs`.";

pub fn rules() -> String {
    let policy = load_policy(None).unwrap();
    let rules = rules::all(&policy);
    let rows = rules.iter().map(|Rule { id, severity, summary, .. }| {
        format!("| [`{id}`](#{id}) | {severity} | {summary} |")
    });
    let table =
        format!("| Rule | Level | Fires when |\n| --- | --- | --- |\n{}", joined(rows, "\n"));
    format!(
        "{RULES_INTRODUCTION}\n\n## Overview\n\n{table}\n\n## Each rule\n\n{}\n",
        joined(rules.iter().map(section), "\n\n")
    )
}

fn section(rule: &Rule) -> String {
    let checks =
        if rule.checks.is_empty() { format!("{}.", rule.summary) } else { rule.checks.to_owned() };
    let example = (!rule.example.is_empty()).then(|| format!("```\n{}\n```", rule.example));
    let blocks = [
        format!("### {}", rule.id),
        format!("**Checks:** {checks}"),
        format!("**Harm:** {}", rule.harm),
        format!("**Fix:** {}", rule.fix),
    ];
    let confirm = format!("**Confirm:**\n\n```sh\n{}\n```", generic_commands(rule).join("\n"));
    let references = format!("**See:** {}", listed(rule.references.lines()));
    joined(blocks.into_iter().chain(example).chain([confirm, references]), "\n\n")
}

pub fn limits() -> String {
    let rows = limits::ALL.iter().map(|limit| format!("| {} | {} |", limit.what, limit.maximum));
    format!("{LIMITS_INTRODUCTION}\n\n| What | Limit |\n| --- | --- |\n{}\n", joined(rows, "\n"))
}
