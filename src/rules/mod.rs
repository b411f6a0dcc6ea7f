//! The rules. Each is one file, with its explanation beside one pure check.

pub mod declared;
mod other_world;
mod output;
mod prelude;
mod rule;
mod unresolved;
mod world;

mod architecture_dropped;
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
mod gpu_code_newer_than_runtime;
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
mod library_shadowed;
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
mod unused_override;
mod version_below_archive;

pub use self::breaks_reverse_dependency::Fallout;
pub use self::output::Output;
pub use self::rule::{Check, Rule};
pub use self::world::World;
use crate::policy::Policy;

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
    library_shadowed::RULE,
    icd_unowned::RULE,
    libclc_spirv_missing::RULE,
    runtime_file_missing::RULE,
    pocl_kernel_library_incomplete::RULE,
    dependency_unsatisfiable::RULE,
    breaks_reverse_dependency::RULE,
    dependency_has_fault::RULE,
    file_dropped::RULE,
    architecture_dropped::RULE,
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

pub fn built_in_ids() -> Vec<&'static str> {
    BUILT_IN.iter().map(|rule| rule.id).collect()
}

/// Every rule that a policy knows, with its default severity. A declared rule replaces its namesake.
pub fn all(policy: &Policy) -> Vec<Rule<'_>> {
    let built_in =
        BUILT_IN.iter().filter(|rule| policy.rules.iter().all(|declared| declared.id != rule.id));
    built_in.copied().chain(policy.rules.iter().map(declared::rule)).collect()
}
