//! The page, as its reader uses it.

use serde_json::json;

use crate::support::browser::{Browser, ENTER, TAB};
use crate::support::repository::{Suite, repository_of};
use crate::support::rocm::{helper, hip, user};
use crate::support::stack::{hardened_libclc, libclc};
use crate::support::{Deb, Sandbox, bitcode};

/// The package of each finding.
const FINDINGS: &str = "#findings article b";
const LIBCLC_PLACE: &str = "#findings a[href='#p-libclc-14']";

/// An error on libclc-14 with 20 files, one on two architectures, and a warning on libuser1.
fn stack() -> Sandbox {
    let mut clc = hardened_libclc();
    for number in 1..20 {
        clc = clc.file(format!("usr/lib/clc/gpu{number}.bc"), bitcode("amdgcn-14-ssp"));
    }
    let kernels = |architecture| {
        let deb = libclc("libclc-13", "amdgcn-14-ssp").field("Source", "old-llvm");
        deb.field("Architecture", architecture)
    };
    Sandbox::with(&[
        clc,
        kernels("amd64"),
        kernels("arm64"),
        hip("6.4.3-1"),
        helper(&["gfx900-v4", "gfx11-generic-v6"]),
        user(&["gfx900-v4", "gfx90a-v5", "gfx1100-v5"]),
    ])
}

