//! A package as rules see it. Its contents are reached only through methods that record in the
//! ledger each gap that they touch, or that the package is not available.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::ledger::{Ledger, Miss, Question, Unread};
use super::{ICD, Origin, Pin, pins};
use crate::facts::{
    Binary, Contents, Control, Damage, DeviceCode, Fact, Flaw, Handling, Package, is_icd,
};
use crate::formats::Major;
use crate::formats::device::Format;
use crate::formats::references::Named;
use crate::graph::Unmet;
use crate::phrases::counted;
use crate::policy::{Catalogue, Component, Role};

pub struct Member<'a> {
    pub index: usize,
    /// For a dependency that nothing meets, only a name and perhaps a source.
    pub package: Cow<'a, Control>,
    pub is_subject: bool,
    /// A context package that an upload or a newer version in its suite replaces.
    pub is_superseded: bool,
    /// The upload no longer builds it, and it stays in the archive because something needs it.
    pub is_dropped: bool,
    pub component: Option<&'a Component>,
    pub role: Option<Role>,
    /// As context, a package of the base system is not fetched, and is taken to hold only its base
    /// libraries.
    pub is_base: bool,
    pub contents: Result<&'a Contents, Rc<Unread>>,
    pins: OnceCell<(Vec<Pin>, Option<Major>)>,
    catalogue: &'a Catalogue,
    ledger: Rc<Ledger>,
}

impl<'a> Member<'a> {
    pub fn of(
        index: usize,
        package: &'a Package,
        catalogue: &'a Catalogue,
        ledger: &Rc<Ledger>,
    ) -> Self {
        let contents = package.contents.as_ref().ok_or_else(|| {
            let (name, sha256) = (package.name.clone(), package.sha256.clone());
            Rc::new(Unread { description: name.clone(), name, sha256, is_absent: false })
        });
        Member::new(index, Cow::Borrowed(package), contents, catalogue, ledger)
    }

    pub fn unmet(
        index: usize,
        unmet: &Unmet,
        catalogue: &'a Catalogue,
        ledger: &Rc<Ledger>,
    ) -> Self {
        let Unmet { name, description, source, is_absent } = unmet.clone();
        let control = Control {
            name: name.to_owned(),
            source: source.unwrap_or_default().to_owned(),
            ..Control::default()
        };
        let unread = Unread { name: name.to_owned(), description, sha256: None, is_absent };
        Member::new(index, Cow::Owned(control), Err(Rc::new(unread)), catalogue, ledger)
    }

    /// It has its role by its name if the policy knows that, and else by what it holds.
    fn new(
        index: usize,
        package: Cow<'a, Control>,
        contents: Result<&'a Contents, Rc<Unread>>,
        catalogue: &'a Catalogue,
        ledger: &Rc<Ledger>,
    ) -> Self {
        let read = contents.as_ref().ok();
        let icds = read.iter().flat_map(|it| it.texts.keys().chain(it.links.keys()));
        let has_icd = icds.into_iter().any(|path| is_icd(path))
            || package.provides().any(|it| it.name() == ICD);
        let by_content = || {
            let holders = catalogue.components_shipping(&read?.files).into_iter();
            holders.filter(|it| !has_icd || it.kind == Role::Driver).min_by_key(|it| it.kind)
        };
        let component = catalogue.component_of(&package.name).or_else(by_content);
        Member {
            index,
            is_subject: false,
            is_superseded: false,
            is_dropped: false,
            component,
            role: if has_icd { Some(Role::Driver) } else { component.map(|it| it.kind) },
            is_base: catalogue.is_base(&package.name),
            package,
            contents,
            pins: OnceCell::new(),
            catalogue,
            ledger: Rc::clone(ledger),
        }
    }

    pub fn name(&self) -> &str {
        &self.package.name
    }

    pub fn is(&self, role: Role) -> bool {
        self.role == Some(role)
    }

    /// Whether it hands bitcode to an LLVM.
    pub fn reads_bitcode(&self) -> bool {
        self.is(Role::Driver) || self.is(Role::Compiler)
    }

    pub fn is_on(&self, architecture: &str) -> bool {
        self.package.is_on(architecture)
    }

    pub fn has_source_of(&self, other: &Member) -> bool {
        self.package.source == other.package.source
    }

