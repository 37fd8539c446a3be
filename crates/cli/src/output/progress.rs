use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Progress on standard error, if that is a terminal. It is cleared when this is dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn spinner(doing: &'static str) -> Self {
        Self::start(ProgressBar::no_length(), doing, "{spinner} {msg} ({elapsed})")
    }

    pub(crate) fn jobs(doing: &'static str, jobs: u64) -> Self {
        Self::start(ProgressBar::new(jobs), doing, "{msg} {wide_bar} {human_pos}/{human_len} jobs, {eta} left")
    }

    pub(crate) fn bytes(doing: &'static str, bytes: Option<u64>) -> Self {
        match bytes {
            Some(bytes) => {
                Self::start(ProgressBar::new(bytes), doing, "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")
            }
            None => Self::start(ProgressBar::no_length(), doing, "{spinner} {msg}: {bytes} so far"),
        }
    }

    pub(crate) fn reach(&self, position: u64) {
        self.0.set_position(position);
    }

    fn start(bar: ProgressBar, doing: &'static str, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = bar.with_style(style).with_message(doing);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
