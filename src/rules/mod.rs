//! The rules. Each is one file, with its explanation beside one pure check.

pub mod declared;
mod prelude;
mod unresolved;

mod bitcode_debug_info;
mod bitcode_link_dangling;
mod bitcode_newer_than_reader;
mod bitcode_unpinned;
mod bitcode_unreadable;
mod bitcode_wrong_architecture;
mod breaks_reverse_dependency;
mod build_log_hardening_leak;
mod conffile_left_behind;
mod dependency_dropped;
mod dependency_has_fault;
mod dependency_unsatisfiable;
mod dev_file_unresolved;
mod device_function_dropped;
mod device_library_abi_missing;
mod device_library_empty;
mod device_library_incomplete;
mod device_library_unresolved;
mod field_dropped;
mod file_damaged;
mod file_dropped;
mod file_moved_without_replaces;
mod gpu_bitcode_hardening;
mod gpu_bitcode_hardening_recorded;
pub mod gpu_code_newer_than_runtime;
mod gpu_code_stripped;
mod gpu_data_missing;
mod gpu_target_dropped;
mod gpu_target_gap;
mod gpu_target_misdeclared;
mod header_dropped;
mod icd_library_missing;
mod icd_loader_shadowed;
mod icd_misdeclared;
mod icd_missing;
mod icd_unowned;
mod libclc_spirv_missing;
mod library_executable_stack;
mod library_unresolved;
mod link_dangling;
mod llvm_abi_checks_mismatch;
mod llvm_alternative_mismatch;
mod llvm_dependency_missing;
mod llvm_major_mismatch;
mod llvm_major_unexpected;
mod llvm_option_clash;
mod llvm_stack_skew;
mod llvm_symbols_exported;
mod partial_upgrade_breaks;
mod pocl_kernel_library_incomplete;
mod probe_failed;
mod runtime_file_missing;
mod runtime_loaded_twice;
mod source_llvm_pins_disagree;
mod static_llvm_undeclared;
mod symbol_dropped;
mod symbol_unresolved;
pub mod unused_override;
mod version_below_archive;

use crate::change::{Mix, Pair, Upload};
use crate::engine::{Fallout, Observation, PackageRef, RuleContext, RuleOutput};
use crate::facts::{IcdFile, Inventory, Log, SourceTree};
use crate::policy::{DeclaredRule, PackagingFile, Policy};
use crate::resolve::Closure;
use crate::severity::Severity;
use crate::stack::Member;

const BUILT_IN: &[Rule] = &[
    gpu_bitcode_hardening::RULE,
    gpu_bitcode_hardening_recorded::RULE,
    bitcode_unreadable::RULE,
    llvm_major_mismatch::RULE,
    bitcode_newer_than_reader::RULE,
    llvm_alternative_mismatch::RULE,
    llvm_stack_skew::RULE,
    llvm_option_clash::RULE,
    llvm_major_unexpected::RULE,
    llvm_dependency_missing::RULE,
    llvm_abi_checks_mismatch::RULE,
    llvm_symbols_exported::RULE,
    static_llvm_undeclared::RULE,
    bitcode_unpinned::RULE,
    bitcode_debug_info::RULE,
    bitcode_wrong_architecture::RULE,
    bitcode_link_dangling::RULE,
    device_library_empty::RULE,
    device_library_unresolved::RULE,
    device_library_abi_missing::RULE,
    device_library_incomplete::RULE,
    gpu_code_stripped::RULE,
    gpu_data_missing::RULE,
    gpu_code_newer_than_runtime::RULE,
    gpu_target_gap::RULE,
    gpu_target_misdeclared::RULE,
    library_unresolved::RULE,
    symbol_unresolved::RULE,
    link_dangling::RULE,
    dev_file_unresolved::RULE,
    runtime_loaded_twice::RULE,
    library_executable_stack::RULE,
    icd_missing::RULE,
    icd_library_missing::RULE,
    icd_misdeclared::RULE,
    icd_loader_shadowed::RULE,
    icd_unowned::RULE,
    libclc_spirv_missing::RULE,
    runtime_file_missing::RULE,
    pocl_kernel_library_incomplete::RULE,
    dependency_unsatisfiable::RULE,
    breaks_reverse_dependency::RULE,
    dependency_has_fault::RULE,
    file_dropped::RULE,
    header_dropped::RULE,
    file_damaged::RULE,
    conffile_left_behind::RULE,
    symbol_dropped::RULE,
    dependency_dropped::RULE,
    field_dropped::RULE,
    gpu_target_dropped::RULE,
    device_function_dropped::RULE,
    file_moved_without_replaces::RULE,
    partial_upgrade_breaks::RULE,
    version_below_archive::RULE,
    probe_failed::RULE,
    source_llvm_pins_disagree::RULE,
    build_log_hardening_leak::RULE,
    unused_override::RULE,
];

