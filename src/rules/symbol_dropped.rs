use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "symbol-dropped",
    severity: Severity::Warning,
    summary: "a library lost an export, and neither its soname nor its upstream version changed",
    breaks: "its library no longer exports some symbols",
    levels: "error or warning",
    checks: "A library no longer exports a symbol, though its soname and upstream version are the same. \
        That is a warning.",
    exceptions: "It is an error if the library exports nothing any more, with any upstream version.\n\
        Weak symbols and the policy's `generated_symbols` do not count.",
    harm: "A program that uses the symbol stops with `undefined symbol`, whether or not Debian ships that program.",
    seen: "Inferred from the two symbol tables.",
    fix: "Find the patch or build option that removed it.",
    may_be_intended: true,
    fixed_in: PackagingFile::Rules,
    confirm: "nm -Dj --defined-only {other_file} | sort >old.txt\nnm -Dj --defined-only {file} | sort | comm -13 - old.txt",
    references: "dpkg-gensymbols(1)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

fn check<'a>(_: &World<'a>, upload: &'a Upload<'a>, pair: &'a Pair<'a>, output: &mut Output<'a>) {
    let Some(old) = pair.changed() else { return };
    for lost in
        upload.lost_exports(pair).iter().filter(|it| pair.has_same_upstream() || it.is_emptied)
    {
        let (library, unnamed) = (lost.library, lost.unnamed.len());
        let soname = library.elf.soname.as_deref().unwrap_or_default();
        let named = lost.names.iter().map(|name| (name.clone(), Some(name.clone())));
        let all = named.chain(lost.unnamed.iter().map(|hash| (format!("#{hash:08x}"), None)));
        let faults = all.map(|(id, name)| {
            (
                Fault::of(Thing::Symbol(id))
                    .in_file(&library.path)
                    .certain_to_fail(lost.is_emptied),
                name,
            )
        });
        let is_emptied = lost.is_emptied;
        output.report(Topic::of_pair(pair).key(soname), faults, move |names| {
            let was = format!("{} {}", old.name(), old.package.version);
            Wording::new(format!("{soname} no longer exports {}", counted(names.len(), "symbol")))
                .evidence(is_emptied.then_some("it exports nothing at all"))
                .evidence(names.iter().flatten().map(|name| format!("{name} is in {was}")))
                .evidence((unnamed > 0).then(|| {
                    format!("for {}, only a hash of the name was kept", counted(unnamed, "symbol"))
                }))
                .against(old, Some(Place::of(&library.path)))
        });
    }
}
