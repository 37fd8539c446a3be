use askama::Template;
use evenkeel_core::{Hold, Limit, LimitSource, Rate, Setting};

use super::Cell;
use crate::{pages::Visit, text};

/// A limit, rate or weight as it is now, with the means to set and clear it.
#[derive(Template)]
#[template(path = "parts/setting.html")]
pub(crate) struct SettingForm {
    name: &'static str,
    label: &'static str,
    current: String,
    source: &'static str,
    example: &'static str,
    has_burst: bool,
    is_read_only: bool,
    value: String,
    burst: String,
    error: Option<String>,
}

impl SettingForm {
    pub(crate) fn limit(visit: &Visit<'_>, name: &'static str, label: &'static str, limit: Setting<Limit>) -> Self {
        Self { example: "4, or unlimited", ..Self::new(visit, name, label, limit.get().to_string(), limit.source()) }
    }

    pub(crate) fn rate(visit: &Visit<'_>, name: &'static str, label: &'static str, setting: Setting<Rate>) -> Self {
        let current = setting.get().to_string();
        Self { example: "20/s", has_burst: true, ..Self::new(visit, name, label, current, setting.source()) }
    }

    pub(crate) fn weight(visit: &Visit<'_>, weight: Setting<u32>) -> Self {
        Self { example: "1 to 1000", ..Self::new(visit, "weight", "Weight", weight.get().to_string(), weight.source()) }
    }

    fn new(visit: &Visit<'_>, name: &'static str, label: &'static str, current: String, source: LimitSource) -> Self {
        let refusal = visit.refusal.filter(|refusal| refusal.form.get("setting") == Some(name));
        let typed = |field| refusal.map(|refusal| refusal.form.text(field)).unwrap_or_default();
        Self {
            name,
            label,
            current,
            source: text::source(source),
            example: "",
            has_burst: false,
            is_read_only: visit.site.is_read_only,
            value: typed("value"),
            burst: typed("burst"),
            error: refusal.map(|refusal| refusal.message.clone()),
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
        let refusal = visit.refusal.filter(|refusal| refusal.form.get("setting") == Some("hold"));
        (!visit.site.is_read_only || !holds.is_empty()).then(|| Self {
            holds: holds.iter().map(|hold| (hold.name().to_owned(), Cell::time(hold.since()))).collect(),
            is_read_only: visit.site.is_read_only,
            name: refusal.map(|refusal| refusal.form.text("name")).unwrap_or_default(),
            error: refusal.map(|refusal| refusal.message.clone()),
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
        let refusal = visit.refusal.filter(|refusal| refusal.form.get("setting").is_none());
        Self {
            buttons: if visit.site.is_read_only { Vec::new() } else { buttons.to_vec() },
            error: refusal.map(|refusal| refusal.message.clone()),
        }
    }
}
