//! The planner on index text, from LLVM 21 to 22.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::plan::StepKind;
use super::*;
use crate::policy::Policy;
use crate::report::{self, Format, Run, Style};

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| crate::commands::audit::load_policy(None).unwrap());

/// Indexes for amd64 and riscv64.
#[derive(Default)]
struct Archive {
    sources: String,
    binaries: BTreeMap<&'static str, String>,
}

/// `fields` are separated by `; `. Of two with one name the first counts, so they replace defaults.
fn stanza(name: &str, fields: &str, defaults: &str) -> String {
    let fields = [fields, defaults].into_iter().flat_map(|it| it.split("; "));
    let lines = fields.filter(|it| !it.is_empty()).map(|it| format!("{it}\n"));
    format!("Package: {name}\n{}\n", lines.collect::<String>())
}

impl Archive {
    /// Both toolchains, and defaults that stand for `default`.
    fn with_llvm(default: u32) -> Self {
        let mut archive = Archive::default();
        for major in [21, 22] {
            for name in ["libllvmN", "llvm-N-dev", "clang-N", "clang-format-N"] {
                let source = format!("Source: llvm-toolchain-{major}");
                archive = archive.binary(&name.replace('N', &major.to_string()), &source);
            }
        }
        archive.defaults(default)
    }

    fn defaults(mut self, major: u32) -> Self {
        for (name, brings) in
            [("llvm-dev", "llvm-N-dev"), ("clang", "clang-N"), ("clang-format", "clang-format-N")]
        {
            let brings = brings.replace('N', &major.to_string());
            let fields = format!(
                "Source: llvm-defaults (0.{major}); Version: 1:{major}.1-1; Depends: {brings}"
            );
            self = self.binary(name, &fields);
        }
        self
    }

    fn source(mut self, name: &str, fields: &str) -> Self {
        self.sources += &stanza(name, fields, "Version: 1-1; Architecture: any");
        self
    }

    fn binary_on(mut self, architecture: &'static str, name: &str, fields: &str) -> Self {
        let defaults = format!("Version: 1-1; Architecture: {architecture}");
        *self.binaries.entry(architecture).or_default() += &stanza(name, fields, &defaults);
        self
    }

    fn binary(self, name: &str, fields: &str) -> Self {
        self.binary_on("amd64", name, fields).binary_on("riscv64", name, fields)
    }

    /// A source with one package of its own name.
    fn simple(self, name: &str, build_depends: &str, depends: &str) -> Self {
        self.source(name, &format!("Build-Depends: {build_depends}"))
            .binary(name, &format!("Depends: {depends}"))
    }

    fn texts(&self, suite: &str) -> [Vec<(String, String)>; 2] {
        let binaries = self.binaries.iter().map(|(name, text)| (name.to_string(), text.clone()));
        [vec![(suite.to_owned(), self.sources.clone())], binaries.collect()]
    }

    fn plan(&self) -> Transition {
        self.plan_beside(None)
    }

    fn plan_beside(&self, experimental: Option<&Archive>) -> Transition {
        let [sources, binaries] = self.texts("sid");
        let other = experimental.map(|it| it.texts("experimental"));
        let request = Request {
            suite: "sid",
            from: "21".parse().unwrap(),
            to: "22".parse().ok(),
            sources: &sources,
            binaries: &binaries,
            experimental: other.as_ref().map(|[sources, binaries]| Ok(Texts { sources, binaries })),
            read: None,
        };
        Transition::new(&request, &POLICY.catalogue)
    }
}

fn rows(plan: &Transition) -> Vec<String> {
    let row = |it: &PlannedSource| {
        format!("{} {} {} {}", it.name, it.level, it.action.name(), it.state.name())
    };
    plan.sources.iter().map(row).collect()
}

fn source<'a>(plan: &'a Transition, name: &str) -> &'a PlannedSource {
    plan.sources.iter().find(|it| it.name == name).unwrap()
}

fn commands(plan: &Transition) -> Vec<&str> {
    plan.rebuilds.iter().flat_map(|group| &group.lines).map(String::as_str).collect()
}

