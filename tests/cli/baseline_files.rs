//! Files that an upload damages, renames or shares with another package.

use crate::baseline::plain;
use crate::support::stack::LIB;
use crate::support::{Deb, check_upload, linked};

#[test]
fn a_sound_file_that_becomes_useless_is_damaged() {
    const RULE: &str = "file-damaged";
    let with = |version, path: &str, content: &[u8]| plain(version).file(path, content);
    let (program, data) = ("usr/bin/api-info", "usr/share/api/data");
    let old = [with("1.0-1", program, b"#!/bin/sh").file(data, "1")];
    let upload = |new: Deb| check_upload(&old, &[new], &[]);
    let sound = |version| with(version, program, b"#!/bin/sh").file(data, "1");
    upload(sound("1.0-2")).passes();
    upload(sound("1.0-2").mode(0o644))
        .fires(RULE, "error")
        .says("libapi1 now ships api-info without execute permission");
    upload(sound("1.1-1").mode(0o700)).fires(RULE, "error").says("unreadable to users");
    upload(with("1.1-1", program, b"").file(data, "1")).fires(RULE, "error").says("api-info empty");
    upload(with("1.0-2", program, b"#!/bin/sh").file(data, "")).fires(RULE, "warning");
    upload(with("1.1-1", program, b"#!/bin/sh").file(data, "")).passes();
    check_upload(&[with("1.0-1", data, b"")], &[with("1.0-2", data, b"")], &[]).passes();

    let (library, path) = (linked("helper"), format!("{LIB}/libhelper.so.1"));
    let cut = with("1.0-2", &path, &library[..library.len() - 100]);
    check_upload(&[with("1.0-1", &path, &library)], &[cut], &[])
        .fires(RULE, "error")
        .says("libhelper.so.1 truncated");
}

#[test]
fn a_name_that_loses_its_number_is_another_name() {
    let with = |version, name: &str| plain(version).file(format!("usr/bin/{name}"), "1");
    check_upload(&[with("1.0-1", "tool-21")], &[with("1.0-2", "tool")], &[])
        .fires("file-dropped", "error");
    check_upload(&[with("1.0-1", "tool-21")], &[with("1.0-2", "tool-22")], &[]).passes();
}

#[test]
fn a_new_release_keeps_its_link_and_some_headers() {
    let dev = |version| {
        Deb::new("libapi-dev", "amd64")
            .version(version)
            .file("usr/include/a.h", "1")
            .file("usr/include/b.h", "1")
            .link(&format!("{LIB}/libapi.so"), "libapi.so.1")
    };
    let losing = |part| check_upload(&[dev("1.0-1")], &[dev("1.1-1").without(part)], &[]);
    losing("a.h").passes();
    losing("include").fires("file-dropped", "error").says("a.h, b.h");
    losing("libapi.so").fires("file-dropped", "warning");
}

#[test]
fn two_packages_may_not_have_one_path() {
    const RULE: &str = "file-moved-without-replaces";
    let holding = |name| Deb::new(name, "all").version("1.0-2").file("usr/share/api/data", "1");
    let (old, new) = ([plain("1.0-1")], plain("1.0-2").file("usr/share/api/data", "2"));
    let sibling = holding("api-data").field("Source", "api");
    let outcome = check_upload(&old, &[new.clone(), sibling.clone()], &[]);
    assert!(outcome.exits(2).each("findings", "rule").iter().all(|it| it == RULE));
    check_upload(&old, &[new.clone(), sibling.field("Conflicts", "libapi1")], &[]).passes();
    let outcome = check_upload(&old, std::slice::from_ref(&new), &[holding("stranger")]);
    outcome.fires(RULE, "error").says("make libapi1 conflict with stranger");
    check_upload(&old, &[new.field("Replaces", "stranger")], &[holding("stranger")]).passes();
}
