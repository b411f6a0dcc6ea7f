use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "device-library-incomplete",
    severity: Severity::Error,
    summary: "a device library lacks a module that its compiler links into every program",
    breaks: "no HIP program compiles with its device libraries",
    checks: "ROCm's device libraries lack one of the policy's `rocm_modules`, or have only one of the `_on` and \
        `_off` modules of a compiler option.",
    harm: "clang stops with `cannot find ROCm device library`.",
    seen: "Seen to fail with clang 19 and 22, and each such module removed.",
    fix: "Install every `.bc` file that the build makes.",
    fixed_in: PackagingFile::Rules,
    confirm: "dpkg-deb -c {deb} | grep '[.]bc$'",
    references: "https://llvm.org/docs/AMDGPUUsage.html",
    run: &[Check::Closure(check)],
    supplied_by: Some(supplies),
    ..DEFAULTS
};

pub fn supplies<'a>(_: &World<'a>, closure: &Closure<'a>, member: &Member<'a>) -> bool {
    closure.root.is(Role::Compiler) && super::llvm_major_mismatch::is_bound(closure, member)
}

/// The packages with ROCm's device libraries that this closure is judged for, each with their directory.
pub fn libraries<'a>(world: &World<'a>, closure: &Closure<'a>) -> Vec<(&'a Member<'a>, &'a str)> {
    let (root, marks) = (closure.root, world.catalogue.patterns(List::RocmDeviceLibrary));
    let mut holders = match root.role {
        Some(Role::DeviceLibrary) if root.is_subject => vec![root],
        Some(Role::Compiler) => closure.bound_to_llvm(None),
        _ => return Vec::new(),
    };
    if root.is(Role::Compiler) {
        // A subject on the same major is judged on its own.
        let is_alone =
            |it: &Member| it.is_subject && it.is(Role::DeviceLibrary) && it.major() == root.major();
        holders.retain(|it| {
            (closure.is_judged_in_full() || it.is_subject)
                && (it.is_read() || it.is(Role::DeviceLibrary))
                && !is_alone(it)
        });
    }
    holders
        .into_iter()
        .filter_map(|it| Some((it, directory(it.paths().find(|path| marks.matches(path))?))))
        .collect()
}

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    for (holder, bitcode) in libraries(world, closure) {
        let mut modules = Vec::from_iter(
            world
                .catalogue
                .patterns(List::RocmModules)
                .iter()
                .map(|it| format!("{}.bc", it.expression())),
        );
        for name in holder.paths().filter(|path| directory(path) == bitcode).map(file_name) {
            modules.extend(name.strip_suffix("_on.bc").map(|option| format!("{option}_off.bc")));
            modules.extend(name.strip_suffix("_off.bc").map(|option| format!("{option}_on.bc")));
        }
        modules.retain(|it| {
            closure
                .file(&format!("{bitcode}/{it}"), Scope::Stack, |it| it.is(Role::DeviceLibrary))
                .is_missing()
        });

        let topic = Topic::new(vec![closure.root.into(), holder.into()])
            .key(stem(holder.name()))
            .in_closure(closure);
        let faults = modules
            .into_iter()
            .map(|it| (Fault::of(Thing::File(it.clone())).with(holder.name()), it));
        output.report(topic, faults, move |modules| {
            Wording::new(format!("{} lacks {}", holder.name(), listed(modules)))
                .evidence([format!("not in /{bitcode}: {}", listed(modules))])
                .in_package(holder)
        });
    }
}
