use crate::resolve::File;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "pocl-kernel-library-incomplete",
    severity: Severity::Error,
    summary: "libpocl lacks its kernel library, or a variant of it",
    breaks: "no kernel builds on some CPUs",
    checks: "libpocl comes with no kernel library for a CPU, or on amd64 without each of the eight variants from \
        sse2 to avx512.",
    harm: "pocl picks a variant for the user's processor without checking that the file exists. The package works \
        on the machine that built it and fails on others.",
    seen: "Reported in pocl issue 667.",
    fix: "Set `KERNELLIB_HOST_CPU_VARIANTS=distro` in debian/rules on x86, and a fixed `LLC_HOST_CPU` where \
        pocl has no such list. Install every `kernel-*.bc`.",
    example: "ifneq (,$(filter $(DEB_HOST_ARCH),amd64 i386))\nOPTIONS += -DKERNELLIB_HOST_CPU_VARIANTS=distro\nendif",
    fixed_in: PackagingFile::Rules,
    confirm: "dpkg-deb -c {deb} | grep 'kernel-.*[.]bc'",
    references: "https://github.com/pocl/pocl/issues/667",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, closure, member| member.has_source_of(closure.root)),
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let (root, catalogue) = (closure.root, world.catalogue);
    let supplies = |member: &Member| member.has_source_of(root);
    if !root.reads_bitcode() {
        return;
    }
    let libraries = root.files().filter(|path| catalogue.patterns(List::PoclLibrary).matches(path));
    let Some(libpocl) = libraries.filter_map(|path| root.binary(path)).next() else { return };
    let variants =
        catalogue.kernel_variants.get(closure.architecture).map_or(&[][..], Vec::as_slice);
    let (mut count, mut lacking) = (0, Vec::new());
    let complete =
        world.ledger.search(|| {
            let mut kernels = closure.files_matching(
                |path| catalogue.patterns(List::PoclKernels).matches(path),
                |it| it.is(Role::Driver),
            );
            kernels.retain(|&(_, file)| is_for_a_cpu(file, catalogue));
            count = kernels.len();
            lacking.extend(variants.iter().filter(|it| {
                !kernels.iter().any(|(path, _)| path.ends_with(&format!("-{it}.bc")))
            }));
            (count > 0 && lacking.is_empty()).then_some(())
        });
    if !complete.is_missing() {
        return;
    }
    // Without any module, it lacks no variant in particular.
    let lacking = if count == 0 { vec![None] } else { lacking.into_iter().map(Some).collect() };
    let fault = |variant: Option<&String>| {
        Fault::of(variant.cloned().map(Thing::Named).unwrap_or_default()).in_file(&libpocl.path)
    };
    let topic = Topic::new(root_and(closure, supplies)).key(stem(root.name())).in_closure(closure);
    output.report(topic, lacking.into_iter().map(|it| (fault(it), it)), move |variants| {
        let which = if count == 0 {
            String::new()
        } else {
            format!(" for {}", listed(variants.iter().flatten()))
        };
        Wording::new(format!("{} comes with no kernel library{which}", root.name())).evidence([
            format!(
                "it and its dependencies have {} for a CPU",
                counted(count, "kernel-*.bc file")
            ),
        ])
    });
}

/// A damaged file is another rule's finding.
fn is_for_a_cpu(file: File, catalogue: &Catalogue) -> bool {
    let modules = file.member.bitcode();
    file.member.has_gap_in(file.path)
        || modules.iter().any(|it| it.place.path == file.path && !catalogue.is_for_device(it))
}
