use std::collections::BTreeSet;

use super::{
    Check, Fact, Observation, PackageRef, PackagingFile, Reads, Rule, RuleContext, RuleOutput,
    Scope,
};
use crate::facts::stem;
use crate::formats::Major;
use crate::policy::Role;
use crate::severity::Severity;
use crate::stack::{Closure, Member, Need};
use crate::words::joined;

pub const RULE: Rule = Rule {
    id: "llvm-major-mismatch",
    severity: Severity::Error,
    summary: "one driver or device library is tied to two LLVM majors",
    breaks: "mixes parts of two LLVM majors",
    checks: "The pins of one driver or device library disagree, or a driver's closure holds two majors. Pins are \
        names, paths, relations, sonames, symbol versions, a static LLVM and pocl's configuration. The producer \
        of bitcode is not a pin, and what a toolchain package itself depends on does not count.",
    harm: "The driver gets a library, header or device library that was made for another LLVM. Kernels then fail \
        to build, or two LLVMs meet in one process.",
    seen: "Inferred.",
    fix: "Take every versioned name in debian/control from one major, through a substitution variable, and rebuild.",
    example: "Depends: libclc-${llvm:Version}, ${shlibs:Depends}\n\n\
        override_dh_gencontrol:\n\tdh_gencontrol -- -Vllvm:Version=$(LLVM_VERSION)",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Depends Provides Built-Using\nreadelf -d {file} | grep NEEDED",
    references: "deb-substvars(5)",
    reads: Reads { of: Scope::Stack, own: &[Fact::HostCode], closure: &[Fact::HostCode] },
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in &context.closures {
        let root = closure.root;
        if !root.reads_bitcode() && !root.is(Role::DeviceLibrary) {
            continue;
        }
        let Some((runner, major)) = closure.runner() else {
            output.lacks(vec![root.into()], unpinned_needs(context, closure, &closure.share(None)));
            continue;
        };
        let share = if root.reads_bitcode() { closure.share(Some(major)) } else { Vec::new() };
        let is_odd = |member: &&Member| member.major.is_some_and(|other| other != major);
        let mut odd: Vec<&Member> = share.iter().copied().filter(is_odd).collect();
        let own_pins_agree = root.pins.iter().all(|pin| pin.majors.contains(&major));
        // A device library has no share, so its direct dependencies are named with it.
        odd.extend(
            closure
                .direct_dependencies()
                .filter(|member| member.role.is_some())
                .filter(|member| share.is_empty() && is_odd(member)),
        );
        if own_pins_agree && (odd.is_empty() || !root.reads_bitcode()) {
            output.lacks(vec![root.into()], unpinned_needs(context, closure, &share));
        } else {
            output.observe(observation(root, (runner, major), &odd).evidence(closure.assumption()));
        }
    }
}

/// The packages that are not at hand, and whose name or index entry gives no major.
fn unpinned_needs<'a>(
    context: &RuleContext,
    closure: &Closure<'a>,
    share: &[&'a Member<'a>],
) -> Vec<Need<'a>> {
    let needs = share
        .iter()
        .filter(|member| !member.is(Role::Toolchain))
        .flat_map(|member| closure.needs_of(member));
    let major_of = |need: &Need| {
        need.listed
            .map_or_else(|| context.catalogue.major_of_package(need.name), |listed| listed.major)
    };
    needs.filter(|need| major_of(need).is_none()).collect()
}

fn observation(root: &Member, (runner, major): (&Member, Major), odd: &[&Member]) -> Observation {
    let stray_pins = || root.pins.iter().filter(|pin| !pin.majors.contains(&major));
    let others: BTreeSet<Major> = stray_pins()
        .flat_map(|pin| pin.majors.clone())
        .chain(odd.iter().filter_map(|member| member.major))
        .collect();
    let deciding = runner.pins.iter().find(|pin| pin.majors.contains(&major));
    let pins = || deciding.into_iter().chain(stray_pins());
    let in_closure = odd.iter().filter_map(|member| {
        Some(format!("LLVM {}: {}, which it pulls in", member.major?, member.name()))
    });
    let involved = [root].iter().chain(odd).map(|&member| PackageRef::from(member)).collect();
    let message = format!(
        "{} is on LLVM {major} and also tied to LLVM {}",
        root.name(),
        joined(others, " and ")
    );
    let own_files = pins().filter(|pin| pin.origin.is_linked() && runner.index == root.index);
    Observation::new(involved, message)
        .key(stem(root.name()))
        .evidence(pins())
        .evidence(in_closure)
        .in_package(root)
        .files(own_files.filter_map(|pin| pin.path.as_ref()))
}
