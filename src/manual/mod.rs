//! Generates the man pages and the reference pages, and fails when the committed ones are stale.
//! `UPDATE_EXPECT=1 cargo test` rewrites them.

mod commands;
mod from_markdown;
mod reference;

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn assert_fresh(path: &str, content: &str) {
    expect_file![in_repository(path)].assert_eq(content);
}

#[test]
fn the_reference_pages_are_fresh() {
    assert_fresh("docs/rules.md", &reference::rules());
    assert_fresh("docs/limits.md", &reference::limits());
}

#[test]
fn the_man_pages_are_fresh() {
    let read = |path| fs::read_to_string(in_repository(path)).unwrap();
    let topics = [
        ("ocl-audit-policy", "5", "policy files of ocl-audit", read("docs/policies.md")),
        ("ocl-audit-overrides", "5", "override files of ocl-audit", read("docs/overrides.md")),
        ("ocl-audit-rules", "7", "what ocl-audit checks", reference::rules()),
    ];
    let topics = topics.map(|(name, section, summary, markdown)| {
        (format!("{name}.{section}"), from_markdown::page(name, section, summary, &markdown))
    });
    let pages: Vec<_> = commands::pages().into_iter().chain(topics).collect();
    for (name, content) in &pages {
        assert_fresh(&format!("man/{name}"), content);
    }
    assert_eq!(
        fs::read_dir(in_repository("man")).unwrap().count(),
        pages.len(),
        "a page is left over"
    );
}
