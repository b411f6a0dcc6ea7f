//! One binary package.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::Contents;
use crate::formats::Result;
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::control;
use crate::formats::packaging::cruft::Built;
use crate::formats::packaging::relations::{self, Alternative, Dependency};

pub const DEPENDS: &[&str] = &["Pre-Depends", "Depends"];
pub const PROVIDES: &[&str] = &["Provides"];
const EXCLUDES: &[&str] = &["Breaks", "Conflicts"];
const OTHER_RELATIONS: &[&str] = &["Recommends", "Suggests", "Replaces"];
/// The fields that say how a package may be installed.
const INSTALL_FIELDS: &[&str] = &["Multi-Arch", "Essential", "Protected"];
pub const BUILT_USING: &[&str] = &["Built-Using", "Static-Built-Using"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Package {
    pub control: Control,
    /// `None` for a package that is only known from an archive's index.
    pub contents: Option<Contents>,
}

/// What a control file or an index says of a package.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Control {
    pub name: String,
    pub version: String,
    pub architecture: String,
    pub source: String,
    pub source_version: String,
    pub section: String,
    pub synopsis: String,
    /// What it uses and provides, by field name.
    pub relations: BTreeMap<String, Vec<Dependency>>,
    /// Breaks and Conflicts.
    pub excludes: BTreeMap<String, Vec<Dependency>>,
    /// `Multi-Arch: foreign`: it meets the dependencies of any architecture.
    pub is_foreign: bool,
    /// It is not `Multi-Arch: allowed`, so it does not meet `NAME:any`.
    pub refuses_any: bool,
    /// Multi-Arch, Essential and Protected as `Field: value`, unless the value is `no`.
    pub install_fields: Vec<String>,
    /// Those of Built-For-Profiles.
    pub profiles: Vec<String>,
    /// Recommends, Suggests and Replaces.
    pub other_relations: BTreeMap<String, Vec<Dependency>>,
    /// The processors in `X-Rocm-Gpu-Architecture`.
    pub declared_gpus: Option<Vec<String>>,
    /// Set for a package from a suite.
    pub listed: Option<Listed>,
    pub sha256: Option<String>,
    /// The inputs have a newer build of it, and that is what is compared with the baseline.
    pub is_earlier_build: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub suite: String,
    /// False in experimental and backports, from which a package is taken only if no other will do.
    pub is_preferred: bool,
    /// An index may still hold older versions.
    pub is_newest: bool,
    /// A newer version of its source has been built, and no longer makes this package.
    #[serde(default)]
    pub is_cruft: bool,
}

/// A package's name without what changes at a transition: `libpocl` for `libpocl2t64`.
pub fn stem(name: &str) -> String {
    let parts = name.split('-').map(|part| {
        part.trim_end_matches("t64").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    });
    crate::phrases::joined(parts.filter(|part| !part.is_empty()), "-")
}

fn upstream_part(version: &str) -> &str {
    let version = relations::without_epoch(version);
    version.rsplit_once('-').map_or(version, |(upstream, _)| upstream)
}

impl Control {
    /// From a control file, an index or dpkg's database. `field` looks up a field by name.
    pub fn from_fields(field: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let required = |name| control::required(name, field(name));
        let name = required("Package")?.to_ascii_lowercase();
        let version = required("Version")?;
        let (source, source_version) =
            control::name_and_version(&field("Source").unwrap_or_default());
        let mut relations = BTreeMap::new();
        for name in [DEPENDS, PROVIDES, BUILT_USING].concat() {
            if let Some(text) = field(name) {
                relations.insert(
                    name.to_owned(),
                    relations::parse(&text).map_err(|fault| fault.within(name))?,
                );
            }
        }
        // No verdict rests on these alone, so an item that cannot be read is left out.
        let lenient = |fields: &[&str]| {
            let items =
                |text: String| text.split(',').filter_map(|item| item.parse().ok()).collect();
            fields.iter().filter_map(|name| Some((name.to_string(), items(field(name)?)))).collect()
        };
        let multi_arch = field("Multi-Arch").unwrap_or_default().to_ascii_lowercase();
        let gpus = |list: String| {
            let names = list.split(|c: char| c.is_whitespace() || ",;".contains(c));
            names.filter(|name| !name.is_empty()).map(str::to_ascii_lowercase).collect()
        };
        let install_fields = INSTALL_FIELDS.iter().filter_map(|name| {
            let value = field(name)?.trim().to_ascii_lowercase();
            (value != "no").then(|| format!("{name}: {value}"))
        });
        let profiles = field("Built-For-Profiles").unwrap_or_default();
        Ok(Control {
            install_fields: install_fields.collect(),
            profiles: profiles.split_whitespace().map(str::to_owned).collect(),
            excludes: lenient(EXCLUDES),
            other_relations: lenient(OTHER_RELATIONS),
            is_foreign: multi_arch == "foreign",
            refuses_any: multi_arch != "allowed",
            declared_gpus: field("X-Rocm-Gpu-Architecture").map(gpus),
            listed: None,
            architecture: required("Architecture")?.to_ascii_lowercase(),
            source: if source.is_empty() { name.clone() } else { source },
            source_version: source_version.unwrap_or_else(|| version.clone()),
            section: field("Section").unwrap_or_default(),
            synopsis: field("Description")
                .unwrap_or_default()
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned(),
            sha256: None,
            is_earlier_build: false,
            name,
            version,
            relations,
        })
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &Dependency> {
        DEPENDS.iter().filter_map(|field| self.relations.get(*field)).flatten()
    }

    pub fn depends_on(&self) -> impl Iterator<Item = &Alternative> {
        self.dependencies().flat_map(|dependency| &dependency.alternatives)
    }

    /// Each alternative in a field of any kind.
    pub fn related(&self, field: &str) -> impl Iterator<Item = &Alternative> + use<'_> {
        let fields = [&self.relations, &self.excludes, &self.other_relations];
        let items = fields.into_iter().find_map(|fields| fields.get(field));
        items.into_iter().flatten().flat_map(|item| &item.alternatives)
    }

