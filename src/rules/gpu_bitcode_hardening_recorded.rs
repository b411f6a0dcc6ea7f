use super::gpu_bitcode_hardening;
use crate::facts::distinct;
use crate::formats::logs::command_line::Invocation;
use crate::stack::flags;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "gpu-bitcode-hardening-recorded",
    severity: Severity::Warning,
    summary: "device code records a host hardening flag that left no trace",
    breaks: "GPU code is compiled with host hardening flags",
    checks: "A command line recorded in device code has a host hardening flag, and the code shows no effect of \
        it. The last of `-fX` and `-fno-X` wins, and a flag after `-Xarch_host` is exempt.",
    harm: "Host flags reach the device compiler. This clang dropped them, or no function needed them; another \
        clang, target or function will put them into the code.",
    seen: "Inferred. This build does not fail.",
    fix: gpu_bitcode_hardening::FIX,
    example: gpu_bitcode_hardening::EXAMPLE,
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | llvm-dis-{llvm} | grep -E '^!.* -[fm]'",
    references: "https://bugs.debian.org/904718",
    run: &[Check::Package(check)],
    judges_loose_files: true,
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let (catalogue, all) = (world.catalogue, member.device_code());
    let mut faults = Vec::new();
    for (code, places) in distinct(all.iter().copied()) {
        let mut dropped = BTreeSet::new();
        for line in &code.command_lines {
            dropped.extend(flags::hardening_in(&Invocation::recorded(line), catalogue));
        }
        for trace in
            flags::hardening_traces(code, catalogue).filter(|_| !code.command_lines.is_empty())
        {
            // A symbol does not tell which flag left it.
            dropped.retain(|name| code.format.is_module() && *name != trace.flag.name);
        }

        for module in places {
            let fault = |flag: &str| Fault::of(Thing::Flag(flag.to_owned())).at(&module.place);
            faults.extend(dropped.iter().map(|&flag| (fault(flag), (module, flag))));
        }
    }
    output.report(Topic::about(member), faults, move |recorded| {
        let flags = listed(BTreeSet::from_iter(recorded.iter().map(|(_, flag)| flag)));
        let places = BTreeSet::from_iter(recorded.iter().map(|(module, _)| &module.place));
        let (first, extent) = (recorded[0].0, share(places.len(), all.len(), "module"));
        let target = first.triple.clone().unwrap_or_else(|| catalogue.targets.processor_of(first));
        let options = flags::recorded(&first.command_lines).join(" ");
        let wording =
            Wording::new(format!("{flags} on the command line of {extent} of device code"))
                .evidence([format!("options for {target}: {options}")])
                .with_tools_for(first);
        match first.format {
            Format::LlvmBitcode => wording,
            _ => wording.confirmed_by("{module} | strings | grep -E -e ' -[fm]'"),
        }
    });
}
