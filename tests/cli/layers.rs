//! The parts of `src` import in one direction.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::in_repository;

/// Each may import only those before it.
const LAYERS: &str = "phrases severity limits error scratch formats facts graph system policy scan saved \
    stack resolve change fault rules summary input run engine commands report cli";
/// The crate's root, and what only tests compile.
const OUTSIDE: [&str; 4] = ["lib", "main", "manual", "fuzzing"];

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|it| files_in(&it.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn no_part_imports_one_that_comes_after_it() {
    let layers = Vec::from_iter(LAYERS.split_whitespace());
    let (import, mut checked) = (Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap(), 0);
    for entry in fs::read_dir(in_repository("src")).unwrap().map(|it| it.unwrap().path()) {
        let part = entry.file_stem().unwrap().to_str().unwrap();
        if OUTSIDE.contains(&part) {
            continue;
        }
        let own = layers
            .iter()
            .position(|it| *it == part)
            .unwrap_or_else(|| panic!("{part} has no layer"));
        for file in files_in(&entry).iter().filter(|it| !it.ends_with("tests.rs")) {
            let text = fs::read_to_string(file).unwrap();
            for found in import.captures_iter(text.split("#[cfg(test)]\nmod tests").next().unwrap())
            {
                for used in found[1]
                    .trim_matches(['{', '}'])
                    .split(',')
                    .map(|it| it.trim().split(':').next().unwrap())
                {
                    assert!(layers[..=own].contains(&used), "{} imports {used}", file.display());
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 500);
}
