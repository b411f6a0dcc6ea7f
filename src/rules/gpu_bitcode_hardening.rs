use super::prelude::*;
use crate::facts::distinct;
use crate::stack::flags::{self, Mark, Trace};

pub const RULE: Rule = Rule {
    id: "gpu-bitcode-hardening",
    severity: Severity::Error,
    summary: "host hardening is compiled into GPU or SPIR code",
    breaks: "host hardening in GPU code breaks kernels",
    checks: "Code for a GPU shows the effect of a host hardening flag: an attribute, a module flag, or a \
        call of `__stack_chk_fail` or of a fortified function. It looks into every container, and into \
        PTX and machine code too. The flags are those for the stack protector, safe stack, shadow call \
        stack, stack probes, register zeroing, speculative loads, cf-protection and branch protection.",
    exceptions: "Bitcode for a CPU, such as pocl's kernel library, may be hardened.",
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
    run: &[Check::Package(check)],
    judges_loose_files: true,
    ..DEFAULTS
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

/// How many of its modules and of its code objects `part` is.
pub fn extent(part: &[&DeviceCode], all: &[&DeviceCode]) -> String {
    let count = |code: &[&DeviceCode], is_module| {
        code.iter().filter(|it| it.format.is_module() == is_module).count()
    };
    let kinds = [(true, "module"), (false, "code object")]
        .into_iter()
        .filter(|(kind, _)| count(part, *kind) > 0);
    joined(kinds.map(|(kind, noun)| share(count(part, kind), count(all, kind), noun)), " and ")
}

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let is_hardened =
        |code: &&DeviceCode| flags::hardening_traces(code, world.catalogue).next().is_some();
    if let Some(module) =
        member.bitcode().into_iter().filter(|it| it.triple().is_empty()).find(is_hardened)
    {
        output.undecided(format!(
            "{}: a hardened module with no triple may be device code",
            module.place
        ));
    }

    let (all, mut faults) = (member.device_code(), Vec::new());
    for (code, places) in distinct(all.iter().copied()) {
        let mut by_flag: BTreeMap<&str, Vec<Trace>> = BTreeMap::new();
        flags::hardening_traces(code, world.catalogue)
            .for_each(|it| by_flag.entry(&it.flag.name).or_default().push(it));
        for module in places {
            for (flag, traces) in &by_flag {
                let fault = Fault::of(Thing::Flag((*flag).to_owned())).at(&module.place);
                faults.push((fault, (module, traces.clone())));
            }
        }
    }
    output.report(Topic::about(member), faults, move |hardened| word(hardened, &all));
}

/// Each item is a module with the traces of one flag.
fn word(hardened: &[(&DeviceCode, Vec<Trace>)], all: &[&DeviceCode]) -> Wording {
    let mut tallies: BTreeMap<(&str, Mark), Tally> = BTreeMap::new();
    for trace in hardened.iter().flat_map(|(_, traces)| traces) {
        let tally = tallies.entry((&trace.flag.name, trace.mark)).or_default();
        tally.modules += 1;
        if let Some(carriers) = trace.carriers {
            tally.functions += carriers.count;
            tally
                .examples
                .extend(carriers.examples.iter().map(String::as_str).filter(|it| !it.is_empty()));
        }
    }
    let mut modules = Vec::from_iter(hardened.iter().map(|(module, _)| *module));
    modules.dedup_by_key(|it| &it.place);
    let flags = listed(BTreeSet::from_iter(tallies.keys().map(|(flag, _)| flag)));
    let wording = Wording::new(format!("{flags} in the device code of {}", extent(&modules, all)))
        .inferred()
        .evidence(tallies.iter().map(|((flag, mark), tally)| describe(flag, *mark, tally)))
        .with_tools_for(modules[0]);
    match modules[0].format {
        Format::LlvmBitcode => wording,
        _ => wording.confirmed_by("{module} | grep -aoE '__\\w*_chk\\w*' | sort -u"),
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
