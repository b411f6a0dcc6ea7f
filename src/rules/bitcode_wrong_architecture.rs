use crate::facts::distinct;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "bitcode-wrong-architecture",
    severity: Severity::Error,
    summary: "bitcode for a CPU is in a package of another architecture",
    breaks: "ships a kernel library for the wrong CPU",
    checks: "A module for a CPU is in an `Architecture: all` package, or in a package of another \
        architecture. It also fires if a driver opens SPIR-V in the wrong byte order.",
    exceptions: "A package that is no driver or device library may have such modules beside its own, as \
        compilers do.",
    harm: "Users get the kernel library of the machine that built the package, and theirs is missing.",
    seen: "Reported in pocl issue 359. Seen to fail for byte order: rusticl crashes on s390x.",
    fix: "Install the module in an `Architecture: any` package, and compile it for `DEB_HOST_GNU_TYPE`.",
    confirm: "dpkg-deb -f {deb} Architecture\n{module} | llvm-dis-{llvm} | grep 'target triple'",
    references: "https://github.com/pocl/pocl/issues/359",
    run: &[Check::Package(check_triples), Check::Closure(check_byte_order)],
    supplied_by: Some(|_, _, member| member.is(Role::DeviceLibrary)),
    ..DEFAULTS
};

const BYTE_ORDER_FIX: &str =
    "Do not build this driver on this architecture until it can read its device library.";
const BYTE_ORDER_COMMANDS: &str = "readelf -h {file} | grep endian\n\
    {other_module} | od -An -N4 -tx1  # 03 02 23 07 is little-endian";

fn check_triples<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let own = &member.package.architecture;
    // A port with another C library, such as musl-linux-amd64, ends in the name of its processor.
    let processor = own.rsplit('-').next().unwrap_or(own);
    let (mut foreign, mut has_native) = (Vec::new(), false);
    for (code, places) in distinct(member.bitcode()) {
        let homes = world.catalogue.targets.architectures_of(code.triple());
        has_native |= homes.contains(&processor);
        if !homes.is_empty() && !homes.contains(&processor) {
            foreign.extend(places.into_iter().filter(|it| it.place.is_stand_alone()));
        }
    }

    if member.role.is_none() && has_native {
        return;
    }
    let faults = foreign
        .into_iter()
        .map(|it| (Fault::of(Thing::Triple(it.triple().to_owned())).at(&it.place), it));
    output.report(Topic::about(member), faults, move |foreign| {
        let triples = BTreeSet::from_iter(foreign.iter().map(|module| module.triple()));
        Wording::new(format!("bitcode for {} in a package of architecture {own}", listed(triples)))
            .evidence([format!("the target triple of {}", counted(foreign.len(), "module"))])
            .with_tools_for(foreign[0])
    });
}

/// LLVM reads bitcode of either byte order. Mesa takes SPIR-V as words in its own.
fn check_byte_order<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let (root, supplies) = (closure.root, |member: &Member| member.is(Role::DeviceLibrary));
    if !root.reads_bitcode() {
        return;
    }
    for (binary, paths) in super::libclc_spirv_missing::users(world, root) {
        let Some(is_big_endian) = binary.elf.loading.as_ref().and_then(|it| it.is_big_endian)
        else {
            continue;
        };
        let first = world.ledger.search(|| {
            paths.iter().find_map(|path| closure.file(path, Scope::Stack, supplies).found())
        });
        let Answer::Found(file) = first else { continue };
        let modules = file.member.code_in(&[Format::Spirv]);
        let differs = |it: &&DeviceCode| {
            it.place.path == file.path
                && it.spirv().is_some_and(|it| it.is_big_endian != is_big_endian)
        };
        let Some(module) = modules.into_iter().find(differs) else { continue };
        let [own, other] = if is_big_endian { ["big", "little"] } else { ["little", "big"] };
        let message = format!(
            "{} is {own}-endian and cannot read the {other}-endian SPIR-V of {}",
            root.name(),
            file.member.name()
        );

        output.report_alike(
            Topic::new(vec![root.into(), file.member.into()])
                .key(format!("{} byte order", stem(root.name())))
                .in_closure(closure),
            [Fault::of_file(&binary.path).with(file.member.name())],
            Wording::new(message)
                .breaks("crashes when it loads its device library")
                .evidence([format!("{} opens /{}", file_name(&binary.path), file.path)])
                .fix(BYTE_ORDER_FIX.to_owned())
                .against(file.member, Some(module.place.clone()))
                .confirmed_by(BYTE_ORDER_COMMANDS),
        );
    }
}
