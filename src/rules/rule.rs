//! What a rule is: its explanation, and checks that yield faults.

use super::{BUILT_IN, Fallout, Output, World};
use crate::change::{Mix, Pair, Upload};
use crate::facts::{IcdFile, Log, SourceTree};
use crate::fault::{Found, PackageRef};
use crate::policy::{DeclaredRule, PackagingFile};
use crate::resolve::Closure;
use crate::severity::Severity;
use crate::stack::Member;

#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub id: &'a str,
    pub severity: Severity,
    /// One line, for lists.
    pub summary: &'a str,
    /// What breaks, for the subject of a bug report. It follows the package's name.
    pub breaks: &'a str,
    /// In words, if its findings have several.
    pub levels: &'a str,
    /// When it fires, and at which level.
    pub checks: &'a str,
    /// One to a line.
    pub exceptions: &'a str,
    pub harm: &'a str,
    /// Whether the fault was seen to fail, or is inferred.
    pub seen: &'a str,
    pub fix: &'a str,
    /// A maintainer may have meant it, so a finding offers the override that accepts it.
    pub may_be_intended: bool,
    /// Lines of debian/rules or debian/control that show the fix.
    pub example: &'a str,
    pub fixed_in: PackagingFile,
    /// Shell commands, one to a line, with the placeholders of [`Sample`](crate::fault::Sample).
    pub confirm: &'a str,
    /// One to a line.
    pub references: &'a str,
    /// The severity of a bug about an error of this rule. One about a warning is `normal`.
    pub bug_severity: &'a str,
    pub run: &'a [Check<'a>],
    /// Whether a member of a closure could have a part in a fault of its root. Only then is a
    /// context package judged for the sake of that member, where nothing is compared.
    pub supplied_by: Option<Supplies>,
    /// An error means that the package cannot be installed or loaded.
    pub prevents_use: bool,
    /// It also judges a file that is in no package.
    pub judges_loose_files: bool,
    /// It judges only GPU packages in full, and others for what is new since their baseline.
    pub is_only_new_outside_gpus: bool,
    /// The policy gives all its findings one level.
    pub has_one_severity: bool,
    pub declared: Option<&'a DeclaredRule>,
}

type Supplies = for<'c> fn(&World<'c>, &Closure<'c>, &Member<'c>) -> bool;

pub(super) const DEFAULTS: Rule = Rule {
    id: "",
    severity: Severity::Info,
    summary: "",
    breaks: "",
    levels: "",
    checks: "",
    exceptions: "",
    harm: "",
    seen: "",
    fix: "",
    may_be_intended: false,
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "",
    references: "",
    bug_severity: "important",
    run: &[],
    supplied_by: None,
    prevents_use: false,
    judges_loose_files: false,
    is_only_new_outside_gpus: false,
    has_one_severity: false,
    declared: None,
};

/// A function, and the kind of input that the engine gives it.
#[derive(Clone, Copy)]
pub enum Check<'a> {
    /// Each subject.
    Package(for<'c> fn(&World<'c>, &'c Member<'c>, &mut Output<'c>)),
    /// Each way to install a subject, or a package that depends on one.
    Closure(for<'c> fn(&World<'c>, &Closure<'c>, &mut Output<'c>)),
    /// Each package of an upload, beside its baseline.
    Change(for<'c> fn(&World<'c>, &'c Upload<'c>, &'c Pair<'c>, &mut Output<'c>)),
    /// The same, with the faults that the other rules newly find in what depends on it.
    Fallout(for<'c> fn(&World<'c>, &'c Upload<'c>, &'c Pair<'c>, &[Fallout<'c>], &mut Output<'c>)),
    /// Each subject with each package of an older suite that may stay installed with it.
    Mix(for<'c> fn(&World<'c>, &'c Member<'c>, &Mix<'c>, &mut Output<'c>)),
    Architecture(for<'c> fn(&World<'c>, &'c str, &mut Output<'c>)),
    Source(for<'c> fn(&World<'c>, &'c SourceTree, &mut Output<'c>)),
    Log(for<'c> fn(&World<'c>, &'c Log, &mut Output<'c>)),
    /// Each ICD file of an installed system.
    Icd(for<'c> fn(&'c IcdFile, &mut Output<'c>)),
    Declared(&'a DeclaredRule),
    /// The engine decides it, from the policy's probes.
    Probes,
    /// The audit decides it, since no rule may see the overrides.
    Overrides,
}

impl<'a> Rule<'a> {
    pub fn checks(&self) -> impl Iterator<Item = Check<'a>> {
        self.run.iter().copied().chain(self.declared.map(Check::Declared))
    }

    /// Before a policy raises or lowers it.
    pub fn default_severity(&self) -> Severity {
        let built_in = BUILT_IN.iter().find(|rule| rule.id == self.id && self.declared.is_none());
        built_in.map_or(self.severity, |rule| rule.severity)
    }

    pub fn severity_of(&self, found: &Found) -> Severity {
        let own = found.fault.level.given(found.is_new);
        own.filter(|_| !self.has_one_severity).unwrap_or(self.severity)
    }

    pub fn applies_to(&self, member: &Member) -> bool {
        self.judges_loose_files || !member.package.is_loose_file()
    }

    pub fn judges_packages(&self) -> bool {
        self.checks().any(|it| {
            matches!(
                it,
                Check::Package(_) | Check::Closure(_) | Check::Architecture(_) | Check::Declared(_)
            )
        })
    }

    pub fn judges_changes(&self) -> bool {
        self.checks().any(|it| matches!(it, Check::Change(_) | Check::Fallout(_)))
    }

    pub fn judges_fallout(&self) -> bool {
        self.checks().any(|it| matches!(it, Check::Fallout(_)))
    }

    pub fn judges_sources(&self) -> bool {
        self.checks().any(|it| matches!(it, Check::Source(_)))
    }

    pub fn judges_logs(&self) -> bool {
        self.checks().any(|it| matches!(it, Check::Log(_)))
    }

    /// The subjects of the kinds that this rule judges.
    pub fn subjects(&self, world: &World) -> Vec<PackageRef> {
        let inventory = world.stack.inventory;
        let judges_all = self.judges_packages()
            || (world.older.is_some() && matches!(self.run, [Check::Mix(_)]));
        let is_judged = |it: &&Member| judges_all || (self.judges_changes() && world.has_pair(it));
        let packages = world.stack.subjects().iter().filter(is_judged);
        let sources = inventory.sources.iter().filter(|_| self.judges_sources());
        let logs = inventory.logs.iter().filter(|_| self.judges_logs());
        let icds =
            inventory.icds.iter().filter(|_| self.checks().any(|it| matches!(it, Check::Icd(_))));
        let others =
            icds.map(PackageRef::from).chain(sources.map(Into::into)).chain(logs.map(Into::into));
        packages.map(PackageRef::from).chain(others).collect()
    }
}
