use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::BitcodeModule;
use crate::severity::Severity;
use crate::stack::flags::{self, Mark};
use crate::words::{counted, joined, listed, share};

pub const RULE: Rule = Rule {
    id: "gpu-bitcode-hardening",
    severity: Severity::Error,
    summary: "host hardening is compiled into GPU or SPIR code",
    breaks: "host hardening in GPU code breaks kernels",
    checks: "Device code, in any container, shows host hardening in effect: a function attribute of the \
        stack protector, safe stack, shadow call stack, stack probes, register zeroing or speculative load \
        hardening; a cf-protection or branch-protection module flag; or a reference to `__stack_chk_*` or a \
        fortified `__*_chk` function, which a code object can have too. Bitcode for a CPU, such as pocl's kernel library, is not device code.",
    harm: "A GPU has no stack guard and no C library. Valid kernels then fail to build on the user's machine, \
        on AMD GPUs with `unsupported initializer for address space`.",
    seen: "Seen to fail: `llc-14` refuses an amdgcn kernel with the stack protector. Other traces are inferred.",
    fix: FIX,
    example: EXAMPLE,
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | llvm-dis-{llvm} | grep -E '^attributes|_chk|-protection|sign-return|branch-target'",
    references: "https://bugs.debian.org/904718\n\
        https://bugs.freedesktop.org/show_bug.cgi?id=107369\n\
        https://bugs.llvm.org/show_bug.cgi?id=38979",
    reads: Reads::own(Scope::Any, Fact::DEVICE_CODE),
    check: Check::Packages(check),
};

pub const FIX: &str = "In debian/rules, keep the flags of dpkg-buildflags for host code and leave them out of the \
    commands that compile device code. Where one command compiles both, put `-Xarch_host` before each such flag.";
pub const EXAMPLE: &str = "\
    HOST_ONLY = -fstack-% -fcf-protection% -mbranch-protection=%\n\
    DEVICE_CFLAGS = $(filter-out $(HOST_ONLY),$(CFLAGS))";

const NAMED_FUNCTIONS: usize = 4;

#[derive(Default)]
struct Tally<'a> {
    modules: usize,
    functions: usize,
    examples: BTreeSet<&'a str>,
}

const CONFIRM_CODE_OBJECT: &str = "{module} | llvm-readelf-{llvm} -r - | grep _chk";

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for member in context.subjects() {
        let mut tallies: BTreeMap<(&str, Mark), Tally> = BTreeMap::new();
        let mut modules: Vec<&BitcodeModule> = Vec::new();
        for (code, places) in context.stack.device_bitcode(member) {
            let mut traces = flags::hardening_traces(code, context.catalogue).peekable();
            modules.extend(traces.peek().map_or(&[][..], |_| &places));
            for trace in traces {
                let tally = tallies.entry((&trace.flag.name, trace.mark)).or_default();
                tally.modules += places.len();
                if let Some(carriers) = trace.carriers {
                    tally.functions += carriers.count * places.len();
                    tally.examples.extend(
                        carriers.examples.iter().map(String::as_str).filter(|it| !it.is_empty()),
                    );
                }
            }
        }
        let all_objects = &member.package.contents().code_objects;
        let mut objects = Vec::new();
        for object in all_objects {
            let mut traces =
                flags::hardening_symbols(&object.code.imports, context.catalogue).peekable();
            objects.extend(traces.peek().map(|_| &object.place));
            traces.for_each(|(flag, symbol)| {
                tallies.entry((flag, Mark::Symbol(symbol))).or_default().modules += 1
            });
        }
        if tallies.is_empty() {
            continue;
        }
        let names: BTreeSet<&str> = tallies.keys().map(|(flag, _)| *flag).collect();
        let extents = [
            (modules.len(), context.stack.device_modules(member), "module"),
            (objects.len(), all_objects.len(), "code object"),
        ];
        let extents = extents
            .iter()
            .filter(|(part, ..)| *part > 0)
            .map(|&(part, all, noun)| share(part, all, noun));
        let message =
            format!("{} in the device code of {}", listed(names), joined(extents, " and "));
        let evidence = tallies.iter().map(|((flag, mark), tally)| describe(flag, *mark, tally));
        let observation = Observation::about(member, message).inferred().evidence(evidence);
        let observation = observation.modules(&modules).places(objects);
        output.observe(if modules.is_empty() {
            observation.confirmed_by(CONFIRM_CODE_OBJECT)
        } else {
            observation
        });
    }
}

fn describe(flag: &str, mark: Mark, tally: &Tally) -> String {
    if tally.functions == 0 {
        return format!("{flag}: {mark} in {}", counted(tally.modules, "module"));
    }
    let names = listed(tally.examples.iter().take(NAMED_FUNCTIONS));
    let lead = if tally.functions > tally.examples.len().min(NAMED_FUNCTIONS) {
        ", such as "
    } else {
        ": "
    };
    let examples = if names.is_empty() { names } else { format!("{lead}{names}") };
    format!("{flag}: {mark} on {}{examples}", counted(tally.functions, "function"))
}