fn rocm(hip_version: &str) -> Archive {
    Archive::with_llvm(22)
        .source("rocm-llvm", "Build-Depends: llvm-21-dev")
        .binary("libamd-comgr3", "Source: rocm-llvm; Depends: libllvm21")
        .binary("hipcc", "Source: rocm-llvm; Depends: clang-21")
        .source("rocm-hipamd", &format!("Version: {hip_version}; Build-Depends: clang-21, hipcc"))
}

#[test]
fn a_source_that_only_builds_with_the_defaults_is_optional() {
    let plan = Archive::with_llvm(21)
        .simple("libsystemd-dev", "clang", "libc6")
        .source("meson", "Architecture: all; Build-Depends: llvm-dev <!nocheck>, clang-format")
        .simple("mesa", "llvm-dev, libsystemd-dev", "libllvm21")
        .plan();
    assert_eq!(
        rows(&plan),
        ["mesa 1 rebuild blocked", "libsystemd-dev 1 none blocked", "meson 1 none blocked"]
    );
    assert_eq!(Vec::from_iter(plan.sources.iter().map(|it| it.required)), [true, false, false]);
    assert_eq!(
        plan.nmu,
        [r#"nmu mesa_1-1 . amd64 riscv64 . unstable . -m "Rebuild with LLVM 22""#]
    );
    assert_eq!(plan.steps[0].frees, ["mesa"]);
}

#[test]
fn a_compiler_that_uses_llvm_on_one_architecture_matters_only_there() {
    let plan = Archive::with_llvm(22)
        .source("ghc", "Build-Depends: clang-21 [riscv64]")
        .binary_on("amd64", "ghc", "")
        .binary_on("riscv64", "ghc", "Depends: clang-21")
        .simple("pandoc", "ghc", "libc6")
        .simple("jit", "ghc, llvm-dev", "libllvm21")
        .plan();
    assert_eq!(
        rows(&plan),
        ["ghc 1 upload ready", "jit 2 rebuild waiting", "pandoc 2 none waiting"]
    );
    assert_eq!(source(&plan, "ghc").architectures, ["riscv64"]);
    assert_eq!(commands(&plan)[1..], [r#"dw jit_1-1 . riscv64 . unstable . -m "ghc (>> 1-1)""#]);
}

#[test]
fn nothing_moves_through_a_package_that_the_plan_does_not_move() {
    let plan = Archive::with_llvm(22)
        .simple("lfortran", "llvm-22-dev", "clang-22 | clang-21")
        .simple("fortran-user", "lfortran", "libc6")
        .source("renamed", "Version: 2-1; Binary: new-cc")
        .binary("old-cc", "Source: renamed; Depends: clang-21")
        .simple("cruft-user", "old-cc", "libc6")
        .plan();
    assert_eq!(rows(&plan), ["lfortran 1 none ready", "renamed 1 none ready"]);
    assert!(plan.sources.iter().all(|it| it.ben_bad) && plan.nmu.is_empty());
}

#[test]
fn the_plan_holds_what_ben_calls_bad_and_says_why_it_adds_others() {
    let plan = Archive::with_llvm(22)
        .simple("linked", "llvm-dev", "libllvm21 (>= 1:21)")
        .simple("pinned", "clang-21", "libc6")
        .simple("second-choice", "clang-22 | clang-21", "libc6")
        .source("static", "Build-Depends: llvm-dev")
        .binary("static", "Built-Using: llvm-toolchain-21 (= 1)")
        .source("llvm-toolchain-21", "Build-Depends: clang-21")
        .plan();
    let causes = plan.sources.iter().map(|it| (it.ben_bad, *it.required_by.first().unwrap()));
    assert_eq!(
        Vec::from_iter(causes),
        [(true, Cause::Depends), (false, Cause::BuildDepends), (false, Cause::BuiltUsing)]
    );
    expect_test::expect![[r#"
        title = "LLVM 21 to 22";
        is_affected = (.depends ~ /(^| )(libllvm21)([ ,:]|$)/ | .depends ~ /(^| )(libllvm22)([ ,:]|$)/) & !(.source ~ /^(llvm-toolchain-21)$/);
        is_good = .depends ~ /(^| )(libllvm22)([ ,:]|$)/;
        is_bad = .depends ~ /(^| )(libllvm21)([ ,:]|$)/;
    "#]]
    .assert_eq(&plan.ben);
}

#[test]
fn a_source_is_blocked_through_every_level_and_the_defaults_come_first() {
    let plan = Archive::with_llvm(21)
        .binary("libclc-21", "Source: llvm-toolchain-21")
        .binary_on("amd64", "libclc-22", "Source: llvm-toolchain-22")
        .simple("liba-dev", "libclc-21", "libc6")
        .simple("libb-dev", "llvm-21-dev, liba-dev", "libllvm21")
        .simple("libc-dev", "llvm-21-dev, libb-dev", "libllvm21")
        .simple("both", "llvm-dev, libc-dev", "libllvm21")
        .simple("plain", "llvm-dev", "libllvm21")
        .plan();
    let steps = plan
        .steps
        .iter()
        .map(|it| (it.title.as_str(), it.frees.len(), it.blocks.len(), it.frees_most));
    assert_eq!(
        Vec::from_iter(steps),
        [
            ("Switch llvm-defaults from LLVM 21 to 22", 1, 2, false),
            ("Make libclc-22 available on riscv64", 3, 4, true)
        ]
    );
    let last = source(&plan, "libc-dev");
    assert_eq!((last.level, last.state, last.blockers.len()), (3, State::Blocked, 0));
    assert_eq!(source(&plan, "both").steps, [1, 2].into());
}

#[test]
fn a_program_that_a_build_only_runs_sets_no_order() {
    let plan = Archive::with_llvm(21)
        .simple("doxygen", "llvm-dev", "libllvm21")
        .simple("pocl", "llvm-21-dev, doxygen, clang-format", "libllvm21")
        .plan();
    assert_eq!(rows(&plan), ["doxygen 1 rebuild blocked", "pocl 1 upload ready"]);
}

#[test]
fn a_source_that_gets_the_defaults_through_another_package_is_blocked_by_them() {
    let plan = Archive::with_llvm(21)
        .binary("sdk", "Depends: llvm-dev")
        .simple("user", "sdk", "libllvm21")
        .plan();
    assert_eq!(rows(&plan), ["user 1 rebuild blocked"]);
    assert!(commands(&plan)[1].ends_with(r#"-m "llvm-dev (>= 1:22~)""#));
}

#[test]
fn defaults_that_have_passed_the_new_major_block_the_rebuilds_with_it() {
    let plan = |default| {
        Archive::with_llvm(default)
            .simple("user", "llvm-dev", "libllvm21")
            .simple("pinned", "llvm-21-dev, clang-format", "libllvm21")
            .simple("untied", "clang", "libc6")
            .plan()
    };
    assert_eq!(rows(&plan(22)), ["pinned 1 upload ready", "user 1 rebuild ready"]);
    let plan = plan(23);
    assert_eq!(rows(&plan), ["pinned 1 upload ready", "user 1 rebuild blocked"]);
    assert_eq!(source(&plan, "user").blockers, ["llvm-defaults stands for LLVM 23"]);
    assert!(plan.steps[0].notes[0].ends_with("plan with --to 23."));
    assert!(commands(&plan)[1].ends_with(r#"-m "llvm-dev (>> 1:23.1-1)""#));
}

#[test]
fn a_device_library_sets_an_order() {
    let plan = |name| {
        let archive = Archive::with_llvm(22).simple(name, "clang-21", "libc6");
        archive.simple("rocr-runtime", &format!("clang-21, {name}"), "libc6").plan()
    };
    assert_eq!(
        rows(&plan("rocm-device-libs")),
        ["rocm-device-libs 1 upload ready", "rocr-runtime 2 upload waiting"]
    );
    assert_eq!(rows(&plan("rocm-smi")), ["rocm-smi 1 upload ready", "rocr-runtime 1 upload ready"]);
}

#[test]
fn only_a_bound_that_rejects_the_new_default_requires_an_upload() {
    let plan = Archive::with_llvm(21)
        .simple("narrow", "llvm-dev (<< 1:22~)", "libc6")
        .simple("wide", "llvm-dev (<< 1:24~)", "libllvm21")
        .plan();
    assert_eq!(rows(&plan), ["narrow 1 upload blocked", "wide 1 rebuild blocked"]);
}

#[test]
fn a_source_named_for_the_major_holds_nobody_up_once_its_successor_is_there() {
    let archive = Archive::with_llvm(22)
        .simple("tools-21", "clang-21", "clang-21")
        .simple("gcc-21", "tools-21", "tools-21");
    assert_eq!(rows(&archive.plan()), ["tools-21 1 replace ready", "gcc-21 2 upload blocked"]);
    let plan = archive.simple("tools-22", "clang-22", "clang-22").plan();
    assert_eq!(rows(&plan), ["gcc-21 1 upload ready", "tools-21 1 replace ready"]);
}

#[test]
fn a_ring_is_named_once_and_its_rebuilds_do_not_wait_for_one_another() {
    const LENGTH: usize = 2000;
    let mut archive = Archive::with_llvm(22);
    for number in 0..LENGTH {
        let next = format!("llvm-dev, libr{}-dev", (number + 1) % LENGTH);
        archive = archive.simple(&format!("libr{number}-dev"), &next, "libllvm21");
    }
    let plan = archive.simple("user", "llvm-dev, libr0-dev", "libllvm21").plan();
    assert_eq!(Vec::from_iter(plan.cycles.iter().map(Vec::len)), [LENGTH]);
    let (member, user) = (source(&plan, "libr7-dev"), source(&plan, "user"));
    assert_eq!((member.level, member.cycle, member.state), (1, Some(0), State::Waiting));
    assert_eq!((user.level, user.cycle), (2, None));
    assert_eq!(Vec::from_iter(plan.rebuilds.iter().map(|it| it.lines.len())), [LENGTH, 2]);
}

#[test]
fn comgr_does_not_move_before_hip_7() {
    let plan = rocm("6.4.3-5").plan();
    assert_eq!(rows(&plan), ["rocm-llvm 1 upload blocked", "rocm-hipamd 2 upload blocked"]);
    assert_eq!(source(&plan, "rocm-llvm").blockers, ["must not move before rocm-hipamd 7"]);
    assert_eq!(plan.steps[0].kind, StepKind::Hold);
    assert!(plan.steps[0].notes[1].ends_with("they must go in together."));
    let plan = rocm("7.0.2-1").plan();
    assert_eq!(rows(&plan), ["rocm-llvm 1 upload ready", "rocm-hipamd 2 upload waiting"]);
}

#[test]
fn experimental_counts_as_a_fix_only_where_it_shows_one() {
    let archive = rocm("6.4.3-5")
        .simple("rebuilt", "llvm-dev", "libllvm21")
        .simple("same", "llvm-dev", "libllvm21")
        .simple("unbuilt", "llvm-dev", "libllvm21");
    let experimental = Archive::default()
        .source("rocm-hipamd", "Version: 7.2-1; Build-Depends: clang-22")
        .source("rocm-llvm", "Version: 0.9-1; Build-Depends: clang-22")
        .source("rebuilt", "Version: 2-1")
        .binary("rebuilt", "Version: 2-1; Depends: libllvm22")
        .source("same", "Version: 2-1")
        .binary("same", "Version: 2-1; Depends: libllvm21")
        .source("unbuilt", "Version: 2-1; Build-Depends: llvm-dev");
    let plan = archive.plan_beside(Some(&experimental));
    let fixed = ["rocm-hipamd", "rebuilt", "same", "unbuilt", "rocm-llvm"]
        .map(|name| source(&plan, name).experimental.as_ref().map(|it| it.fixed));
    assert_eq!(fixed, [Some(true), Some(true), Some(false), Some(false), None]);
    assert_eq!(plan.steps[0].in_experimental.as_deref(), Some("rocm-hipamd 7.2-1"));

    let archive = Archive::with_llvm(21).simple("user", "llvm-dev", "libllvm21");
    let remedy = |major| {
        let plan = archive.plan_beside(Some(&Archive::default().defaults(major)));
        plan.steps[0].in_experimental.clone()
    };
    assert_eq!([21, 22, 23].map(remedy), [None, Some("llvm-defaults 0.22".to_owned()), None]);
}

#[test]
fn rebuilds_come_by_state_and_level_for_the_architectures_concerned() {
    let plan = Archive::with_llvm(22)
        .source("a", "Build-Depends: llvm-dev")
        .binary_on("amd64", "liba-dev", "Source: a (1-1); Version: 1-1+b2; Depends: libllvm21")
        .binary_on("riscv64", "liba-dev", "Source: a; Depends: libllvm21")
        .simple("b", "liba-dev", "libllvm21")
        .source("c", "Build-Depends: llvm-dev")
        .binary_on("amd64", "c", "Depends: libllvm22")
        .binary_on("riscv64", "c", "Depends: libllvm21")
        .source("d", "Build-Depends: llvm-dev")
        .binary_on("amd64", "d", "Multi-Arch: same; Depends: libllvm21")
        .binary_on("riscv64", "d", "Multi-Arch: same")
        .plan();
    let groups = plan.rebuilds.iter().map(|it| (it.state, it.level));
    assert_eq!(Vec::from_iter(groups), [(State::Ready, 1), (State::Waiting, 2)]);
    assert_eq!(
        commands(&plan),
        [
            r#"nmu a_1-1 . amd64 riscv64 . unstable . -m "Rebuild with LLVM 22""#,
            r#"nmu c_1-1 . riscv64 . unstable . -m "Rebuild with LLVM 22""#,
            r#"nmu d_1-1 . amd64 riscv64 . unstable . -m "Rebuild with LLVM 22""#,
            r#"nmu b_1-1 . amd64 riscv64 . unstable . -m "Rebuild with LLVM 22""#,
            r#"dw b_1-1 . riscv64 . unstable . -m "liba-dev (>> 1-1)""#,
            r#"dw b_1-1 . amd64 . unstable . -m "liba-dev (>> 1-1+b2)""#,
        ]
    );
}

#[test]
fn there_is_no_nmu_line_for_what_a_binnmu_cannot_move() {
    let mut archive = Archive::with_llvm(22).binary("cuda", "Section: non-free/devel");
    for (name, fields) in [
        ("allowed", "Section: non-free/libs; Autobuild: yes"),
        ("contrib", "Section: contrib/libs; Build-Depends: llvm-dev"),
        ("needs-cuda", "Section: contrib/libs; Build-Depends: cuda"),
        ("non-free", "Section: non-free/libs"),
        ("unbuilt", "Version: 2-1"),
    ] {
        archive = archive.source(name, fields).binary(name, "Depends: libllvm21");
    }
    let plan = archive
        .simple("script", "debhelper", "clang-21")
        .source("data", "Build-Depends: clang")
        .binary("data", "Architecture: all; Depends: clang-21")
        .plan();
    assert_eq!(
        rows(&plan),
        [
            "allowed 1 rebuild ready",
            "contrib 1 rebuild ready",
            "data 1 upload ready",
            "needs-cuda 1 upload ready",
            "non-free 1 upload ready",
            "script 1 upload ready",
            "unbuilt 1 rebuild blocked",
        ]
    );
    assert_eq!(plan.nmu.len(), 2);
    assert_eq!(plan.steps[0].title, "Get unbuilt built on amd64, riscv64");
}

#[test]
fn text_from_an_index_stays_text() {
    let odd = "x\" . ANY `y` \x1b[2J";
    let plan = Archive::with_llvm(22)
        .source("a", &format!("Version: {odd}"))
        .binary("liba-dev", &format!("Source: a; Version: {odd}; Depends: libllvm21"))
        .simple("b", "liba-dev", "libllvm21")
        .source("llvm-toolchain-/\"", "")
        .plan();
    assert_eq!(
        commands(&plan),
        [r#"nmu b_1-1 . amd64 riscv64 . unstable . -m "Rebuild with LLVM 22""#]
    );
    assert!(!plan.ben.contains("llvm-toolchain"));
    for format in [Format::Table, Format::Markdown] {
        let run = Run { command: "", home: None, gate: Default::default(), style: Style::PIPE };
        let mut out = Vec::new();
        report::transition::render(&plan, format, run, &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        assert!(text.contains(r"\x1b[2J") && !text.contains('\x1b'), "{text}");
        assert_eq!(text.contains("`y`"), format == Format::Table, "{text}");
    }
}
