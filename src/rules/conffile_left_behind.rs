use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "conffile-left-behind",
    severity: Severity::Warning,
    summary: "the upload drops a conffile and does not remove it",
    breaks: "leaves an obsolete conffile behind",
    checks: "A conffile of the old version is in no package of the upload, and nothing removes it.",
    exceptions: "It is quiet if a maintainer script names the file, or if it is marked `remove-on-upgrade`.",
    harm: "dpkg keeps the file on every system that is upgraded. If it is an .icd file, the ICD loader goes on reading it.",
    seen: "Seen in Mesa, which dropped mesa.icd in this way.",
    fix: "Remove it with `rm_conffile` in the package's maintscript file, or rename it with `mv_conffile`.",
    example: "rm_conffile /etc/OpenCL/vendors/foo.icd 2.0-1~",
    confirm: "dpkg-deb -I {other_deb} conffiles\ndpkg-deb -I {deb} conffiles postinst | grep -F -e {text} || echo not named",
    references: "dpkg-maintscript-helper(1)\ndh_installdeb(1)",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

fn check<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let (Some(old), Some(new)) = (pair.changed().filter(|_| pair.keeps_its_name()), pair.new)
    else {
        return;
    };
    let is_left = |path: &&'a String| {
        upload.successor_of(path) != Some(path.as_str())
            && !new.handling().retired_conffiles.contains(*path)
    };
    let left =
        world.ledger.certain(|| Vec::from_iter(old.handling().conffiles.iter().filter(is_left)));

    let faults = left.into_iter().flatten().map(|path| (Fault::of_file(path), path));
    output.report(Topic::about(new).key(stem(new.name())), faults, move |left| {
        let mut lists = Lists::default();
        let names = lists.abridged(left.iter().map(|path| format!("/{path}")), 3);
        let line = format!("rm_conffile /{} {}", left[0], new.package.as_bound());
        Wording::new(format!("{} drops {names} and leaves it on upgraded systems", new.name()))
            .lists(lists)
            .evidence([format!(
                "{} has {} that the upload lacks",
                old.package.version,
                counted(left.len(), "conffile")
            )])
            .fix(format!(
                "Add `{line}` to debian/{}.maintscript, or use mv_conffile if it has a new name.",
                new.name()
            ))
            .text(left[0])
            .against(old, None)
    });
}
