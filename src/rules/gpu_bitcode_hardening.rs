use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::flags::{self, Mark};
use crate::facts::{Member, StoredModule};
use crate::severity::Severity;
use crate::words::{counted, listed, share};

pub const RULE: Rule = Rule {
    id: "gpu-bitcode-hardening",
    severity: Severity::Error,
    summary: "host hardening is compiled into GPU or SPIR code",
    checks: "Device code, stand-alone or embedded, shows host hardening in effect: a function attribute of the \
        stack protector, safe stack, shadow call stack, stack probes, register zeroing or speculative load \
        hardening; a cf-protection or branch-protection module flag; or a reference to `__stack_chk_*` or a \
        fortified `__*_chk` function. Bitcode for a CPU, such as pocl's kernel library, is not device code.",
    harm: "A GPU has no stack guard and no C library. Valid kernels then fail to build on the user's machine, \
        on AMD GPUs with `unsupported initializer for address space`.",
    fix: FIX,
    example: EXAMPLE,
    confirm: "{module} | llvm-dis-{llvm} | grep -E '^attributes|_chk|-protection|sign-return|branch-target'",
    references: "https://bugs.debian.org/904718\n\
        https://bugs.freedesktop.org/show_bug.cgi?id=107369\n\
        https://bugs.llvm.org/show_bug.cgi?id=38979",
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

fn check(case: &Case, verdicts: &mut Verdicts) {
    for member in case.subjects() {
        doubt_what_was_not_read(case, member, verdicts);
        let mut tallies: BTreeMap<(&str, Mark), Tally> = BTreeMap::new();
        let mut hardened: Vec<&StoredModule> = Vec::new();
        for module in case.stack.device_code(member) {
            let mut traces = flags::hardening_traces(&module.code, case.catalogue).peekable();
            hardened.extend(traces.peek().map(|_| module));
            for trace in traces {
                let tally = tallies.entry((&trace.flag.name, trace.mark)).or_default();
                tally.modules += 1;
                if let Some(carriers) = trace.carriers {
                    tally.functions += carriers.count;
                    tally.examples.extend(
                        carriers
                            .examples
                            .iter()
                            .map(String::as_str)
                            .filter(|name| !name.is_empty()),
                    );
                }
            }
        }
        if hardened.is_empty() {
            continue;
        }
        let names: BTreeSet<&str> = tallies.keys().map(|(flag, _)| *flag).collect();
        let extent = share(hardened.len(), case.stack.device_code(member).count(), "module");
        let message = format!("{} in the device code of {extent}", listed(names));
        let evidence = tallies.iter().map(|((flag, mark), tally)| describe(flag, *mark, tally));
        verdicts.observe(
            Observation::about(member, message).inferred().evidence(evidence).modules(&hardened),
        );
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

fn doubt_what_was_not_read(case: &Case, member: &Member, verdicts: &mut Verdicts) {
    let contents = member.package.contents();
    let damaged = contents.damage().map(|damage| (&damage.path, damage.cause.as_str()));
    let undecoded =
        case.stack.device_code(member).filter(|module| module.code.attributes_incomplete);
    let mut unread = damaged
        .chain(undecoded.map(|module| (&module.path, "an attribute has an unknown encoding")));
    if let Some((path, cause)) = unread.next() {
        let others = match unread.count() {
            0 => String::new(),
            count => format!(" (and {})", counted(count, "more such part")),
        };
        verdicts
            .doubt(vec![member.into()], format!("could not read all of {path}: {cause}{others}"));
    }
}
