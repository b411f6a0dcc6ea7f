//! Each shell completes a line with the script that it is given.

use crate::support::{Outcome, Sandbox};

/// The start of a line, and what its last word becomes.
const LINES: [(&str, &str); 6] = [
    ("ocl-audit explain file-dr", "file-dropped"),
    ("ocl-audit check --suite trix", "trixie"),
    ("ocl-audit check --probe pkg-", "pkg-config"),
    ("ocl-audit insp", "inspect"),
    ("ocl-audit check --only", "--only-new"),
    ("ocl-audit check --format lint", "lintian"),
];

/// `driver` has the line in `$LINE`, and prints the completions.
fn completes(shell: &str, driver: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("_ocl-audit", sandbox.run(&format!("completions {shell}")).stdout);
    for (line, word) in LINES {
        Outcome::of(sandbox.program("timeout").args(["60", shell, "-c", driver]).env("LINE", line))
            .says(word);
    }
}

#[test]
fn bash_completes() {
    completes(
        "bash",
        r#". ./_ocl-audit; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        function=$(complete -p ocl-audit | sed 's/.*-F //; s/ .*//')
        $function ocl-audit "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#,
    );
}

#[test]
#[ignore = "needs fish"]
fn fish_completes() {
    completes("fish", "source _ocl-audit; complete -C $LINE");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes() {
    completes(
        "zsh",
        r#"echo 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; PS1=ready; TMOUT=30
            ocl-audit() { echo "$*" >line; exit }' >.zshrc
        zmodload zsh/zpty; export ZDOTDIR=$PWD TERM=xterm; zpty z zsh -di
        zpty -r z seen '*ready*'; zpty -w -n z "$LINE"$'\t\r'; zpty -r z >/dev/null; cat line"#,
    );
}
