//! Leaves nothing behind when the program is told to stop.

use std::thread;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::scratch;

pub fn clean_up_on_interrupt() {
    let Ok(mut signals) = Signals::new([SIGHUP, SIGINT, SIGTERM, SIGXFSZ]) else { return };
    thread::spawn(move || {
        // With SIGXFSZ caught, a file past its size limit is a write error like a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            scratch::clean_up_then(|| drop(emulate_default_handler(signal)));
        }
    });
}
