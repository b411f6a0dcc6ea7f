//! The `ocl-audit` command.

fn main() -> std::process::ExitCode {
    ocl_audit::cli::run()
}
