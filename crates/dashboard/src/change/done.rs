//! What a page says after a change.

use crate::bulk::Tally;

/// A change that was made. Only its code travels in the address, so that no link can put words on a page.
#[derive(Clone, Copy)]
pub(crate) enum Done {
    One(&'static str),
    Many(Tally),
    /// What the page showed is no more, or may not be.
    Gone(&'static str),
}

impl Done {
    pub(crate) fn code(&self) -> String {
        match self {
            Self::One(code) | Self::Gone(code) => (*code).to_owned(),
            Self::Many(tally) => tally.code(),
        }
    }

    pub(super) fn gone(self) -> Self {
        if let Self::One(code) = self { Self::Gone(code) } else { self }
    }
}

pub(crate) fn notice(code: &str) -> Option<String> {
    let notice = match code {
        "saved" => "Saved. It holds on every worker from now on.",
        "paused" => "Paused. Running jobs go on, and no more start.",
        "resumed" => "Resumed.",
        "held" => "Held in every queue. Running jobs go on, and no more start.",
        "released" => "That hold is released.",
        "ready" => "The job is ready, and starts in its turn.",
        "running" => "The job has started.",
        "due" => "The job is due, and starts in its turn.",
        "cancelled" => "The job is cancelled.",
        "stopping" => "The job's handler is being stopped. It keeps its slot until then, and may yet succeed.",
        "signalled" => "The signal is sent.",
        "edited" => "The job is changed.",
        "removed" => "The queue is removed.",
        "moved" => "Moved. Jobs of those kinds that are enqueued in the old queue go to the new one.",
        "move-ended" => "Jobs of those kinds now stay in the queue that they are enqueued in.",
        "rescued" => "The worker's lease has ended. Any live worker rescues its jobs.",
        "begun" => "The change has begun.",
        _ => return Tally::from_code(code).map(Tally::sentences),
    };
    Some(notice.to_owned())
}
