//! The rules. Each is one file, with its explanation beside one pure check.

mod case;
mod declared;
mod verdict;

mod bitcode_debug_info;
mod bitcode_link_dangling;
mod bitcode_newer_than_reader;
mod bitcode_unpinned;
mod bitcode_unreadable;
mod bitcode_wrong_architecture;
mod build_log_hardening_leak;
mod device_library_empty;
mod gpu_bitcode_hardening;
mod gpu_bitcode_hardening_recorded;
mod icd_library_missing;
mod libclc_spirv_missing;
mod llvm_abi_checks_mismatch;
mod llvm_dependency_missing;
mod llvm_major_mismatch;
mod llvm_major_unexpected;
mod llvm_stack_skew;
mod llvm_symbols_exported;
mod pocl_kernel_library_incomplete;
mod runtime_file_missing;
mod source_llvm_pins_disagree;
mod static_llvm_undeclared;
pub mod unused_override;

pub use self::case::Case;
pub use self::verdict::{Basis, Doubt, Location, Observation, Party, Sample, Verdicts};
use crate::policy::{DeclaredRule, Policy};
use crate::severity::Severity;

const BUILT_IN: &[Rule] = &[
    gpu_bitcode_hardening::RULE,
    gpu_bitcode_hardening_recorded::RULE,
    bitcode_unreadable::RULE,
    llvm_major_mismatch::RULE,
    bitcode_newer_than_reader::RULE,
    llvm_stack_skew::RULE,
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
    icd_library_missing::RULE,
    libclc_spirv_missing::RULE,
    runtime_file_missing::RULE,
    pocl_kernel_library_incomplete::RULE,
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
    /// When exactly it fires.
    pub checks: &'a str,
    pub harm: &'a str,
    pub fix: &'a str,
    /// Lines of debian/rules or debian/control that show the fix.
    pub example: &'a str,
    /// Shell commands, one to a line, with the placeholders of [`Sample`].
    pub confirm: &'a str,
    /// One to a line.
    pub references: &'a str,
    pub check: Check<'a>,
}

/// How a rule is run, which also says what it judges.
#[derive(Clone, Copy)]
pub enum Check<'a> {
    Packages(fn(&Case, &mut Verdicts)),
    Sources(fn(&Case, &mut Verdicts)),
    Logs(fn(&Case, &mut Verdicts)),
    Declared(&'a DeclaredRule),
    /// The audit decides it, since no rule may see the overrides.
    Overrides,
}

impl Rule<'_> {
    pub fn run(&self, case: &Case) -> Verdicts {
        let mut verdicts = Verdicts::default();
        match self.check {
            Check::Packages(check) | Check::Sources(check) | Check::Logs(check) => {
                check(case, &mut verdicts)
            }
            Check::Declared(rule) => declared::check(rule, case, &mut verdicts),
            Check::Overrides => {}
        }
        verdicts
    }

    /// The subjects of the kind that this rule judges.
    pub fn parties(&self, case: &Case) -> Vec<Party> {
        let inventory = case.stack.inventory;
        match self.check {
            Check::Packages(_) | Check::Declared(_) => {
                case.subjects().iter().map(Party::from).collect()
            }
            Check::Sources(_) => inventory.sources.iter().map(Party::from).collect(),
            Check::Logs(_) => inventory.logs.iter().map(Party::from).collect(),
            Check::Overrides => Vec::new(),
        }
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
