//! The commands that confirm a finding without this tool.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::facts::{Place, Step};
use crate::fault::{PackageRef, Sample};
use crate::formats::Major;
use crate::formats::containers::compression::Compression;
use crate::formats::packaging::architecture::ALL;
use crate::formats::quoting::quoted;
use crate::phrases::joined;
use crate::rules::Rule;

const UNPACKED: &str = "pkg";
const OTHER_UNPACKED: &str = "other";

/// Names the GPUs of a file's code objects, which is their target in the metadata note.
const LIST_TARGETS: &str =
    r"grep -aoE 'amdhsa--gfx[0-9a-z-]+(:[a-z]+[+-])*' | sed s/amdhsa--// | sort -u";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(other_)?(deb|package|file|module|bundle|line|text)\}|-?\{llvm\}")
        .expect("a valid pattern")
});

/// The lines of `template` that `sample` can fill in, after the one that unpacks the package.
pub fn commands(template: &str, sample: &Sample) -> Vec<String> {
    let own = Side::new(
        sample.package.as_ref().map(deb_file),
        UNPACKED,
        sample.place.as_ref(),
        sample.llvm,
    );
    let other = sample.other.as_ref().map(|(package, place)| {
        Side::new(Some(deb_file(package)), OTHER_UNPACKED, place.as_ref(), sample.llvm)
    });
    filled(sample.commands.as_deref().unwrap_or(template), sample, [own, other.unwrap_or_default()])
}

/// With words in capitals for the package and the file.
pub fn generic_commands(rule: &Rule) -> Vec<String> {
    let sample = Sample { text: Some("NAME".to_owned()), ..Sample::default() };
    let template = rule.confirm.replace("{line}", "LINE").replace("{package}", "PACKAGE");
    let own = Side::new(
        (rule.judges_packages() || rule.judges_changes()).then(|| "PACKAGE.deb".to_owned()),
        UNPACKED,
        Some(&Place::of("FILE")),
        None,
    );
    let other =
        Side::new(Some("OTHER.deb".to_owned()), OTHER_UNPACKED, Some(&Place::of("FILE")), None);
    filled(&template, &sample, [own, other])
}

/// The command that fetches what the commands for `sample` read: its package, or else the packaging
/// of `subject`.
pub fn download_command(sample: &Sample, subject: &PackageRef) -> Option<String> {
    let wanted = |PackageRef { package, architecture, version, .. }: &PackageRef| {
        let qualifier = if architecture == ALL { "" } else { &format!(":{architecture}") };
        quoted(&format!("{package}{qualifier}={version}"))
    };
    if let Some(own) = &sample.package {
        let other = sample.other.iter().map(|(other, _)| other).filter(|other| *other != own);
        return Some(format!(
            "apt-get download {}",
            joined([own].into_iter().chain(other).map(wanted), " ")
        ));
    }
    let PackageRef { source, source_version, .. } = subject;
    let is_packaging = sample.place.as_ref().is_some_and(|it| it.path.starts_with("debian/"));
    (is_packaging && !source_version.is_empty()).then(|| {
        let wanted = quoted(&format!("{source}={source_version}"));
        format!("apt-get source --only-source {wanted} && cd ./*/")
    })
}

/// apt keeps the epoch in a file's name, and dpkg-deb leaves it out.
fn deb_file(PackageRef { package, architecture, version, .. }: &PackageRef) -> String {
    match version.split_once(':') {
        Some((_, rest)) => format!(
            "{}*{}",
            path(&format!("{package}_")),
            quoted(&format!("{rest}_{architecture}.deb"))
        ),
        None => path(&format!("{package}_{version}_{architecture}.deb")),
    }
}

/// What the placeholders of one package stand for.
#[derive(Default)]
struct Side {
    deb: Option<String>,
    unpack: Option<String>,
    file: Option<String>,
    module: Option<String>,
    /// Prints all that is stored together with the module, decompressed.
    bundle: Option<String>,
}

impl Side {
    fn new(
        deb: Option<String>,
        unpacked: &str,
        place: Option<&Place>,
        llvm: Option<Major>,
    ) -> Self {
        let file = place.map(|place| match deb {
            Some(_) => path(&format!("{unpacked}/{}", place.path)),
            None => path(&place.path),
        });
        let module = place.zip(file.as_ref()).map(|(place, file)| printed(place, file, llvm));
        let bundle = place.zip(file.as_ref()).map(|(place, file)| {
            let last = place.steps.iter().rposition(|step| matches!(step, Step::Decompress(_)));
            let steps = place.steps[..last.map_or(0, |at| at + 1)].to_vec();
            printed(&Place { steps, ..Place::default() }, file, llvm)
        });
        Side {
            unpack: deb.as_ref().map(|deb| format!("dpkg-deb -x {deb} {unpacked}")),
            deb,
            file,
            module,
            bundle,
        }
    }
}

