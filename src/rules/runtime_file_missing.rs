use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Check, Observation, Party, Rule, Verdicts};
use crate::facts::{Closure, Member, probes, stem};
use crate::formats::Major;
use crate::policy::pattern::with_major;
use crate::policy::{PinList, RuntimeFile};
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "runtime-file-missing",
    severity: Severity::Warning,
    summary: "a driver names a clang header or LLVM tool that is not shipped",
    checks: "A driver has the path of clang's headers or of an LLVM tool compiled in, and its closure does not \
        ship it. Links are followed, across packages.",
    harm: "When the driver comes to open the file, the kernel fails to build. It goes unnoticed on a developer's \
        machine, which has the whole toolchain.",
    fix: "Add the package that ships the file to Depends. If that package has moved the file, rebuild against it, \
        or compile in a path without the point release.",
    example: "Depends: libclang-common-${llvm:Version}-dev, ${shlibs:Depends}",
    confirm: "grep -aoE '/usr/(lib/llvm-[0-9.]+/(bin|lib/clang)/|bin/llvm-)[a-z0-9/.+-]+' {file}\n\
        dpkg-deb -f {deb} Depends",
    references: "https://github.com/pocl/pocl/issues/747\nhttps://bugs.debian.org/1120886",
    check: Check::Packages(check),
};

/// The paths that one package should ship and nothing does, and the files that name them.
#[derive(Default)]
struct Missing<'a> {
    paths: BTreeSet<&'a str>,
    named_by: BTreeSet<&'a str>,
}

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in case.driver_closures() {
        for kind in &case.catalogue.runtime_files {
            let supplies =
                |member: &Member| member.name() == with_major(&kind.provider, member.major);
            if verdicts.parties_to(closure, supplies).is_some() {
                check_kind(case, closure, kind, verdicts);
            }
        }
    }
}

fn check_kind(case: &Case, closure: &Closure, kind: &RuntimeFile, verdicts: &mut Verdicts) {
    let (root, contents) = (closure.root, closure.root.package.contents());
    if !contents.binaries.is_empty() && !contents.searched.contains(&probes::runtime_file(kind)) {
        verdicts
            .doubt(vec![root.into()], format!("its saved facts lack a search for {}", kind.name));
    }
    let mut by_major: BTreeMap<Option<Major>, Missing> = BTreeMap::new();
    for binary in &contents.binaries {
        let named = binary.found(probes::RUNTIME_PATHS).filter(|path| kind.paths.matches(path));
        for path in named.filter(|path| !closure.find(path).exists()) {
            let major = case.catalogue.pins(PinList::Paths).major_of(path.trim_start_matches('/'));
            let missing = by_major.entry(major.or(root.major)).or_default();
            missing.paths.insert(path);
            missing.named_by.insert(&binary.path);
        }
    }
    for (major, missing) in by_major {
        let provider = with_major(&kind.provider, major);
        let present = closure.members.iter().copied().find(|member| member.name() == provider);
        let parties: Vec<Party> = [root].into_iter().chain(present).map(Party::from).collect();
        if verdicts
            .lacks_likeliest(parties.clone(), closure.needs(), |member| member.name() == provider)
        {
            continue;
        }
        let message = match present {
            Some(_) => format!("{} names a path that {provider} does not ship", root.name()),
            None => format!("{} names a path from {provider} and does not pull it in", root.name()),
        };
        let observation = Observation::new(parties, message)
            .key(format!("{} {}", stem(root.name()), kind.name))
            .inferred();
        let evidence = missing.paths.iter().map(|path| format!("not shipped: {path}"));
        verdicts.observe(observation.evidence(evidence).in_package(root).files(missing.named_by));
    }
}
