//! Progress on standard error: a bar on a terminal, and in a log a line now and then.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use crate::input::Progress;
use crate::phrases::size;
use crate::report::plain;

const TICK: Duration = Duration::from_millis(150);
/// In a log, a step that ends sooner leaves no line.
const FIRST_LINE: Duration = Duration::from_secs(5);
const BETWEEN_LINES: Duration = Duration::from_secs(30);

/// Only a run that `is_long` puts its notes into a log.
pub fn on_standard_error(is_long: bool) -> Option<Arc<dyn Progress>> {
    let step = Mutex::new((ProgressBar::hidden(), None));
    Some(Arc::new(Display { step, shows_notes: is_long || io::stderr().is_terminal() }))
}

struct Display {
    /// The lines in a log end when the sender is dropped.
    step: Mutex<(ProgressBar, Option<Sender<()>>)>,
    shows_notes: bool,
}

impl Display {
    fn step(&self) -> MutexGuard<'_, (ProgressBar, Option<Sender<()>>)> {
        self.step.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only work that `is_even` gets an estimate of the time left.
    fn start(
        &self,
        step: &str,
        total: u64,
        template: &str,
        amount: fn(u64) -> String,
        is_even: bool,
    ) {
        let style = ProgressStyle::with_template(template)
            .expect("a valid template")
            .with_key("left", |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = out.write_str(
                    &time_left(state.pos(), state.len().unwrap_or(0), state.elapsed())
                        .unwrap_or_default(),
                );
            })
            .progress_chars("=> ")
            .tick_chars("|/-\\ ");
        let bar = ProgressBar::new(total).with_style(style).with_message(plain(step));
        let (sender, ended) = mpsc::channel();
        *self.step() = (bar.clone(), Some(sender));
        if !bar.is_hidden() {
            return bar.enable_steady_tick(TICK);
        }
        let _ = thread::Builder::new().spawn(move || {
            let mut pause = FIRST_LINE;
            while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let state = match bar.position() {
                    0 => "...".to_owned(),
                    done => format!(
                        ": {} of {}{}",
                        amount(done),
                        amount(total),
                        time_left(done, total, bar.elapsed())
                            .filter(|_| is_even)
                            .unwrap_or_default()
                    ),
                };
                let _ = writeln!(io::stderr(), "{}{state}", bar.message());
                pause = BETWEEN_LINES;
            }
        });
    }
}

impl Progress for Display {
    fn note(&self, text: &str) {
        if self.shows_notes {
            let _ = writeln!(io::stderr(), "{}", plain(text));
        }
    }

    fn begin(&self, step: &str, bytes: u64) {
        let template = if bytes == 0 {
            "{msg} {spinner}"
        } else {
            "{msg} [{wide_bar}] {bytes}/{total_bytes}{left}"
        };
        self.start(step, bytes, template, size, true);
    }

    fn begin_counting(&self, step: &str, count: usize) {
        self.start(
            step,
            count as u64,
            "{msg} [{wide_bar}] {pos}/{len}, {elapsed}",
            |it| it.to_string(),
            false,
        );
    }

    fn advance(&self, amount: u64) {
        self.step().0.inc(amount);
    }

    fn end(&self) {
        let (bar, lines) = &mut *self.step();
        bar.finish_and_clear();
        lines.take();
    }
}

/// By the mean rate so far. That says little before a tenth is done.
fn time_left(done: u64, total: u64, elapsed: Duration) -> Option<String> {
    let is_sound = done < total && done > total / 10 && elapsed >= FIRST_LINE;
    is_sound.then(|| {
        format!(
            ", about {} left",
            HumanDuration(elapsed.mul_f64((total - done) as f64 / done as f64))
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_estimated_only_once_a_fair_part_is_done() {
        let minute = Duration::from_secs(60);
        assert_eq!(time_left(25, 100, minute).unwrap(), ", about 3 minutes left");
        assert_eq!(
            [time_left(1, u64::MAX, minute), time_left(101, 100, minute), time_left(50, 100, TICK)],
            [None, None, None]
        );
    }
}
