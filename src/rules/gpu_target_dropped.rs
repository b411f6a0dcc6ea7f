use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "gpu-target-dropped",
    severity: Severity::Warning,
    summary: "the upload no longer has code for a GPU of its baseline",
    breaks: "no longer works on some GPUs",
    checks: "A file had code for an AMD GPU, or a package for an NVIDIA GPU, and the upload has none that runs there. \
        Generic code serves its family, and PTX every later GPU.",
    harm: "Programs that worked on that GPU abort after the upgrade.",
    seen: "Inferred; it was not run on a GPU.",
    fix: "Build for that GPU again, or announce the loss in debian/NEWS.",
    may_be_intended: true,
    fixed_in: PackagingFile::Rules,
    confirm: "{other_bundle} | {list_targets}\n{bundle} | {list_targets}",
    references: "https://llvm.org/docs/AMDGPUUsage.html",
    run: &[Check::Change(check)],
    ..DEFAULTS
};

fn check<'a>(
    world: &World<'a>,
    upload: &'a Upload<'a>,
    pair: &'a Pair<'a>,
    output: &mut Output<'a>,
) {
    let Some(old) = pair.changed() else { return };
    let Some((amd, nvidia)) =
        world.ledger.certain(|| (upload.lost_gpus(pair), lost_nvidia_gpus(upload, old)))
    else {
        return;
    };

    let lost = amd
        .into_iter()
        .map(|(gpu, file)| (gpu.to_string(), file))
        .chain(nvidia.into_iter().map(|gpu| (gpu, None)));
    let faults = lost.map(|(gpu, file)| (Fault::of(Thing::Gpu(gpu.clone())), (gpu, file)));
    output.report(Topic::of_pair(pair).key(stem(old.name())), faults, move |lost| {
        let (gpus, file) =
            (listed(lost.iter().map(|(gpu, _)| gpu)), lost.iter().find_map(|(_, file)| *file));
        let sample = |member: &Member| {
            let mut code =
                member.known_contents().code.iter().filter(|it| it.format == Format::AmdCodeObject);
            let in_file = code.clone().find(|it| Some(it.place.path.as_str()) == file);
            in_file.or(code.next()).map(|it| it.place.clone())
        };
        let place = file.map(|it| format!(" in {}", file_name(it))).unwrap_or_default();
        Wording::new(format!("{} no longer has code for {gpus}", pair.name()))
            .breaks(format!("no longer has code for {gpus}"))
            .evidence([format!("{} {} has it{place}", old.name(), old.package.version)])
            .in_place(sample(pair.subject))
            .against(old, sample(old))
    });
}

/// The format, the number and the letter of each NVIDIA target.
fn nvidia_targets<'a>(member: &'a Member<'a>) -> Vec<NvidiaTarget> {
    let target = |code: &DeviceCode| {
        let name = code.processor.as_ref()?;
        let number = name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()?;
        Some((code.format, number, name.chars().last().filter(char::is_ascii_alphabetic)))
    };
    member.code_in(&[Format::Cubin, Format::Ptx]).into_iter().filter_map(target).collect()
}

type NvidiaTarget = (Format, u32, Option<char>);

/// A cubin runs on the later GPUs of its generation, and PTX on all later ones. An `a` target is
/// for one GPU, and an `f` target for its generation.
fn serves((format, own, letter): NvidiaTarget, gpu: u32) -> bool {
    match letter {
        Some('a') => own == gpu,
        None if format == Format::Ptx => own <= gpu,
        _ => own <= gpu && own / 10 == gpu / 10,
    }
}

fn lost_nvidia_gpus<'a>(upload: &Upload<'a>, old: &'a Member<'a>) -> Vec<String> {
    let earlier = BTreeSet::from_iter(nvidia_targets(old).into_iter().map(|(_, gpu, _)| gpu));
    let now = BTreeSet::from_iter(
        upload.new_packages().filter(|_| !earlier.is_empty()).flat_map(nvidia_targets),
    );
    let lost = earlier.into_iter().filter(|&gpu| !now.iter().any(|&it| serves(it, gpu)));
    lost.map(|gpu| format!("sm_{gpu}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_narrows_what_ptx_serves() {
        let served =
            |letter| [90, 100, 103, 120].map(|gpu| serves((Format::Ptx, 100, letter), gpu));
        assert_eq!(served(None), [false, true, true, true]);
        assert_eq!(served(Some('f')), [false, true, true, false]);
        assert_eq!(served(Some('a')), [false, true, false, false]);
    }
}
