//! What a page has to show.

use askama::Template;
use axum::http::StatusCode;

use crate::{fault::Fault, text};

/// A page without the layout around it.
#[derive(Clone)]
pub(crate) struct Content {
    pub(crate) status: StatusCode,
    pub(crate) title: String,
    pub(crate) html: String,
    /// It is an error, and the page loads itself again once that is over.
    pub(crate) may_recover: bool,
}

impl Content {
    pub(crate) fn new(title: impl Into<String>, page: &impl Template) -> Result<Self, Fault> {
        Ok(Self {
            status: StatusCode::OK,
            title: text::visible(&title.into()),
            html: page.render()?,
            may_recover: false,
        })
    }
}

impl From<Fault> for Content {
    fn from(fault: Fault) -> Self {
        let title = fault.status.canonical_reason().unwrap_or("Error");
        let html = FaultPage { title, message: text::sentence(&fault.message) }.to_string();
        Self { status: fault.status, title: title.to_owned(), html, may_recover: false }
    }
}

#[derive(Template)]
#[template(path = "fault.html")]
struct FaultPage {
    title: &'static str,
    message: String,
}
