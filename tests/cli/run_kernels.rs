//! The probes of builtins and of the archive's kernels, with a compiler that is a script.

use serde_json::json;

use crate::support::runnable::{FAILED, archive, command, tool};
use crate::support::{Deb, Outcome, Sandbox};

const POLICY: &str = r#"
[[probe]]
id = 'kernels'
failure = 'fails to build the kernels of applications'
select = { package = 'tool' }
each = 'kernel'
script = '/usr/share/tool/try "$@"'
[[probe]]
id = 'builtins'
failure = 'lacks builtins'
select = { package = 'tool' }
each = 'builtin'
script = '/usr/share/tool/try "$@"'
"#;
/// It builds every kernel that is whole.
const SOUND: &str = r#"! grep fragment "$1""#;

/// With three applications, and `old` as the archive's compiler.
fn with_applications(old: &str) -> Sandbox {
    let application = |name: &str, kernels: &[(&str, &str)]| {
        kernels.iter().fold(Deb::new(name, "all"), |deb, (file, body)| {
            deb.file(format!("usr/share/{name}/{file}.cl"), format!("kernel void k() {{ {body} }}"))
        })
    };
    let sandbox = archive(&[
        tool("1-1", old),
        application("darktable", &[("blur", "sin(x) + cos(x)"), ("crop", "sin(x) + rare")]),
        application("qgis-common", &[("slope", "sin(x)")]),
        application("starpu-examples", &[("part", "fragment")]),
    ]);
    let entry = |(name, package)| {
        format!("[[kernels]]\napplication = '{name}'\npackage = '{package}'\nfiles = '.*'\n")
    };
    let all = [("darktable", "darktable"), ("QGIS", "qgis-common"), ("starpu", "starpu-examples")];
    sandbox.write("site.toml", String::from_iter(all.map(entry)) + POLICY);
    sandbox
}

fn upload(sandbox: &Sandbox, script: &str, options: &str) -> Outcome {
    Outcome::of(command(sandbox, &[tool("1-2", script)]).args(options.split_whitespace()))
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_kernel_counts_only_if_the_baseline_builds_it_and_its_application_is_named() {
    let sandbox = with_applications(SOUND);
    let same = upload(&sandbox, SOUND, "--probe kernels");
    assert_eq!(
        same.passes_every_probe().each("probes", "not_counted"),
        [
            json!([{"name": "usr/share/starpu-examples/part.cl", "output": ["kernel void k() { fragment }"]}])
        ]
    );
    upload(&sandbox, r#"! grep -E 'fragment|sin' "$1""#, "--probe kernels")
        .fires(FAILED, "error")
        .says("QGIS and darktable no longer build their kernels with tool");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn with_no_baseline_only_a_crash_counts() {
    let (sandbox, options) = (with_applications(SOUND), "--probe kernels --no-baseline");
    upload(&sandbox, r#"! grep cos "$1""#, options).passes_every_probe();
    upload(&sandbox, r#"! grep cos "$1" || kill -SEGV $$"#, options)
        .fires(FAILED, "error")
        .says("tool crashes on kernels of darktable");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_kernel_that_calls_nothing_new_is_built_only_if_the_probe_is_named() {
    let (sandbox, script) = (with_applications(SOUND), r#"! grep -s rare "$1""#);
    upload(&sandbox, script, "").passes_every_probe();
    upload(&sandbox, script, "--probe kernels").fires(FAILED, "error").says("crop.cl");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_builtin_that_newly_fails_is_told_from_its_neighbour_that_always_has() {
    let lacking = |names| format!("for it; do case $it in {names}) exit 1; esac; done");
    let (sandbox, options) = (with_applications(&lacking("sin")), "--probe builtins --only-new");
    assert_eq!(upload(&sandbox, &lacking("sin"), options).exits(0).novelty(FAILED), [Some(false)]);
    upload(&sandbox, &lacking("sin | sinh"), options).exits(2).says("sinh");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn later_runs_get_a_copy_of_what_the_first_has_cached() {
    let sandbox = with_applications(SOUND);
    let script = r#"echo run >>"$XDG_CACHE_HOME/runs"; grep -c run "$XDG_CACHE_HOME/runs"; exit 1"#;
    let outcome = upload(&sandbox, script, "--probe kernels --no-baseline --jobs 1");
    let runs = outcome.each("probes", "not_counted").remove(0);
    let counts = Vec::from_iter(runs.as_array().unwrap().iter().map(|it| &it["output"][0]));
    assert_eq!(counts, ["1", "2", "2", "2"]);
}
