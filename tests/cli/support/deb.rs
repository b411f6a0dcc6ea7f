//! Assembles a package from fixtures, with whatever oddity a test wants.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use tar::{EntryType, Header};

#[derive(Clone)]
pub struct Deb {
    fields: Vec<(String, String)>,
    /// Maintainer scripts and conffiles, by name.
    scripts: Vec<(String, String)>,
    /// Of every entry.
    mode: u32,
    pub entries: Vec<(Vec<u8>, EntryType, Vec<u8>)>,
}

impl Deb {
    pub fn new(name: &str, architecture: &str) -> Self {
        let deb = Deb { fields: Vec::new(), scripts: Vec::new(), mode: 0o755, entries: Vec::new() };
        deb.field("Package", name).field("Version", "1.0-1").field("Architecture", architecture)
    }

    pub fn field(mut self, name: &str, value: &str) -> Self {
        self.fields.retain(|(other, _)| other != name);
        self.fields.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn postinst(self, script: &str) -> Self {
        self.script("postinst", script)
    }

    pub fn script(mut self, name: &str, text: &str) -> Self {
        self.scripts.push((format!("./{name}"), text.to_owned()));
        self
    }

    pub fn mode(self, mode: u32) -> Self {
        Deb { mode, ..self }
    }

    pub fn depends(self, relations: &str) -> Self {
        self.field("Depends", relations)
    }

    pub fn version(self, version: &str) -> Self {
        self.field("Version", version)
    }

    pub fn file(self, path: impl AsRef<[u8]>, content: impl Into<Vec<u8>>) -> Self {
        self.entry(path, EntryType::Regular, content)
    }

    pub fn link(self, path: &str, target: &str) -> Self {
        self.entry(path, EntryType::Symlink, target)
    }

    pub fn entry(
        mut self,
        path: impl AsRef<[u8]>,
        kind: EntryType,
        content: impl Into<Vec<u8>>,
    ) -> Self {
        self.entries.push((path.as_ref().to_vec(), kind, content.into()));
        self
    }

    /// With an entry for each directory, as dpkg needs them.
    pub fn installable(mut self) -> Self {
        let parents = |path: &[u8]| {
            Vec::from_iter(
                (0..path.len()).filter(|&it| path[it] == b'/').map(|it| path[..=it].to_vec()),
            )
        };
        let directories = std::collections::BTreeSet::from_iter(
            self.entries.iter().flat_map(|(path, ..)| parents(path)),
        );
        self.entries.splice(
            0..0,
            directories.into_iter().map(|it| (it, EntryType::Directory, b".".to_vec())),
        );
        self.field("Maintainer", "Example Team <team@example.org>")
            .field("Description", "a miniature")
    }

    pub fn without(mut self, part_of_path: &str) -> Self {
        self.entries.retain(|(path, ..)| !String::from_utf8_lossy(path).contains(part_of_path));
        self
    }

    pub fn get(&self, name: &str) -> &str {
        &self.fields.iter().find(|(other, _)| other == name).unwrap().1
    }

    /// Whether Depends has that package, with no alternative.
    pub fn requires(&self, name: &str) -> bool {
        let items = self
            .fields
            .iter()
            .filter(|(field, _)| field == "Depends")
            .flat_map(|(_, it)| it.split(','));
        items
            .filter(|item| !item.contains('|'))
            .any(|item| item.split_whitespace().next() == Some(name))
    }

    pub fn file_name(&self) -> String {
        let version = self.get("Version").rsplit(':').next().unwrap();
        format!("{}_{version}_{}.deb", self.get("Package"), self.get("Architecture"))
    }

    pub fn control(&self) -> String {
        self.fields.iter().map(|(name, value)| format!("{name}: {value}\n")).collect()
    }

    pub fn control_tar(&self) -> Vec<u8> {
        let members = Deb::new("", "").file("./control", self.control());
        self.scripts.iter().fold(members, |all, (name, text)| all.file(name, &**text)).data_tar()
    }

    pub fn data_tar(&self) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for (path, kind, content) in &self.entries {
            let mut header = Header::new_gnu();
            header.set_entry_type(*kind);
            header.set_mode(self.mode);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            let data = if kind.is_file() { content.as_slice() } else { &[] };
            header.set_size(data.len() as u64);
            if !kind.is_file() {
                header.set_link_name_literal(content).unwrap();
            }
            // The tar crate would refuse or tidy some of the names that tests need.
            match header.as_old_mut().name.get_mut(..path.len()) {
                Some(name) => {
                    name.copy_from_slice(path);
                    header.set_cksum();
                    tar.append(&header, data).unwrap();
                }
                None => tar.append_data(&mut header, OsStr::from_bytes(path), data).unwrap(),
            }
        }
        tar.into_inner().unwrap()
    }

    pub fn with_data_member(&self, name: &str, data: &[u8]) -> Vec<u8> {
        ar_archive(&[
            ("debian-binary", b"2.0\n"),
            ("control.tar", &self.control_tar()),
            (name, data),
        ])
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.with_data_member("data.tar", &self.data_tar())
    }
}

pub fn ar_archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ar::Builder::new(Vec::new());
    for &(name, content) in members {
        archive.append(&ar::Header::new(name.into(), content.len() as u64), content).unwrap();
    }
    archive.into_inner().unwrap()
}
