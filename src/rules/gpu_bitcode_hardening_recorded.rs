use std::collections::BTreeSet;

use super::{
    Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope,
    gpu_bitcode_hardening,
};
use crate::formats::logs::command_line::Invocation;
use crate::severity::Severity;
use crate::stack::flags;
use crate::words::{listed, share};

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
    reads: Reads::own(Scope::Any, &[Fact::Modules, Fact::CodeObjects]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let catalogue = context.catalogue;
    let flags_on = |lines: &BTreeSet<String>| -> BTreeSet<&str> {
        lines
            .iter()
            .flat_map(|line| flags::hardening_in(&Invocation::recorded(line), catalogue))
            .collect()
    };
    for member in context.subjects() {
        let (mut names, mut modules, mut objects) = (BTreeSet::new(), Vec::new(), Vec::new());
        let mut first = None;
        for (code, places) in context.stack.device_bitcode(member) {
            let mut dropped = flags_on(&code.command_lines);
            if !dropped.is_empty() {
                for trace in flags::hardening_traces(code, catalogue) {
                    dropped.remove(trace.flag.name.as_str());
                }
            }
            if !dropped.is_empty() {
                first.get_or_insert((code.triple().to_owned(), &code.command_lines));
                names.append(&mut dropped);
                modules.extend(places);
            }
        }
        let all_objects = &member.package.contents().code_objects;
        for object in all_objects
            .iter()
            .filter(|it| flags::hardening_symbols(&it.code.imports, catalogue).next().is_none())
        {
            let mut dropped = flags_on(&object.code.command_lines);
            if !dropped.is_empty() {
                first.get_or_insert((
                    catalogue.targets.processor_of(object),
                    &object.code.command_lines,
                ));
                names.append(&mut dropped);
                objects.push(&object.place);
            }
        }
        let Some((target, lines)) = first else { continue };
        let all = context.stack.device_modules(member) + all_objects.len();
        let extent = share(modules.len() + objects.len(), all, "module");
        let message = format!("{} on the command line of {extent} of device code", listed(names));
        let evidence = format!("options for {target}: {}", flags::recorded(lines).join(" "));
        let observation = Observation::about(member, message)
            .evidence([evidence])
            .modules(&modules)
            .places(objects);
        output.observe(match modules.is_empty() {
            true => {
                observation.confirmed_by("{module} | llvm-readelf-{llvm} -p .GCC.command.line -")
            }
            false => observation,
        });
    }
}
