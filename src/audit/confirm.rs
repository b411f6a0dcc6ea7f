//! The commands that confirm a finding without this tool.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::rules::{Check, Rule, Sample};

const UNPACKED: &str = "pkg";
const DECOMPRESSORS: [(&str, &str); 4] =
    [(".gz", "zcat"), (".xz", "xzcat"), (".zst", "zstdcat"), (".bz2", "bzcat")];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(deb|file|module|line)\}|-?\{llvm\}").expect("a valid pattern")
});

/// The lines of `template` that `sample` can fill in, after the one that unpacks the package.
pub fn commands(template: &str, sample: &Sample) -> Vec<String> {
    // apt keeps the epoch in a file's name, and dpkg-deb leaves it out.
    let deb = sample.deb.as_deref().map(|name| match name.split_once(':') {
        Some((start, end)) => format!(
            "{}*{}",
            quoted(start.trim_end_matches(|c: char| c.is_ascii_digit())),
            quoted(end)
        ),
        None => quoted(name),
    });
    let file = sample.file.as_ref().map(|path| {
        quoted(&if deb.is_some() { format!("{UNPACKED}/{path}") } else { path.clone() })
    });
    let module = file.as_ref().map(|file| match sample.span {
        Some((offset, size)) => {
            format!("tail -c +{} {file} | head -c {size}", offset.saturating_add(1))
        }
        None => {
            let is_log = sample.line.is_some();
            let reader = DECOMPRESSORS.iter().find(|(suffix, _)| {
                is_log && sample.file.iter().any(|name| name.ends_with(suffix))
            });
            format!("{} {file}", reader.map_or("cat", |(_, program)| program))
        }
    });
    let value = |found: &Captures| match found.get(1).map(|name| name.as_str()) {
        Some("deb") => deb.clone(),
        Some("file") => file.clone(),
        Some("line") => sample.line.map(|line| line.to_string()),
        Some(_) => module.clone(),
        // Without a major, the unversioned tool will do.
        None => Some(
            sample
                .llvm
                .map(|major| found[0].replace("{llvm}", &major.to_string()))
                .unwrap_or_default(),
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

/// With words in capitals for the package and the file.
pub fn generic_commands(rule: &Rule) -> Vec<String> {
    let deb = matches!(rule.check, Check::Packages(_) | Check::Declared(_))
        .then(|| "PACKAGE.deb".to_owned());
    commands(
        &rule.confirm.replace("{line}", "LINE"),
        &Sample { deb, file: Some("FILE".to_owned()), ..Sample::default() },
    )
}

/// One word of a shell command, which no program takes for an option.
fn quoted(path: &str) -> String {
    let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    shlex::Quoter::new().allow_nul(true).quote(&path).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_word_and_is_not_filled_in_again() {
        let path = "a b/$(reboot)'{deb}.bc";
        let sample = Sample {
            deb: Some("-x.deb".into()),
            file: Some(path.into()),
            span: Some((64, 9)),
            llvm: "14".parse().ok(),
            line: None,
        };
        let lines = commands("{module} | llvm-dis-{llvm}", &sample);
        assert_eq!(lines[0], "dpkg-deb -x ./-x.deb pkg");
        let words = shlex::split(&lines[1]).unwrap();
        assert_eq!(
            words,
            [
                "tail",
                "-c",
                "+65",
                &format!("pkg/{path}"),
                "|",
                "head",
                "-c",
                "9",
                "|",
                "llvm-dis-14"
            ]
        );
    }

    #[test]
    fn a_command_suits_the_file_as_it_is_stored() {
        let log = Sample { file: Some("a.build.xz".into()), line: Some(7), ..Sample::default() };
        assert_eq!(commands("{module} | tail -n +{line}", &log), ["xzcat a.build.xz | tail -n +7"]);
        let with_epoch = Sample { deb: Some("a14_1:2.0_all.deb".into()), ..Sample::default() };
        assert_eq!(commands("ls {deb}", &with_epoch), ["ls a14_*2.0_all.deb"]);
    }

    #[test]
    fn a_line_that_lacks_its_file_is_left_out() {
        let sample = Sample { deb: Some("a.deb".into()), ..Sample::default() };
        assert_eq!(
            commands("dpkg-deb -f {deb}\nreadelf -d {file}", &sample),
            ["dpkg-deb -f a.deb"]
        );
    }
}
