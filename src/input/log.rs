//! A build log as an input.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use crate::error::{Error, InFile};
use crate::facts::Log;
use crate::formats::logs::build_log;
use crate::formats::packaging::architecture;

/// sbuild and debuild name a log `SOURCE_VERSION_ARCH[-DATE].build`.
pub fn read(path: &Path) -> Result<Log, Error> {
    let content = build_log::read(BufReader::new(File::open(path).in_file(path)?)).in_file(path)?;
    let file_name = path.file_name().unwrap_or_default().display().to_string();
    let parts: Vec<&str> = file_name.split('_').collect();
    let first_word =
        |part: &str, ends: &[char]| part.split(ends).next().unwrap_or_default().to_owned();
    let mut words = parts[1..].iter().map(|part| first_word(part, &['.', '-']));
    Ok(Log {
        source: if parts.len() > 1 { parts[0].to_owned() } else { first_word(parts[0], &['.']) },
        version: if parts.len() > 2 { parts[1].to_owned() } else { String::new() },
        architecture: words
            .find(|word| architecture::known().any(|name| name == word))
            .unwrap_or(architecture::SOURCE.to_owned()),
        file_name: file_name.clone(),
        content,
    })
}
