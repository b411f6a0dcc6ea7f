//! The rules. Each is one file, with its explanation beside one pure check.

mod context;
mod declared;
mod observation;
mod output;
mod reads;

mod bitcode_debug_info;
mod bitcode_link_dangling;
mod bitcode_newer_than_reader;
mod bitcode_unpinned;
mod bitcode_unreadable;
mod bitcode_wrong_architecture;
mod build_log_hardening_leak;
mod dependency_unsatisfiable;
mod device_library_abi_missing;
mod device_library_empty;
mod device_library_unresolved;
mod gpu_bitcode_hardening;
mod gpu_bitcode_hardening_recorded;
mod gpu_code_newer_than_runtime;
mod gpu_target_gap;
mod gpu_target_misdeclared;
mod icd_library_missing;
mod icd_unowned;
mod libclc_spirv_missing;
mod library_executable_stack;
mod library_unresolved;
mod llvm_abi_checks_mismatch;
mod llvm_alternative_mismatch;
mod llvm_dependency_missing;
mod llvm_major_mismatch;
mod llvm_major_unexpected;
mod llvm_option_clash;
mod llvm_stack_skew;
mod llvm_symbols_exported;
mod pocl_kernel_library_incomplete;
mod runtime_file_missing;
mod source_llvm_pins_disagree;
mod static_llvm_undeclared;
pub mod unused_override;

pub use self::context::RuleContext;
pub use self::observation::{Basis, Location, Observation, PackageRef, Sample};
use self::output::root_and;
pub use self::output::{RuleOutput, Undecided, reported_on};
use self::reads::{Reads, Scope};
use crate::facts::Fact;
use crate::policy::{Catalogue, DeclaredRule, PackagingFile, Policy};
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
    gpu_code_newer_than_runtime::RULE,
    gpu_target_gap::RULE,
    gpu_target_misdeclared::RULE,
    library_unresolved::RULE,
    library_executable_stack::RULE,
    icd_library_missing::RULE,
    icd_unowned::RULE,
    libclc_spirv_missing::RULE,
    runtime_file_missing::RULE,
    pocl_kernel_library_incomplete::RULE,
    dependency_unsatisfiable::RULE,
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
    pub reads: Reads<'a>,
    pub check: Check<'a>,
}

/// How a rule is run, which also says what it judges.
#[derive(Clone, Copy)]
pub enum Check<'a> {
    Packages(fn(&RuleContext, &mut RuleOutput)),
    Sources(fn(&RuleContext, &mut RuleOutput)),
    PackagesAndSources(fn(&RuleContext, &mut RuleOutput)),
    System(fn(&RuleContext, &mut RuleOutput)),
    Logs(fn(&RuleContext, &mut RuleOutput)),
    Declared(&'a DeclaredRule),
    /// The audit decides it, since no rule may see the overrides.
    Overrides,
}

impl<'a> Rule<'a> {
    pub fn run(&self, context: &RuleContext<'a>) -> RuleOutput {
        let mut output = RuleOutput::default();
        match self.check {
            Check::Packages(check)
            | Check::Sources(check)
            | Check::PackagesAndSources(check)
            | Check::System(check)
            | Check::Logs(check) => check(context, &mut output),
            Check::Declared(rule) => declared::check(rule, context, &mut output),
            Check::Overrides => {}
        }
        output
    }

    pub fn former_messages(&self) -> &'a [String] {
        match self.check {
            Check::Declared(rule) => &rule.former_messages,
            _ => &[],
        }
    }

    pub fn judges_packages(&self) -> bool {
        matches!(self.check, Check::Packages(_) | Check::PackagesAndSources(_) | Check::Declared(_))
    }

    pub fn judges_sources(&self) -> bool {
        matches!(self.check, Check::Sources(_) | Check::PackagesAndSources(_))
    }

    /// Whether what the package's files hold could make the rule fire.
    pub fn may_judge(&self, member: &Member) -> bool {
        match self.check {
            Check::Declared(rule) => declared::may_select(rule, member),
            _ => self.reads.of.covers(member.role),
        }
    }

    /// The same for a package of which only the name is known.
    pub fn may_judge_name(&self, name: &str, catalogue: &Catalogue) -> bool {
        !matches!(self.check, Check::Declared(_)) && self.reads.of.covers(catalogue.role_of(name))
    }

    /// The subjects of the kinds that this rule judges.
    pub fn subjects(&self, context: &RuleContext) -> Vec<PackageRef> {
        let inventory = context.stack.inventory;
        let packages = context.subjects().iter().filter(|_| self.judges_packages());
        let sources = inventory.sources.iter().filter(|_| self.judges_sources());
        let logs = inventory.logs.iter().filter(|_| matches!(self.check, Check::Logs(_)));
        let icds = inventory.icds.iter().filter(|_| matches!(self.check, Check::System(_)));
        packages
            .map(PackageRef::from)
            .chain(icds.map(Into::into))
            .chain(sources.map(Into::into))
            .chain(logs.map(Into::into))
            .collect()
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
