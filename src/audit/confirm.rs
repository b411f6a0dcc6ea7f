//! The commands that confirm a finding without this tool.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::facts::{Place, Step};
use crate::formats::Major;
use crate::formats::containers::compression::Compression;
use crate::formats::packaging::architecture::ALL;
use crate::rules::{PackageRef, Rule, Sample};

const UNPACKED: &str = "pkg";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(deb|package|file|module|line|text)\}|-?\{llvm\}").expect("a valid pattern")
});

/// The lines of `template` that `sample` can fill in, after the one that unpacks the package.
pub fn commands(template: &str, sample: &Sample) -> Vec<String> {
    filled(sample.commands.unwrap_or(template), sample, sample.package.as_ref().map(deb_file))
}

/// With words in capitals for the package and the file.
pub fn generic_commands(rule: &Rule) -> Vec<String> {
    let sample = Sample {
        place: Some(Place::of("FILE")),
        text: Some("NAME".to_owned()),
        ..Sample::default()
    };
    let template = rule.confirm.replace("{line}", "LINE").replace("{package}", "PACKAGE");
    filled(&template, &sample, rule.judges_packages().then(|| "PACKAGE.deb".to_owned()))
}

/// The command that fetches what the commands for `sample` read: its package, or else the packaging
/// of `subject`.
pub fn download_command(sample: &Sample, subject: &PackageRef) -> Option<String> {
    if let Some(PackageRef { package, architecture, version, .. }) = &sample.package {
        let qualifier = if architecture == ALL { "" } else { &format!(":{architecture}") };
        let wanted = quoted(&format!("{package}{qualifier}={version}"));
        return Some(format!("apt-get download {wanted}"));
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

fn filled(template: &str, sample: &Sample, deb: Option<String>) -> Vec<String> {
    let file = sample.place.as_ref().map(|place| match deb {
        Some(_) => path(&format!("{UNPACKED}/{}", place.path)),
        None => path(&place.path),
    });
    let module = sample
        .place
        .as_ref()
        .zip(file.as_ref())
        .map(|(place, file)| printed(place, file, sample.llvm));
    let value = |found: &Captures| match found.get(1).map(|name| name.as_str()) {
        Some("deb") => deb.clone(),
        Some("package") => sample.package.as_ref().map(|it| path(&it.package)),
        Some("file") => file.clone(),
        Some("line") => sample.line.map(|line| line.to_string()),
        Some("text") => sample.text.as_deref().map(quoted),
        Some(_) => module.clone(),
        // Without a major, the unversioned tool will do.
        None => Some(
            sample.llvm.map(|it| found[0].replace("{llvm}", &it.to_string())).unwrap_or_default(),
        ),
    };
    let lines: Vec<&str> = template
        .lines()
        .filter(|line| PLACEHOLDER.captures_iter(line).all(|found| value(&found).is_some()))
        .collect();
    let reads_a_file =
        lines.iter().any(|line| line.contains("{file}") || line.contains("{module}"));
    let unpack =
        deb.as_ref().filter(|_| reads_a_file).map(|deb| format!("dpkg-deb -x {deb} {UNPACKED}"));
    let filled = lines.iter().map(|line| {
        PLACEHOLDER
            .replace_all(line, |found: &Captures| value(found).unwrap_or_default())
            .into_owned()
    });
    unpack.into_iter().chain(filled).collect()
}

/// A pipeline that prints what is at `place`, where `file` is its file.
fn printed(place: &Place, file: &str, llvm: Option<Major>) -> String {
    let suffix = llvm.map(|major| format!("-{major}")).unwrap_or_default();
    let stage = |(index, step): (usize, &Step)| match step {
        Step::Decompress(compression) => format!(" | {}", decompressor(*compression)),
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

fn decompressor(compression: Compression) -> &'static str {
    match compression {
        Compression::None => "cat",
        Compression::Gzip => "zcat",
        Compression::Xz | Compression::Lzma => "xzcat",
        Compression::Zstd => "zstdcat",
        Compression::Bzip2 => "bzcat",
        Compression::Zip => "funzip",
        Compression::Zlib => "perl -MCompress::Zlib -0777 -ne 'print uncompress($_)'",
    }
}

/// A file's name, which no program takes for an option.
fn path(name: &str) -> String {
    quoted(&if name.starts_with('-') { format!("./{name}") } else { name.to_owned() })
}

/// One word of a shell command, in printable ASCII. Other bytes come from `printf`, so that the
/// command still works after a report has escaped it.
fn quoted(word: &str) -> String {
    static RAW_BYTE: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        regex::bytes::Regex::new(r"\\x([89a-f][0-9a-f])").expect("a valid pattern")
    });
    let bytes = RAW_BYTE.replace_all(word.as_bytes(), |found: &regex::bytes::Captures| {
        hex::decode(&found[1]).unwrap_or_default()
    });
    if !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(&byte))
    {
        return word.to_owned();
    }
    if bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let spelled = |&byte: &u8| match byte {
        b'/' | b'.' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("\\{byte:03o}"),
    };
    format!("\"$(printf '{}')\"", bytes.iter().map(spelled).collect::<String>())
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
