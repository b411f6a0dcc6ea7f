//! The completion scripts, which also offer the names that no option is limited to.

use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::arguments::Arguments;
use super::sides::SUITES;
use crate::formats::lossy;
use crate::formats::packaging::architecture;
use crate::policy::Policy;
use crate::{report, rules};

pub fn script(shell: Shell, policy: &Policy) -> String {
    // The generator for bash spells a name with a hyphen in two ways that never match.
    let name = if shell == Shell::Bash { "ocl_audit" } else { report::TOOL };
    let command = Arguments::command().name(name);
    let mut command = command.mut_subcommands(|it| it.mut_args(|it| with_offers(it, policy)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    let mut script = lossy(&script).replace(" ocl_audit\n", " ocl-audit\n");
    // The generator for fish offers values only for options.
    if shell == Shell::Fish {
        script += &format!(
            "complete -c {name} -n '__fish_seen_subcommand_from explain' -f -a '{}'\n",
            explainable(policy).join(" ")
        );
    }
    script
}

fn explainable(policy: &Policy) -> Vec<&str> {
    rules::all(policy)
        .iter()
        .map(|it| it.id)
        .chain(policy.causes.iter().map(|it| it.id.as_str()))
        .collect()
}

fn with_offers(argument: Arg, policy: &Policy) -> Arg {
    let offers: Vec<&str> = match argument.get_id().as_str() {
        "rule" => explainable(policy),
        "suite" | "upgrade_from" => SUITES.iter().copied().chain(["auto"]).collect(),
        "probe" => policy.probe_ids().collect(),
        "compiler" => policy.compilers.iter().map(|it| it.id.as_str()).collect(),
        "gpu" => policy.catalogue.targets.gpus(),
        "arch" => architecture::known().collect(),
        "component" => vec!["main", "contrib", "non-free", "non-free-firmware"],
        "jobs" | "shard" | "expect_llvm" | "from" | "to" | "options" | "install" => {
            return argument.value_hint(ValueHint::Other);
        }
        _ => return argument,
    };
    argument.value_parser(PossibleValuesParser::new(
        offers.into_iter().map(|it| &*it.to_owned().leak()),
    ))
}
