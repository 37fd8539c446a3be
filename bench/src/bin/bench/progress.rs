//! A progress bar on a terminal, and plain lines elsewhere.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub(crate) struct Progress {
    bar: ProgressBar,
    turns: usize,
}

impl Progress {
    pub(crate) fn new(turns: usize) -> Self {
        let style = ProgressStyle::with_template("{elapsed_precise} {bar:30} {pos}/{len} {wide_msg}");
        let bar = ProgressBar::new(turns as u64).with_style(style.expect("the template is valid"));
        bar.enable_steady_tick(Duration::from_secs(1));
        Self { bar, turns }
    }

    pub(crate) fn begin(&self, turn: String) {
        if self.bar.is_hidden() {
            eprintln!("[{}/{}, {} s] {turn}", self.bar.position() + 1, self.turns, self.bar.elapsed().as_secs());
        }
        self.bar.set_message(turn);
    }

    pub(crate) fn advance(&self) {
        self.bar.inc(1);
    }

    pub(crate) fn print(&self, text: &str) {
        self.bar.suspend(|| println!("{text}"));
    }

    pub(crate) fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
