use super::{Check, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::{folder, stem};
use crate::policy::{List, Role};
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "device-library-abi-missing",
    severity: Severity::Error,
    summary: "ROCm's device libraries lack the ABI module that their clang links",
    breaks: "HIP programs fail to build with clang's default ABI",
    checks: "ROCm's device libraries lack the `oclc_abi_version` module that clang links by default. That clang \
        is the one of their own pin, or else of the compiler that pulls them in.",
    harm: "clang stops with `cannot find ROCm device library for ABI version N`.",
    seen: "Seen to fail with clang 22 and no `oclc_abi_version_600.bc`.",
    fix: "Package device libraries that are as new as this clang, or build them for an older one.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -c {deb} | grep oclc_abi_version",
    references: "https://github.com/llvm/llvm-project/pull/130963",
    reads: Reads::own(Scope::DeviceLibraries, &[]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let marks = context.catalogue.patterns(List::RocmDeviceLibrary);
    for closure in &context.closures {
        let root = closure.root;
        let Some(clang) = root.major else { continue };
        let Some(abi) = context.catalogue.targets.device_library_abi(clang) else { continue };
        let holders = match root.role {
            Some(Role::DeviceLibrary) => vec![root],
            Some(Role::Compiler) => {
                let mut needs = closure.needs();
                needs.retain(|need| need.is(Role::DeviceLibrary));
                output.lacks(vec![root.into()], needs);
                // A subject on the same major is judged on its own.
                closure
                    .share(None)
                    .into_iter()
                    .filter(|it| !it.is_subject || it.major != root.major)
                    .collect()
            }
            _ => continue,
        };
        for holder in holders {
            let Some(mark) = holder.package.contents().paths().find(|path| marks.matches(path))
            else {
                continue;
            };
            let module = format!("oclc_abi_version_{abi}.bc");
            let involved = vec![root.into(), holder.into()];
            let mut needs = closure.needs_of(holder);
            needs.retain(|need| !need.is(Role::Toolchain));
            if closure.tree.find_file(&format!("{}/{module}", folder(mark))).is_none()
                && !output.lacks(involved.clone(), needs)
            {
                let message = format!(
                    "{} lacks {module}, which clang {clang} links by default",
                    holder.name()
                );
                output.observe(
                    Observation::new(involved, message)
                        .key(stem(holder.name()))
                        .evidence([format!("it is not in /{}", folder(mark))])
                        .evidence(root.pins.first())
                        .evidence(closure.assumption())
                        .in_package(holder),
                );
            }
        }
    }
}
