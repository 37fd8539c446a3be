//! What a page says after a change.

use crate::bulk::Tally;

/// A change that was made. Only its code travels in the address, so that no link can put words on a page.
pub(crate) enum Done {
    One(&'static str),
    Many(Tally),
    /// What the page showed is no more.
    Gone(&'static str),
}

impl Done {
    pub(crate) fn code(&self) -> String {
        match self {
            Self::One(code) | Self::Gone(code) => (*code).to_owned(),
            Self::Many(tally) => tally.code(),
        }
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
        "begun" => "The change has begun.",
        _ => return Tally::from_code(code).map(Tally::sentences),
    };
    Some(notice.to_owned())
}
