use askama::Template;
use evenkeel_core::{
    Hold, JobInfo, Limits, Setting,
    limit_kinds::{About, Amount, Holder, Term, Unit},
};

use super::{Cell, Field, Input};
use crate::{params::Params, text, visit::Visit};

/// A limit, rate or weight as it is now, with the means to set and clear it.
#[derive(Template)]
#[template(path = "parts/setting.html")]
pub(crate) struct SettingForm {
    name: String,
    label: String,
    current: String,
    source: &'static str,
    example: &'static str,
    /// What the empty field of a rate's burst says.
    burst_hint: Option<String>,
    is_read_only: bool,
    value: String,
    burst: String,
    error: Option<String>,
}

impl SettingForm {
    /// One for each of the limits.
    pub(crate) fn all(visit: &Visit<'_>, limits: Limits) -> Vec<Self> {
        limits.into_iter().map(|(term, setting)| Self::new(visit, term, setting)).collect()
    }

    fn new(visit: &Visit<'_>, term: Term, setting: Setting<Amount>) -> Self {
        let (name, About { title, example, unit, .. }) = (term.flag(), term.kind.about());
        let burst = setting.get().rate().given_burst();
        let burst_hint = burst.map_or_else(|| "burst".to_owned(), |burst| format!("burst {burst}"));
        Self {
            label: match term.holder {
                Holder::Group | Holder::Key => title.to_owned(),
                holder => format!("{title} of {holder}"),
            },
            current: setting.get().to_string(),
            source: text::source(setting.source()),
            example,
            burst_hint: (unit == Unit::Rate).then_some(burst_hint),
            is_read_only: visit.site.is_read_only,
            value: visit.typed(&name, "value"),
            burst: visit.typed(&name, "burst"),
            error: visit.error(Some(&name)),
            name,
        }
    }
}

/// A group's holds, with the means to release each and to add one.
#[derive(Template)]
#[template(path = "parts/holds.html")]
pub(crate) struct HoldForms {
    holds: Vec<(String, Cell)>,
    is_read_only: bool,
    name: String,
    error: Option<String>,
}

impl HoldForms {
    /// `None` if there is nothing to show or do.
    pub(crate) fn new(visit: &Visit<'_>, holds: &[Hold]) -> Option<Self> {
        (!visit.site.is_read_only || !holds.is_empty()).then(|| Self {
            holds: holds.iter().map(|hold| (hold.name().to_owned(), Cell::time(hold.since()))).collect(),
            is_read_only: visit.site.is_read_only,
            name: visit.typed("hold", "name"),
            error: visit.error(Some("hold")),
        })
    }
}

/// The means to change a job that waits. A field that is left empty changes nothing.
#[derive(Template)]
#[template(path = "parts/edit.html")]
pub(crate) struct EditForm {
    fields: [Field; 4],
    payload: Field,
    error: Option<String>,
}

impl EditForm {
    pub(crate) fn new(visit: &Visit<'_>, job: &JobInfo) -> Option<Self> {
        let error = visit.error(Some("edit"));
        let waits = job.state().is_waiting();
        let nothing = Params::default();
        let typed = visit.row("edit").unwrap_or(&nothing);
        (error.is_some() || waits && !visit.site.is_read_only).then(|| Self {
            fields: Field::of_edit(typed, "queue"),
            payload: Field::new(typed, "payload", "Payload, as JSON", Input::Lines),
            error,
        })
    }
}

/// Actions that need no input.
///
/// Each keeps its place while it does not apply, so that a second click never lands on the action that undoes the first.
#[derive(Template)]
#[template(path = "parts/buttons.html")]
pub(crate) struct Buttons {
    buttons: Vec<Button>,
    error: Option<String>,
}

/// Its action, its label, and whether it applies.
type Button = (&'static str, &'static str, bool);

impl Buttons {
    pub(crate) fn new(visit: &Visit<'_>, buttons: &[Button]) -> Self {
        Self { buttons: if visit.site.is_read_only { Vec::new() } else { buttons.to_vec() }, error: visit.error(None) }
    }
}