/// Only the rules that [`stack`] is made for are on the page.
fn stack_page(options: &str) -> (Browser, Sandbox) {
    let sandbox = stack();
    let kept = ["gpu-bitcode-hardening", "gpu-target-gap"];
    let rules = sandbox.json("check debs").each("findings", "rule");
    let mut others =
        Vec::from_iter(rules.iter().filter_map(|it| it.as_str()).filter(|it| !kept.contains(it)));
    others.sort_unstable();
    others.dedup();
    let off: String = others.iter().map(|rule| format!("{rule} = \"off\"\n")).collect();
    sandbox.write("policy.toml", format!("format = 1\nextends = \"default\"\n[severity]\n{off}"));
    sandbox
        .write("overrides", "# Fixed upstream\nlibuser1: gpu-target-gap\n")
        .write("cut.deb", "!<arch>\n");
    (Browser::on(&sandbox, &format!("check debs --policy policy.toml {options}")), sandbox)
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_filter_finds_sources_counts_matches_and_says_when_nothing_matches() {
    let (page, _sandbox) = stack_page("");
    page.shows("h1", &["OpenCL stack audit (amd64, arm64)"])
        .shows(FINDINGS, &["libclc-13", "libclc-14", "libuser1"])
        .filter("llvm-toolchain")
        .shows(FINDINGS, &["libclc-14"])
        .shows(
            "#findings a[href='https://tracker.debian.org/pkg/llvm-toolchain-14']",
            &["llvm-toolchain-14"],
        )
        .shows("#llvm tbody th", &["libclc-14"])
        .shows(".package summary > b", &["libclc-14"])
        .says("#count", "1 of 4 findings")
        .filter("OLD-llvm hardening")
        .says("#findings article", "(amd64, arm64)")
        .says("#count", "2 of 4 findings")
        .filter("no such text")
        .shows("#count", &["Nothing matches."])
        .shows("#findings .empty", &["No finding matches the filter."])
        .shows(".rule, table", &[])
        .click("#clear")
        .shows(FINDINGS, &["libclc-13", "libclc-14", "libuser1"])
        .shows(".empty", &[]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_filter_outlives_reload_and_back_and_never_hides_the_target_of_a_link() {
    let (page, _sandbox) = stack_page("");
    let text = "one('#filter').value";
    page.filter("libclc-14").click("#show-warning").go("refresh");
    page.has(text, "libclc-14")
        .has("one('#show-warning').checked", false)
        .shows(FINDINGS, &["libclc-14"]);
    page.click(LIBCLC_PLACE).has("one('#p-libclc-14').open", true).filter("libclc-13");
    page.go("refresh").shows(FINDINGS, &["libclc-13"]);
    page.go("back").has(text, "libclc-14").shows(FINDINGS, &["libclc-14"]);
    page.go("forward").has(text, "libclc-13").shows(FINDINGS, &["libclc-13"]);

    page.open("#packages").has("one('#packages details').open", false);
    let is_in_view = "(it => it.top >= one('#search').getBoundingClientRect().bottom && it.top < innerHeight)(one(':target').getBoundingClientRect())";
    page.open("?q=rocuser").click("#findings summary:is(.warning *)");
    page.click("#findings a[href='#p-libhelper1']").has(text, "").has(is_in_view, true);
    page.go("back").has(text, "rocuser").shows(FINDINGS, &["libuser1"]);
    page.open("?q=libclc&hide=warning#warning-gpu-target-gap").has(is_in_view, true);
    page.has("location.search", "").says("#count", "cleared");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_gpu_table_gives_the_answer_of_gpu() {
    let (page, _sandbox) = stack_page("");
    let words = "[...document.querySelectorAll('#gpu td.mark')].filter(it => it.checkVisibility()).map(it => getComputedStyle(it, '::after').content.replace(/\"/g, '').trim())";
    page.shows("#gpu tbody th", &["libhelper1", "libuser1"])
        .has("shown('#gpu th.target').filter(it => !/^gfx[0-9a-f]+$/.test(it))", json!([]))
        .says("#gpu .legend", "generic code")
        .filter("gfx1151")
        .shows("#gpu th.target", &["gfx1151"])
        .shows("#gpu td.mark", &["G", "·"])
        .has(words, json!(["yes, by gfx11-generic", "no code"]))
        .filter("rocuser gfx90a gfx900")
        .shows("#gpu td.mark", &["✓", "✗"])
        .has(words, json!(["yes", "no code in libhelper1"]))
        .filter("gfx1100")
        .says("#count", "2 of 2 packages work on gfx1100")
        .filter("Radeon RX 7900 XTX")
        .says("#count", "2 of 2 packages work on gfx1100")
        .filter("1151,gfx1100")
        .says("#count", "1 of 2 packages work on gfx1151 and gfx1100")
        .filter("gfx11")
        .says("#count", "2 on gfx1100")
        .filter("gfx1151")
        .says("#count", "1 of 2 packages work on gfx1151")
        .shows(".package summary > b", &["libhelper1"])
        .has("one('#gpu tbody tr').getBoundingClientRect().bottom < innerHeight", true)
        .filter("gfx1201")
        .shows("#gpu td.mark", &["·", "·"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_package_has_a_place_and_long_lists_open() {
    let (page, _sandbox) = stack_page("");
    let files =
        "shown('#findings dd, #findings dd div').filter(it => /^usr\\S+bc$/.test(it)).length";
    page.filter("libclc-14").has(files, 6).shows("#findings dd summary", &["and 14 more"]);
    page.click("#findings dd summary").has(files, 20);
    page.click(LIBCLC_PLACE)
        .says(":target", "-fstack-protector-strong")
        .says(":target", "Tied to LLVM by")
        .click(":target a[href^='#f-']")
        .shows(":target b", &["libclc-14"]);
    page.open("#p-libclc-13")
        .shows(":target h3", &["libclc-13 1.0-1 (amd64)", "libclc-13 1.0-1 (arm64)"]);
    page.open("#p-libhelper1")
        .click(":target a[href^='#f-']")
        .has("one(':target > details').open", true);
    page.has("document.querySelector('main').innerText.includes('`')", false);
    page.open("#p-libhelper1").says(":target", "gpu-target-gap (on libuser1)");

    let sandbox = Sandbox::with(&[user(&["gfx900-v4"])]);
    let page = Browser::on(&sandbox, "check debs");
    page.filter("gfx900").shows("#gpu td.mark", &["?"]);
    page.open("#p-libuser1").says(":target", "Not checked\nnot available: libhelper1");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn overrides_and_refused_inputs_show_whatever_the_filter() {
    let (page, _sandbox) = stack_page("cut.deb --overrides overrides");
    page.says("header", "1 overridden")
        .says("header", "INCOMPLETE")
        .says(".rule.overridden", "Fixed upstream")
        .click("#show-overridden")
        .shows(FINDINGS, &["libclc-13", "libclc-14"])
        .says("#count", "3 of 4 findings (1 hidden by level)")
        .filter("no such text")
        .shows("#refused code", &["cut.deb"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_keyboard_is_enough() {
    let (page, _sandbox) = stack_page("");
    let focus = "document.activeElement.id || document.activeElement.innerText";
    page.press(TAB).has(focus, "Findings").press("/rocuser").has(focus, "filter");
    page.press(TAB).has(focus, "clear").press(&TAB.repeat(2)).has(focus, "show-warning");
    page.press(" ").shows(FINDINGS, &[]).press(" ").shows(FINDINGS, &["libuser1"]);
    page.press(&TAB.repeat(5))
        .has(focus, "Evidence")
        .press(ENTER)
        .says("#findings dd", "has code for");
    page.press(TAB).has(focus, "libhelper1").press(ENTER).has(focus, "p-libhelper1");
    page.press(TAB).press(ENTER).has("one('#p-libhelper1').open", false);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn text_from_a_package_does_nothing() {
    let sandbox = crate::html::hostile();
    Browser::on(&sandbox, "check debs")
        .has("[document.title, document.images.length]", json!(["OpenCL stack audit (amd64)", 0]))
        .has("[...document.links].filter(it => !/^(#|https:..[^<\"]+$)/.test(it.getAttribute('href'))).length", 0)
        .filter("onerror")
        .says("#findings dd", "<img src=x");
}

#[test]
#[ignore = "needs apt, gpg, chromium and chromedriver"]
fn a_plan_explains_its_words_and_ready_rebuilds_are_copied_apart() {
    let source = |name: &str, depends: &str| {
        format!(
            "Package: {name}\nBinary: {name}\nVersion: 1.0-1\nArchitecture: any\nBuild-Depends: {depends}\n\n"
        )
    };
    let llvm = |name: &str, major| {
        Deb::new(name, "amd64").field("Source", &format!("llvm-toolchain-{major}"))
    };
    let packages = [
        llvm("libllvm21", 21),
        llvm("libllvm22", 22),
        llvm("llvm-22-dev", 22),
        llvm("libclc-21", 21),
        Deb::new("llvm-dev", "amd64").field("Source", "llvm-defaults").depends("llvm-22-dev"),
        Deb::new("free", "amd64").depends("libllvm21"),
        Deb::new("libstuck-dev", "amd64").depends("libllvm21"),
        Deb::new("held", "amd64").depends("libllvm21"),
    ];
    let sources = [
        source("free", "llvm-dev"),
        source("libstuck-dev", "libclc-21"),
        source("held", "libstuck-dev"),
    ];
    let sandbox = repository_of(&[Suite {
        name: "demo",
        packages: &packages,
        sources: &sources.concat(),
        ..Suite::default()
    }]);
    Browser::on(&sandbox, &crate::transition::command(""))
        .says("header", "Suite demo as of Mon, 12 Mar 2018 00:00:00 UTC.")
        .has("['level', 'upload', 'replace'].every(it => shown('#legend dt').includes(it))", true)
        .click("#rebuilds .ready .copy")
        .has("getSelection().toString().match(/^nmu \\S+/gm)", json!(["nmu free_1.0-1"]))
        .has("'result' in one('#rebuilds .ready .copy').dataset", true)
        .says("#rebuilds .blocked", "nmu held_1.0-1")
        .says("#rebuilds .blocked", "Step 1 blocks held")
        .says("#s-libstuck-dev", "change libclc-21 to libclc-22")
        .filter("step 1")
        .shows("#required article b", &["libstuck-dev", "held"])
        .filter("held")
        .shows("#required article b", &["held"])
        .click("#s-held a[href='#s-libstuck-dev']")
        .shows(":target b", &["libstuck-dev"]);
}