#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub id: &'a str,
    pub severity: Severity,
    /// One line, for lists.
    pub summary: &'a str,
    /// What breaks, for the subject of a bug report. It follows the package's name.
    pub breaks: &'a str,
    /// When exactly it fires.
    pub checks: &'a str,
    pub harm: &'a str,
    /// Whether the fault was seen to fail, or is inferred.
    pub seen: &'a str,
    pub fix: &'a str,
    /// Lines of debian/rules or debian/control that show the fix.
    pub example: &'a str,
    pub fixed_in: PackagingFile,
    /// Shell commands, one to a line, with the placeholders of [`Sample`].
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
    /// It judges only GPU packages in full, and others for what is new since their baseline.
    pub is_for_gpus: bool,
    /// The policy gives all its findings one level.
    pub has_one_severity: bool,
    pub declared: Option<&'a DeclaredRule>,
}

type Supplies = for<'c> fn(&RuleContext<'c>, &Closure<'c>, &Member<'c>) -> bool;

const DEFAULTS: Rule = Rule {
    id: "",
    severity: Severity::Info,
    summary: "",
    breaks: "",
    checks: "",
    harm: "",
    seen: "",
    fix: "",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "",
    references: "",
    bug_severity: "important",
    run: &[],
    supplied_by: None,
    prevents_use: false,
    is_for_gpus: false,
    has_one_severity: false,
    declared: None,
};

/// A function, and the kind of input that the engine gives it.
#[derive(Clone, Copy)]
pub enum Check<'a> {
    /// Each subject.
    Package(for<'c> fn(&RuleContext<'c>, &'c Member<'c>, &mut RuleOutput)),
    /// Each way to install a subject, or a package that depends on one.
    Closure(for<'c> fn(&RuleContext<'c>, &Closure<'c>, &mut RuleOutput)),
    /// Each package of an upload, beside its baseline.
    Change(for<'c> fn(&RuleContext<'c>, &Upload<'c>, &Pair<'c>, &mut RuleOutput)),
    /// The same, with the faults that the other rules newly find in what depends on it.
    Fallout(for<'c> fn(&RuleContext<'c>, &Upload<'c>, &Pair<'c>, &[Fallout<'c>], &mut RuleOutput)),
    /// Each subject with each package of an older suite that may stay installed with it.
    Mix(for<'c> fn(&RuleContext<'c>, &'c Member<'c>, &Mix<'c>, &mut RuleOutput)),
    Architecture(for<'c> fn(&RuleContext<'c>, &'c str, &mut RuleOutput)),
    Source(for<'c> fn(&RuleContext<'c>, &'c SourceTree, &mut RuleOutput)),
    Log(fn(&RuleContext, &Log, &mut RuleOutput)),
    /// Each ICD file of an installed system.
    Icd(fn(&IcdFile, &mut RuleOutput)),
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

    pub fn severity_of(&self, observation: &Observation) -> Severity {
        observation.severity.filter(|_| !self.has_one_severity).unwrap_or(self.severity)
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

    pub fn judges_sources(&self) -> bool {
        self.checks().any(|it| matches!(it, Check::Source(_)))
    }

    pub fn judges_logs(&self) -> bool {
        self.checks().any(|it| matches!(it, Check::Log(_)))
    }

    /// The subjects of the kinds that this rule judges.
    pub fn subjects(&self, context: &RuleContext, inventory: &Inventory) -> Vec<PackageRef> {
        let judges_all = self.judges_packages()
            || (context.older.is_some() && matches!(self.run, [Check::Mix(_)]));
        let is_judged =
            |it: &&Member| judges_all || (self.judges_changes() && context.is_compared(it));
        let packages = context.stack.subjects().iter().filter(is_judged);
        let sources = inventory.sources.iter().filter(|_| self.judges_sources());
        let logs = inventory.logs.iter().filter(|_| self.judges_logs());
        let icds =
            inventory.icds.iter().filter(|_| self.checks().any(|it| matches!(it, Check::Icd(_))));
        let others =
            icds.map(PackageRef::from).chain(sources.map(Into::into)).chain(logs.map(Into::into));
        packages.map(PackageRef::from).chain(others).collect()
    }
}

pub fn built_in_ids() -> Vec<&'static str> {
    BUILT_IN.iter().map(|rule| rule.id).collect()
}

/// Every rule that a policy knows, with its default severity. A declared rule replaces its namesake.
pub fn all(policy: &Policy) -> Vec<Rule<'_>> {
    let built_in =
        BUILT_IN.iter().filter(|rule| policy.rules.iter().all(|declared| declared.id != rule.id));
    built_in.copied().chain(policy.rules.iter().map(declared::rule)).collect()
}
