use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "field-dropped",
    severity: Severity::Warning,
    summary: "the upload lost or weakened a control field",
    breaks: "lost a control field",
    checks: "A package has lost or changed Multi-Arch, Essential or Protected, or has lost \
        X-Rocm-Gpu-Architecture. It also fires for a lost Breaks or Conflicts against a package of \
        another source that is still there.",
    exceptions: "If the upstream version is the same, a lost Recommends counts too, and so does a \
        Pre-Depends that became a Depends.",
    harm: "Without `Multi-Arch: same`, apt removes the package's other architectures, and all that depends on them. \
        The other fields let packages be installed in ways that the baseline ruled out.",
    seen: "Inferred from the two control files.",
    fix: "Restore the field in debian/control.",
    may_be_intended: true,
    confirm: "dpkg-deb -f {other_deb} >old.txt\ndpkg-deb -f {deb} | diff old.txt -",
    references: "deb-control(5)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

fn check<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let (Some(old), Some(new)) =
        (pair.changed(), pair.new.filter(|it| !it.package.is_transitional()))
    else {
        return;
    };
    // Facts that were saved before conffiles were read lack these fields too.
    if world.ledger.certain(|| [old.handling(), new.handling()]).is_none() {
        return;
    }
    let (was, is) = (&old.package, &new.package);
    let mut lost = Vec::from_iter(
        was.install_fields.iter().filter(|it| !is.install_fields.contains(it)).cloned(),
    );
    // A package that has become the same for all architectures cannot be `Multi-Arch: same`.
    lost.retain(|_| was.architecture == is.architecture || !is.is_foreign);
    lost.extend(
        (was.declared_gpus.is_some() && is.declared_gpus.is_none())
            .then(|| "X-Rocm-Gpu-Architecture".to_owned()),
    );
    for field in ["Breaks", "Conflicts"] {
        let is_let_in = |it: &Member| {
            !it.has_source_of(new)
                && !it.is_subject
                && was.excludes_by(field, &it.package)
                && !is.clashes_with(&it.package)
        };
        let items = was.related(field).filter(|it| {
            pair.keeps_its_name()
                && world.stack.named(it.name(), upload.architecture).into_iter().any(is_let_in)
        });
        lost.extend(items.map(|it| format!("{field}: {it}")));
    }
    if pair.has_same_upstream() {
        let stems = |fields: &[&str]| {
            std::collections::HashSet::<String>::from_iter(
                fields.iter().flat_map(|it| is.related(it)).map(|it| stem(it.name())),
            )
        };
        let (early, needed, any) = (
            stems(&["Pre-Depends"]),
            stems(&["Depends"]),
            stems(&["Pre-Depends", "Depends", "Recommends"]),
        );
        let weakened = was
            .related("Pre-Depends")
            .filter(|it| !early.contains(&stem(it.name())) && needed.contains(&stem(it.name())));
        lost.extend(weakened.map(|it| format!("Pre-Depends: {}", it.name())));
        let recommended = was.other_relations.get("Recommends").into_iter().flatten();
        let gone = recommended
            .filter(|it| it.alternatives.iter().all(|it| !any.contains(&stem(it.name()))));
        lost.extend(gone.map(|it| format!("Recommends: {it}")));
    }

    let faults = lost.into_iter().map(|it| (Fault::of(Thing::Field(it.clone())), it));
    output.report(Topic::about(new).key(stem(new.name())), faults, move |lost| {
        let mut lists = Lists::default();
        let fields = lists.abridged(lost.iter().map(|it| format!("`{it}`")), 4);
        Wording::new(format!("{} lost {fields}", new.name()))
            .evidence(lost.iter().map(|it| format!("{} has `{it}`", was.version)))
            .lists(lists)
            .against(old, None)
    });
}
