//! The pages of `docs` whose source is the code.

use crate::commands::audit::load_policy;
use crate::engine::generic_commands;
use crate::limits;
use crate::phrases::{joined, listed};
use crate::rules::{self, Rule};

const RULES_INTRODUCTION: &str = "\
# Rules

These are the rules of the default policy. They are this tool's own: Debian Policy is silent on them.
`ocl-audit explain RULE` prints the same text, and this page is generated from it.

An **error** means that something fails to install, load, build or run. A **warning** is a fault that harms only
some setups, or whose harm is not certain. The README says what a GPU package is.";

const LIMITS_INTRODUCTION: &str = "\
# Limits

## What is read

Files are recognised by their content, whatever their names.

| Kind | Formats |
| --- | --- |
| Device code | LLVM bitcode, SPIR-V, AMD code objects, PTX, NVIDIA cubins, Intel GPU binaries |
| Host code | ELF, with its symbols and the device code in its sections and data |
| Containers | ar, tar, zip, gzip, xz, bzip2, zstd, lz4, clang offload bundles (plain and \
                                   compressed), LLVM offload binaries, NVIDIA fat binaries |
| Text that names files | .icd, ld.so.conf.d, CMake and pkg-config files, the includes of headers, \
                                   scripts in bin, sbin and libexec, conffiles and diversions, \
                                   `update-alternatives` in postinst, and an `echo` there that \
                                   writes an .icd or ld.so.conf.d file |

Containers may be nested. Every other file, and a module's constants, is searched for device code,
plain or compressed. Bitcode is tested from LLVM 6 to 23. Unknown blocks, records and attribute \
                                   kinds
of a later LLVM are passed over. Text that only quotes device code, as a manual does, is not taken \
                                   for it.

## What is unchecked

Something that may hold device code and cannot be read is named as unchecked, with its place: a
damaged container, an unknown version or compression method, 7z, lzip, RAR, squashfs, cpio, textual
IR, AMD assembly, the LTO entries of NVIDIA's fat binaries, and whatever passes a limit inside a \
                                   file.

## What is not read

- The bodies of functions in bitcode, and the instructions of code objects. Damage inside one goes
  unnoticed, though the compressor's checksum still covers every byte.
- What CMake files and scripts do under a condition, or with a name that they compute.
- The rest of a CMake file after a `return()` under a condition, or after a call of its own macro \
                                   or
  function. Nor is a package that it finds by `NAMES` or `CONFIGS`, or a variable that another \
                                   command
  may have changed, such as `string(APPEND)`. So a package may need more than a finding names.
- Unversioned symbols without a baseline, since a plugin may take them from its host.
- A suite's libraries outside the GPU packages. One that is named for a soname is taken to have it.
- Device code that is encrypted, or packed in a way that has no magic number, such as bare zlib.
- The attributes of SPIR-V modules, which cannot express host hardening.
- Paths that a driver puts together at run time, unless the policy describes them.
- `shlibs` and `symbols` files, and what maintainer scripts do beyond the table above.
- The signature of a .changes, since an audit comes before signing.
- `md5sums`. A data member that is not compressed has no checksum of its own, so give its .changes.

## Sizes

An input past one of these limits is refused by its name and the limit's, with status 1. Where the
limit is on one file in a package, the file is unchecked and the rest is read. Reading stops at the
limit, or sooner. A link that takes more steps than the limit is a finding, as it is an error for
the kernel. For a probe, see [running the packages](run.md#the-verdict).

Below the limits, memory does not grow with a file's size. A large file is read as it is unpacked,
or else held in a nameless file in `TMPDIR`, which then needs room for it. This page is
generated from `src/limits.rs`.";

pub fn rules() -> String {
    let policy = load_policy(None).unwrap();
    let rules = rules::all(&policy);
    let rows = rules.iter().map(|Rule { id, severity, levels, summary, .. }| {
        let severity = if levels.is_empty() { &severity.to_string() } else { *levels };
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
        format!(
            "**When it fires:** {checks}{}",
            joined(
                rule.exceptions
                    .lines()
                    .enumerate()
                    .map(|(at, it)| format!("{}\n- {it}", if at == 0 { "\n" } else { "" })),
                ""
            )
        ),
        format!("**Harm:** {}", rule.harm),
        format!("**How we know:** {}", rule.seen),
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