    /// What it names in Recommends or Suggests.
    pub fn optional_relations(&self) -> impl Iterator<Item = &Alternative> {
        ["Recommends", "Suggests"].into_iter().flat_map(|field| self.related(field))
    }

    pub fn suggests(&self, name: &str) -> bool {
        self.optional_relations().any(|it| it.name() == name)
    }

    pub fn provides(&self) -> impl Iterator<Item = &Alternative> {
        self.related("Provides")
    }

    /// Whether it meets a dependency on `wanted`.
    pub fn satisfies(&self, wanted: &Alternative) -> bool {
        !(wanted.is_for_any_architecture() && self.refuses_any) && self.is(wanted)
    }

    /// Whether it has or provides that name, in an accepted version.
    fn is(&self, wanted: &Alternative) -> bool {
        (self.name == wanted.name() && wanted.accepts(Some(&self.version)))
            || self.provides().any(|provided| {
                provided.name() == wanted.name() && wanted.accepts(provided.version().as_deref())
            })
    }

    /// Whether an item of its Breaks or Conflicts, as `field` says, names `other`. dpkg never holds
    /// a package's own against it, and here `:any` needs no Multi-Arch.
    pub fn excludes_by(&self, field: &str, other: &Control) -> bool {
        self.name != other.name
            && self
                .related(field)
                .any(|it| it.allows_architecture(&other.architecture) && other.is(it))
    }

    /// Whether Breaks or Conflicts keep the two apart.
    pub fn clashes_with(&self, other: &Control) -> bool {
        EXCLUDES.iter().any(|it| self.excludes_by(it, other) || other.excludes_by(it, self))
    }

    pub fn is_on(&self, architecture: &str) -> bool {
        [architecture, ALL].contains(&self.architecture.as_str())
    }

    pub fn upstream_version(&self) -> &str {
        upstream_part(&self.version)
    }

    pub fn has_upstream_of(&self, other: &Control) -> bool {
        upstream_part(&self.source_version) == upstream_part(&other.source_version)
    }

    /// The bound that lets this version and its backports through. The suffixes of Salsa CI and of
    /// a binNMU are left out, since the source's upload lacks them.
    pub fn as_bound(&self) -> String {
        let version = self.version.split("+salsaci").next().unwrap_or_default();
        let rebuild = version.rsplit_once("+b").filter(|(_, it)| it.parse::<u32>().is_ok());
        format!("{}~", rebuild.map_or(version, |(uploaded, _)| uploaded))
    }

    pub fn built(&self) -> Built<'_> {
        Built {
            source: &self.source,
            source_version: &self.source_version,
            architecture: &self.architecture,
        }
    }

    pub fn is_essential(&self) -> bool {
        self.install_fields.iter().any(|it| it == "Essential: yes")
    }

    pub fn is_loose_file(&self) -> bool {
        self.architecture == crate::formats::packaging::architecture::LOOSE_FILE
    }

    /// Whether its suite has a newer build of its source, which no longer makes it.
    pub fn is_cruft(&self) -> bool {
        self.listed.as_ref().is_some_and(|it| it.is_cruft)
    }

    /// Its section or its synopsis says that it holds nothing.
    pub fn is_transitional(&self) -> bool {
        let words = format!("{} {}", self.section, self.synopsis).to_lowercase();
        ["oldlibs", "metapackage", "transitional", "dummy"].iter().any(|word| words.contains(word))
    }

    /// As a file, with any epoch still in it.
    pub fn file_name(&self) -> String {
        format!("{}_{}_{}.deb", self.name, self.version, self.architecture)
    }
}

impl Deref for Package {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}

impl DerefMut for Package {
    fn deref_mut(&mut self) -> &mut Control {
        &mut self.control
    }
}

impl From<Control> for Package {
    fn from(control: Control) -> Self {
        Package { control, contents: None }
    }
}

impl Package {
    /// Empty for an index entry.
    pub fn contents(&self) -> &Contents {
        self.contents.as_ref().unwrap_or(Contents::none())
    }

    pub fn is_read(&self) -> bool {
        self.contents.is_some()
    }
}
