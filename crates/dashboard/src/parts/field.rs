use askama::Template;

use crate::params::Params;

/// A field of a form, with its label and what was typed in it.
#[derive(Template)]
#[template(path = "parts/field.html")]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    label: &'static str,
    input: Input,
    value: String,
}

pub(crate) enum Input {
    /// With an example.
    Line(&'static str),
    Lines,
    Tick,
}

impl Field {
    pub(crate) fn new(typed: &Params, name: &'static str, label: &'static str, input: Input) -> Self {
        Self { name, label, input, value: typed.text(name) }
    }

    /// Those that [`Edit::read`](crate::edit::Edit::read) reads.
    pub(crate) fn of_edit(typed: &Params, queue_field: &'static str) -> [Self; 4] {
        [
            Self::new(typed, "priority", "Priority", Input::Line("10")),
            Self::new(typed, "delay", "Starts in", Input::Line("2h, or 0s")),
            Self::new(typed, queue_field, "Queue", Input::Line("")),
            Self::of_new_queue(typed),
        ]
    }

    pub(crate) fn of_new_queue(typed: &Params) -> Self {
        Self::new(typed, "create", "Accept a new queue", Input::Tick)
    }
}