fn filled(template: &str, sample: &Sample, sides: [Side; 2]) -> Vec<String> {
    let side = |found: &Captures| usize::from(found.get(1).is_some());
    let value = |found: &Captures| match found.get(2).map(|name| name.as_str()) {
        Some("deb") => sides[side(found)].deb.clone(),
        Some("file") => sides[side(found)].file.clone(),
        Some("module") => sides[side(found)].module.clone(),
        Some("bundle") => sides[side(found)].bundle.clone(),
        Some("package") => sample.package.as_ref().map(|it| path(&it.package)),
        Some("line") => sample.line.map(|line| line.to_string()),
        Some(_) => sample.text.as_deref().map(quoted),
        // Without a major, the unversioned tool will do.
        None => Some(
            sample.llvm.map(|it| found[0].replace("{llvm}", &it.to_string())).unwrap_or_default(),
        ),
    };
    let (mut is_unpacked, mut lines) = ([false; 2], Vec::new());
    for line in template.replace("{list_targets}", LIST_TARGETS).lines() {
        if PLACEHOLDER.captures_iter(line).any(|found| value(&found).is_none()) {
            continue;
        }
        for found in PLACEHOLDER.captures_iter(line) {
            is_unpacked[side(&found)] |= found
                .get(2)
                .is_some_and(|name| ["file", "module", "bundle"].contains(&name.as_str()));
        }
        lines.push(
            PLACEHOLDER
                .replace_all(line, |found: &Captures| value(found).unwrap_or_default())
                .into_owned(),
        );
    }
    let unpack = sides
        .iter()
        .zip(is_unpacked)
        .filter_map(|(side, is_read)| side.unpack.clone().filter(|_| is_read));
    unpack.chain(lines).collect()
}

/// A pipeline that prints what is at `place`, where `file` is its file.
fn printed(place: &Place, file: &str, llvm: Option<Major>) -> String {
    let suffix = llvm.map(|major| format!("-{major}")).unwrap_or_default();
    let stage = |(index, step): (usize, &Step)| match step {
        Step::Decompress(compression) => {
            let has_no_end = index > 0 && matches!(place.steps[index - 1].span(), Some((_, None)));
            let tool =
                if has_no_end { first_stream(*compression) } else { decompressor(*compression) };
            format!(" | {tool}")
        }
        Step::TarMember(name) => format!(" | tar -xO --no-unquote -- {}", quoted(name)),
        // unzip needs a file, and takes a name for a pattern.
        Step::ZipMember(name) => {
            let literal = name
                .replace('\\', "\\\\")
                .replace('[', "\\[")
                .replace('*', "\\*")
                .replace('?', "\\?");
            let literal =
                literal.strip_prefix('-').map_or(literal.clone(), |rest| format!("[-]{rest}"));
            format!(" >part{index}.zip && unzip -p part{index}.zip {}", quoted(&literal))
        }
        Step::Module(number) => format!(" | llvm-modextract{suffix} -b -n {number} -o - -"),
        Step::Constant { name, size } => format!(
            " | llvm-dis{suffix} | grep -F -- {} | perl -ne {}",
            quoted(name),
            quoted(&format!(
                r#"/\[{size} x i8\] c"(.*?)"/ or next; print $1 =~ s/\\(\\|(\w\w))/$2 ? chr hex $2 : $1/ger; last"#
            )),
        ),
        _ => step.span().map_or(String::new(), |(offset, size)| {
            let head = size.map(|size| format!(" | head -c {size}")).unwrap_or_default();
            format!(" | tail -c +{}{head}", offset.saturating_add(1))
        }),
    };
    format!("cat {file}{}", place.steps.iter().enumerate().map(stage).collect::<String>())
}

/// For a stream that other data follows, which the usual tools copy or complain of.
fn first_stream(compression: Compression) -> &'static str {
    match compression {
        Compression::Gzip => "{ gzip -dc 2>/dev/null || true; }",
        Compression::Xz => "xz -dc --single-stream",
        Compression::Zstd => "{ zstd -dc --no-pass-through 2>/dev/null || true; }",
        Compression::Bzip2 => "bzip2 -dcq",
        Compression::Lz4 => "{ lz4 -dc 2>/dev/null || true; }",
        _ => decompressor(compression),
    }
}

fn decompressor(compression: Compression) -> &'static str {
    match compression {
        Compression::None => "cat",
        Compression::Gzip => "zcat",
        Compression::Xz | Compression::Lzma => "xzcat",
        Compression::Zstd => "zstdcat",
        Compression::Bzip2 => "bzcat",
        Compression::Zip => "funzip",
        Compression::Lz4 => "lz4cat",
        // lz4's legacy frame is a magic number, a length and one block.
        Compression::Lz4Block => {
            r#"perl -0777 -pe '$_ = pack("VV", 0x184C2102, length) . $_' | lz4cat"#
        }
        Compression::Zlib => "perl -MCompress::Zlib -0777 -ne 'print uncompress($_)'",
    }
}

/// A file's name, which no program takes for an option.
fn path(name: &str) -> String {
    quoted(&if name.starts_with('-') { format!("./{name}") } else { name.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(name: &str, version: &str) -> Option<PackageRef> {
        Some(PackageRef::of_source(name, version, "all"))
    }

    #[test]
    fn a_path_stays_one_word_and_is_not_filled_in_again() {
        let path = "a b/$(reboot)'{deb}.bc";
        let place = Place::of(path).then([Step::Embedded { offset: 64, size: Some(9) }]);
        let sample = Sample {
            package: package("-x", "1"),
            place: Some(place),
            llvm: "14".parse().ok(),
            ..Sample::default()
        };
        let lines = commands("{module} | llvm-dis-{llvm}", &sample);
        assert_eq!(lines[0], "dpkg-deb -x ./-x_1_all.deb pkg");
        let words = shlex::split(&lines[1]).unwrap();
        assert_eq!(words[1], format!("pkg/{path}"));
        assert_eq!(words[2..].join(" "), "| tail -c +65 | head -c 9 | llvm-dis-14");
    }

    #[test]
    fn a_line_that_lacks_its_file_is_left_out_and_an_epoch_may_be_in_a_name() {
        let sample = Sample { package: package("a14", "1:2.0"), ..Sample::default() };
        assert_eq!(
            commands("dpkg-deb -f {deb}\nreadelf -d {file}", &sample),
            ["dpkg-deb -f a14_*2.0_all.deb"]
        );
    }
}
