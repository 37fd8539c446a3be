//! What pages are made of. Each part is a template that escapes its text, and only parts are ever marked `safe`.

mod cell;
mod chart;
mod field;
mod form;
mod why;
mod workflow;

use askama::Template;
pub(crate) use cell::{Cell, Tone};
pub(crate) use chart::Chart;
pub(crate) use field::{Field, Input};
pub(crate) use form::{Buttons, EditForm, HoldForms, SettingForm};
pub(crate) use why::Why;
pub(crate) use workflow::{SignalForm, Workflow};

/// Rows, which become cards on a narrow screen.
#[derive(Template)]
#[template(path = "parts/table.html")]
pub(crate) struct Table {
    columns: &'static [&'static str],
    rows: Vec<Vec<Cell>>,
    when_empty: &'static str,
    more: Option<(&'static str, String)>,
}

impl Table {
    pub(crate) fn new(columns: &'static [&'static str], rows: Vec<Vec<Cell>>, when_empty: &'static str) -> Self {
        Self { columns, rows, when_empty, more: None }
    }

    /// Adds a link to further rows, if there is one.
    pub(crate) fn more(self, label: &'static str, link: Option<String>) -> Self {
        Self { more: link.map(|link| (label, link)), ..self }
    }

    /// Drops the last column, which offers a change of each row, unless that is wanted.
    pub(crate) fn with_offers(mut self, are_wanted: bool) -> Self {
        if !are_wanted && let [kept @ .., _] = self.columns {
            self.columns = kept;
            self.rows.iter_mut().for_each(|row| row.truncate(kept.len()));
        }
        self
    }
}

/// Values with their labels.
#[derive(Template)]
#[template(path = "parts/facts.html")]
pub(crate) struct Facts {
    facts: Vec<(String, Cell)>,
}

impl Facts {
    pub(crate) fn new(facts: Vec<(&'static str, Cell)>) -> Self {
        Self { facts: Vec::new() }.and(facts)
    }

    pub(crate) fn and(mut self, facts: impl IntoIterator<Item = (impl Into<String>, Cell)>) -> Self {
        self.facts.extend(facts.into_iter().map(|(label, cell)| (label.into(), cell)));
        self
    }
}

/// A link or an option, among others of which one is chosen. Its template is that of the link.
#[derive(Template)]
#[template(path = "parts/tab.html")]
pub(crate) struct Choice {
    pub(crate) label: String,
    pub(crate) value: String,
    pub(crate) is_chosen: bool,
}

impl Choice {
    pub(crate) fn option(value: &str, chosen: Option<&str>) -> Self {
        Self { label: value.to_owned(), value: value.to_owned(), is_chosen: chosen == Some(value) }
    }
}
