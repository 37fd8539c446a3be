//! A request for a page.

use crate::{
    fault::Fault,
    params::{Form, Params},
    site::{Site, Sites},
    text,
};

/// One request for a page.
pub(crate) struct Visit<'a> {
    pub(crate) sites: &'a Sites,
    /// The one that the page belongs to.
    pub(crate) site: &'a Site,
    pub(crate) params: &'a Params,
    pub(crate) refusal: Option<&'a Refusal>,
}

impl Visit<'_> {
    /// What was typed in a row, if its form was refused.
    pub(crate) fn row(&self, setting: &str) -> Option<&Params> {
        self.refusal?.form.row(setting)
    }

    /// The same for one of the row's fields.
    pub(crate) fn typed(&self, setting: &str, field: &str) -> String {
        self.row(setting).map(|row| row.text(field)).unwrap_or_default()
    }

    /// Why a row was refused, or a button if none is named.
    pub(crate) fn error(&self, setting: Option<&str>) -> Option<String> {
        self.refusal.filter(|refusal| refusal.setting.as_deref() == setting).map(|refusal| refusal.message.clone())
    }
}

/// A form that was not accepted, to be shown again with the reason.
pub(crate) struct Refusal {
    pub(crate) form: Form,
    /// The row that the reason belongs to. A mere button has none.
    pub(crate) setting: Option<String>,
    pub(crate) message: String,
}

impl Refusal {
    pub(crate) fn new(form: Form, fault: &Fault) -> Self {
        let pressed = form.rows.iter().find(|row| row.get("action").is_some());
        let setting = fault.setting.clone().or_else(|| Some(pressed?.get("setting")?.to_owned()));
        Self { form, setting, message: text::sentence(&fault.message) }
    }
}
