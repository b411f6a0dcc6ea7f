use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::{Binary, StoredCodeObject, stem};
use crate::severity::Severity;
use crate::stack::{Closure, Library, Member, Need};
use crate::words::listed;

pub const RULE: Rule = Rule {
    id: "gpu-target-gap",
    severity: Severity::Warning,
    summary: "a library below a package has no code for one of the package's GPUs",
    breaks: "fails on some of the GPUs that it is built for",
    checks: "A package has code objects for a processor, and a library that it needs, at any depth, comes from a \
        package with code objects and none for that processor. A generic target serves its family, and SPIR-V \
        serves all. Only a library that needs a GPU runtime can have such code, so no other is fetched.",
    harm: "On that GPU the package's own kernels load and the library's do not, so the program aborts or fails there.",
    seen: "Inferred; it was not run on a GPU.",
    fix: "Build both packages for the same GPU targets in debian/rules.",
    example: "",
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | llvm-readelf-{llvm} -h - | grep Flags\nreadelf -d {file} | grep NEEDED",
    references: "https://llvm.org/docs/AMDGPUUsage.html",
    reads: Reads { of: Scope::Any, own: &[Fact::CodeObjects], closure: &[] },
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let (stack, targets) = (context.stack, &context.catalogue.targets);
    for closure in
        context.closures.iter().filter(|it| !it.root.package.contents().code_objects.is_empty())
    {
        let (root, own) = (closure.root, stack.gpu_targets(closure.root));
        let (suppliers, mut needs) = needed_packages(closure);
        needs.retain(|need| may_hold_gpu_code(need, context));
        output.lacks(vec![root.into()], needs);
        let mut reported = HashSet::new();
        for (supplier, library) in suppliers {
            let holders = holders_of_code(closure, supplier);
            let contents = || holders.iter().map(|holder| holder.package.contents());
            let involved = || vec![root.into(), supplier.into()];
            if let Some(gap) = contents().flat_map(|it| it.gaps_in(&[Fact::CodeObjects])).next() {
                output.undecided(involved(), format!("{}: {gap}", supplier.name()));
                continue;
            }
            let objects = || contents().flat_map(|it| &it.code_objects);
            // A library with code of its own needs that, whatever else is beside it.
            let is_own = |object: &&StoredCodeObject| Some(object.place.path.as_str()) == library;
            let has_own = objects().any(|object| is_own(&object));
            let used = objects().filter(|object| !has_own || is_own(object));
            let theirs: BTreeSet<String> =
                used.map(|object| targets.processor_of(object)).collect();
            let serves_all =
                contents().flat_map(|it| &it.spirv).any(|module| module.place.image().is_some());
            let lacking: Vec<&str> =
                own.iter().flat_map(|one| targets.unserved(one, &theirs)).collect();
            if theirs.is_empty()
                || serves_all
                || lacking.is_empty()
                || !reported.insert(supplier.index)
            {
                continue;
            }
            let mut objects = root.package.contents().code_objects.iter();
            let sample =
                objects.find(|object| targets.overlap(&targets.processor_of(object), lacking[0]));
            let names = listed(lacking);
            output.observe(
                Observation::new(
                    involved(),
                    format!(
                        "{} has code for {names}, and {} has none",
                        root.name(),
                        supplier.name()
                    ),
                )
                .key(format!("{} {}", stem(root.name()), stem(supplier.name())))
                .breaks(Some(format!(
                    "fails on {names}, for which {} has no code",
                    supplier.name()
                )))
                .evidence([format!("{} has code for {}", supplier.name(), listed(theirs))])
                .in_closure(closure)
                .places(sample.map(|object| &object.place)),
            );
        }
    }
}

/// A library's package, and those of its source that it depends on, such as one for its kernels.
fn holders_of_code<'a>(closure: &Closure<'a>, supplier: &Member) -> Vec<&'a Member<'a>> {
    let is_data = |_, to| {
        closure.member(to).has_source_of(supplier)
            && closure.member(to).package.contents().binaries.is_empty()
    };
    closure.tree.indices_along(supplier.index, is_data).map(|index| closure.member(index)).collect()
}

/// A package, and the path of its library if that could be read.
type Supplier<'a> = (&'a Member<'a>, Option<&'a str>);

/// The libraries of other packages that the root's files load, and those that could not be followed.
fn needed_packages<'a>(closure: &Closure<'a>) -> (Vec<Supplier<'a>>, Vec<Need<'a>>) {
    let root = closure.root;
    let mut ahead: Vec<(&Member, &Binary)> =
        root.package.contents().binaries.iter().map(|it| (root, it)).collect();
    let (mut seen, mut suppliers, mut needs) = (HashSet::new(), BTreeMap::new(), Vec::new());
    while let Some((holder, user)) = ahead.pop() {
        for name in user.elf.needed.iter().filter(|name| seen.insert(*name)) {
            match closure.library(name, holder, Some(user)) {
                // The runtime picks its own code for the GPU at hand.
                Library::Found(supplier, _) if supplier.role.is_some() => {}
                Library::Found(supplier, library) => {
                    let path = library.map(|library| library.path.as_str());
                    suppliers.insert((supplier.index, path), (supplier, path));
                    ahead.extend(library.map(|library| (supplier, library)));
                }
                Library::Promised(need) => needs.push(need),
                Library::Base | Library::Missing => {}
            }
        }
    }
    suppliers.retain(|&(index, _), _| index != root.index);
    (suppliers.into_values().collect(), needs)
}

/// A package from an index shows it by its dependencies. Of any other, only the name is known.
fn may_hold_gpu_code<'a>(need: &Need<'a>, context: &RuleContext<'a>) -> bool {
    let catalogue = context.catalogue;
    let runtimes = catalogue.patterns(crate::policy::List::HipRuntime);
    match need.listed {
        _ if need.role.is_some() => false,
        Some(member) => {
            let architecture = &member.package.architecture;
            let on = context.stack.graph.architectures.iter().find(|it| *it == architecture);
            on.is_some_and(|on| {
                context.stack.closure(member, on).members().any(|it| runtimes.matches(it.name()))
            })
        }
        None => !need.is_absent,
    }
}
