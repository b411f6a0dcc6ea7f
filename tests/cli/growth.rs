//! The right answers for the inputs that benches/growth times.

use crate::readers::contents_of;
use crate::support::stack::LIB;
use crate::support::{Deb, check, elf, fixture, linked, overwrite};

#[test]
fn a_chain_of_plugins_is_followed_to_its_end() {
    let name = |number: usize| format!("lib{number:06}.so.1");
    let mut chain = Deb::new("libpocl2", "amd64");
    for number in 0..800 {
        let mut plugin = linked("needs-helper");
        overwrite(&mut plugin, "libdriver.so.1", &name(number));
        overwrite(&mut plugin, "libhelper.so.1", &name(number + 1));
        chain = chain.file(format!("{LIB}/{}", name(number)), plugin);
    }
    check(&[chain.clone()]).fires("library-unresolved", "error").says(&name(800));
    let whole = chain.file(format!("{LIB}/{}", name(800)), linked("helper"));
    check(&[whole]).is_quiet_on("library-unresolved");
}

#[test]
fn files_with_one_build_id_each_get_its_flags() {
    let (mut libraries, mut symbols) =
        (Deb::new("libpocl2", "amd64"), Deb::new("libpocl2-dbgsym", "amd64"));
    for number in 0..1000 {
        libraries = libraries.file(format!("{LIB}/pocl/{number}.so"), elf("hardened"));
        symbols =
            symbols.file(format!("usr/lib/debug/{number}.debug"), fixture("elf/hardened.debug"));
    }
    assert_eq!(contents_of(libraries.clone())["binaries"].as_array().unwrap().len(), 1000);
    let outcome = check(&[libraries, symbols]);
    assert_eq!(outcome.json()["read"]["elf_files"], 2000);
    assert!(outcome.json()["packages"][0].to_string().contains("-fstack-protector-strong"));
}
