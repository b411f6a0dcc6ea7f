//! A progress line on a terminal's standard error.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::input::Progress;

const TICK: Duration = Duration::from_millis(150);

pub fn on_terminal() -> Option<Arc<dyn Progress>> {
    io::stderr().is_terminal().then(|| Arc::new(Line(Mutex::new(ProgressBar::hidden()))) as _)
}

struct Line(Mutex<ProgressBar>);

impl Line {
    fn bar(&self) -> MutexGuard<'_, ProgressBar> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Line {
    fn begin(&self, step: &str, bytes: u64) {
        let template =
            if bytes == 0 { "{msg} {spinner}" } else { "{msg} [{wide_bar}] {bytes}/{total_bytes}" };
        let style = ProgressStyle::with_template(template)
            .expect("a valid template")
            .progress_chars("=> ")
            .tick_chars("|/-\\ ");
        let bar =
            ProgressBar::new(bytes).with_style(style).with_message(crate::report::plain(step));
        bar.enable_steady_tick(TICK);
        *self.bar() = bar;
    }

    fn advance(&self, bytes: u64) {
        self.bar().inc(bytes);
    }

    fn end(&self) {
        self.bar().finish_and_clear();
    }
}
