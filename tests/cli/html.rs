//! `--format html`.

use crate::support::stack::hardened_libclc;
use crate::support::{Deb, Outcome, Sandbox, bitcode, code_object};

const HOSTILE: &str =
    "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>";

fn hostile() -> Sandbox {
    let gpu =
        Deb::new("libgpu1", "amd64").version(HOSTILE).file("usr/a.co", code_object("gfx1100-v5"));
    let sandbox =
        Sandbox::with(
            &[hardened_libclc().file(format!("usr/{HOSTILE}"), bitcode("amdgcn-14-ssp"))],
        );
    sandbox.write("debs/<img src=x>.deb", gpu.bytes());
    sandbox
}

#[test]
fn a_page_is_self_contained_and_keeps_text_as_text() {
    for command in ["check", "inspect"] {
        let page = hostile().run(&format!("{command} debs --format html"));
        page.says("gfx1100").says("&lt;img").says("prefers-color-scheme");
        assert_eq!(page.stdout.matches("<script").count(), 1);
        assert!(!["<img", "<link", "url("].iter().any(|tag| page.stdout.contains(tag)));
    }
}

#[test]
#[ignore = "needs chromium"]
fn in_a_browser_hostile_names_do_nothing_and_the_filter_works() {
    let sandbox = hostile();
    let page = sandbox.run("check debs --format html").stdout;
    let after_typing = |text: &str| {
        let typing = format!(
            "<script>const box = document.getElementById('filter'); box.value = '{text}';
            box.dispatchEvent(new Event('input'));
            const shown = [...document.querySelectorAll('article')].filter(it => it.checkVisibility());
            document.title += ` images=${{document.images.length}} shown=${{shown.length}}`;</script>"
        );
        sandbox.write("page.html", page.clone() + &typing);
        let mut browser = sandbox.program("chromium");
        browser.args([
            "--headless",
            "--no-sandbox",
            "--disable-background-networking",
            "--dump-dom",
        ]);
        let dom = Outcome::of(browser.arg(sandbox.path("page.html"))).stdout;
        dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0.to_owned()
    };
    let title = after_typing("libclc");
    assert!(title == "OpenCL stack audit images=0 shown=1", "{title}");
    assert!(after_typing("no such text").ends_with(" shown=0"));
}