    pub fn is_read(&self) -> bool {
        self.contents.is_ok()
    }

    /// A toolchain package holds what its name says, so it is not fetched to look for a surprise.
    pub fn is_known_by_its_name(&self) -> bool {
        self.is(Role::Toolchain) && !self.is_read()
    }

    /// Whether it stands for a dependency that no known package meets.
    pub fn is_unmet(&self) -> bool {
        matches!(self.package, Cow::Owned(_))
    }

    /// Whether it is unmet although a suite was read.
    pub fn is_absent(&self) -> bool {
        self.contents.as_ref().is_err_and(|unread| unread.is_absent)
    }

    /// Its files and links.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.read(&[Fact::Files]).paths()
    }

    pub fn files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.read(&[Fact::Files]).files.iter().map(String::as_str)
    }

    pub fn links(&self) -> &'a BTreeMap<String, String> {
        &self.read(&[Fact::Files]).links
    }

    pub fn handling(&self) -> &'a Handling {
        &self.read(&[Fact::Handling]).handling
    }

    pub fn flaws(&self) -> &'a BTreeMap<String, Flaw> {
        &self.read(&[Fact::Files]).flaws
    }

    pub fn text(&self, path: &str) -> Option<&'a str> {
        self.read_file(path, &[Fact::Texts]).texts.get(path).map(String::as_str)
    }

    pub fn binaries(&self) -> &'a [Binary] {
        &self.read(&[Fact::HostCode]).binaries
    }

    pub fn binary(&self, path: &str) -> Option<&'a Binary> {
        self.read_file(path, &[Fact::HostCode]).binary(path)
    }

    /// Its ELF files, for their search paths and stack flags.
    pub fn loadable_binaries(&self) -> impl Iterator<Item = &'a Binary> + use<'a> {
        let binaries = &self.read(&[Fact::HostCode, Fact::Loading]).binaries;
        binaries.iter().filter(|binary| binary.elf.loading.is_some())
    }

    /// Whether the symbols of its ELF files and device code were kept.
    pub fn has_symbols(&self) -> bool {
        self.read(&[Fact::Symbols])
            .gaps
            .iter()
            .all(|gap| gap.place.is_some() || !gap.hides(&[Fact::Symbols]))
    }

    /// What a search of the scan found in one of its files. `what` describes that search.
    pub fn found(
        &self,
        binary: &'a Binary,
        probe: &str,
        what: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        if !self.read(&[]).searched.contains(probe) {
            self.record_gap(format!("its saved facts lack a search for {what}"));
        }
        binary.found(probe)
    }

    pub fn code_in(&self, formats: &[Format]) -> Vec<&'a DeviceCode> {
        let fact = |format: &Format| match format {
            Format::AmdCodeObject => Fact::CodeObjects,
            _ if format.is_module() => Fact::Modules,
            _ => Fact::OtherDeviceCode,
        };
        let all = &self.read(&Vec::from_iter(formats.iter().map(fact))).code;
        all.iter().filter(|stored| formats.contains(&stored.format)).collect()
    }

    /// For a GPU or for a CPU.
    pub fn bitcode(&self) -> Vec<&'a DeviceCode> {
        self.code_in(&[Format::LlvmBitcode])
    }

    /// Its code for a GPU or SPIR, in every format.
    pub fn device_code(&self) -> Vec<&'a DeviceCode> {
        let groups = crate::facts::distinct(&self.read(Fact::DEVICE_CODE).code);
        groups
            .into_iter()
            .filter(|(code, _)| self.catalogue.is_for_device(code))
            .flat_map(|(_, all)| all)
            .collect()
    }

    pub fn damaged_modules(&self) -> &'a [Damage] {
        &self.read(&[Fact::Modules]).unreadable
    }

    /// Whether a file could not be read in full.
    pub fn has_gap_in(&self, path: &str) -> bool {
        self.read(&[]).gaps.iter().any(|gap| gap.place.as_ref().is_some_and(|it| it.path == path))
    }

    /// What its CMake files, pkg-config files and scripts require.
    pub fn named_in_texts(&self) -> &'a [Named] {
        &self.read(&[Fact::References]).references
    }

    /// Best origin first.
    pub fn pins(&self) -> &[Pin] {
        self.read(&[Fact::HostCode]);
        &self.known_pins().0
    }

    /// The major that it links, or else declares. The producer of bitcode is no pin.
    pub fn major(&self) -> Option<Major> {
        self.require_major();
        self.known_major()
    }

    /// The major of the clang that suits it, also where it declares none.
    pub fn major_of_its_tools(&self) -> Option<Major> {
        let of_bitcode = || self.bitcode().iter().filter_map(|it| it.written_by()).max();
        self.major()
            .or_else(of_bitcode)
            .or_else(|| Major::in_version(self.package.upstream_version()))
    }

    /// The verdict depends on its major. An index is trusted where it gives one, and so is the name
    /// of a toolchain package.
    pub fn require_major(&self) {
        if self.known_major().is_none() || (self.is_read() && !self.is(Role::Toolchain)) {
            self.read(&[Fact::HostCode]);
        }
    }

    /// As [`Self::major`], from what has been read so far. It records nothing, so no finding may rest on it.
    pub fn known_major(&self) -> Option<Major> {
        self.known_pins().1
    }

    pub fn known_pins(&self) -> &(Vec<Pin>, Option<Major>) {
        self.pins.get_or_init(|| {
            let pins = pins::of(&self.package, self.known_contents(), self.catalogue);
            let major = major(&pins, self.role);
            (pins, major)
        })
    }

    pub fn known_contents(&self) -> &'a Contents {
        self.contents.as_ref().map_or(Contents::none(), |contents| contents)
    }

    pub fn read(&self, facts: &[Fact]) -> &'a Contents {
        self.read_where(facts, |_| true)
    }

    fn read_file(&self, path: &str, facts: &[Fact]) -> &'a Contents {
        self.read_where(facts, |own| own == path)
    }

    pub fn read_where(&self, facts: &[Fact], is_wanted: impl Fn(&str) -> bool) -> &'a Contents {
        self.require();
        let contents = self.known_contents();
        let gaps = contents.gaps.iter().filter(|gap| {
            gap.hides(facts) && gap.place.as_ref().is_none_or(|it| is_wanted(&it.path))
        });
        let gaps = Vec::from_iter(gaps);
        if let [first, others @ ..] = &gaps[..] {
            let cause = match others.len() {
                0 => first.to_string(),
                more => format!("{first} (and {})", counted(more, "more gap")),
            };
            let paths: Option<_> =
                gaps.iter().map(|it| Some(it.place.as_ref()?.path.clone())).collect();
            self.ledger.record(Miss::Gap {
                package: self.name().to_owned(),
                cause,
                paths: paths.unwrap_or_default(),
            });
        }
        contents
    }

    /// The verdict depends on its contents. If those are not at hand, they are fetched, or else the
    /// rule is unchecked.
    pub fn require(&self) {
        self.record_unread(true, None);
    }

    /// The verdict depends on these being complete.
    pub fn require_facts(&self, facts: &[Fact]) {
        self.read(facts);
    }

    /// The verdict depends on the tables of one ELF file.
    pub fn require_file(&self, path: &str) {
        self.read_file(path, &[Fact::HostCode]);
    }

    /// A package that the suite lacks holds up a verdict only if it is likely to matter.
    pub fn record_unread(&self, is_likely: bool, question: Option<&Rc<Question>>) {
        if let Err(unread) = &self.contents
            && (self.is_subject || !self.is_base)
            && (is_likely || !unread.is_absent)
        {
            self.ledger.record(Miss::Package {
                unread: Rc::clone(unread),
                is_likely,
                question: question.cloned(),
            });
        }
    }

    pub fn record_gap(&self, cause: String) {
        self.ledger.record(Miss::Gap { package: self.name().to_owned(), cause, paths: Vec::new() });
    }
}

fn major(pins: &[Pin], role: Option<Role>) -> Option<Major> {
    // A toolchain package is what its name says, and may use another major on purpose.
    let named =
        pins.iter().filter(|pin| role == Some(Role::Toolchain) && pin.origin == Origin::Name);
    named.chain(pins).find_map(Pin::only_major).or_else(|| {
        // Only alternatives are left. They decide if one major meets them all, or if none does.
        let common =
            pins.iter().map(|pin| pin.majors.clone()).reduce(|common, next| &common & &next)?;
        common.last().or(pins[0].majors.last()).copied().filter(|_| common.len() <= 1)
    })
}
