//! One module for each page, which reads what it shows and fills its template.

mod elsewhere;
mod group;
mod groups;
mod job;
mod jobs;
mod key;
mod question;
mod queue;
mod queues;
mod resource;
mod resources;
mod schedules;
mod usage;
mod workers;

use askama::Template;
use axum::http::StatusCode;
pub(crate) use elsewhere::find_elsewhere;
pub(crate) use jobs::job_filter;

use crate::{change::Refusal, fault::Fault, params::Params, parts::Table, site::Site, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Page {
    Queues,
    Queue,
    Groups,
    Group,
    Resources,
    Resource,
    Key,
    Jobs,
    Job,
    Workers,
    Schedules,
    Usage,
}

impl Page {
    pub(crate) const ALL: [Self; 12] = [
        Self::Queues,
        Self::Queue,
        Self::Groups,
        Self::Group,
        Self::Resources,
        Self::Resource,
        Self::Key,
        Self::Jobs,
        Self::Job,
        Self::Workers,
        Self::Schedules,
        Self::Usage,
    ];
    pub(crate) const SECTIONS: [(Self, &str); 7] = [
        (Self::Queues, "Queues"),
        (Self::Groups, "Groups"),
        (Self::Resources, "Resources"),
        (Self::Jobs, "Jobs"),
        (Self::Workers, "Workers"),
        (Self::Schedules, "Schedules"),
        (Self::Usage, "Usage"),
    ];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Queues => "queues",
            Self::Queue => "queue",
            Self::Groups => "groups",
            Self::Group => "group",
            Self::Resources => "resources",
            Self::Resource => "resource",
            Self::Key => "key",
            Self::Jobs => "jobs",
            Self::Job => "job",
            Self::Workers => "workers",
            Self::Schedules => "schedules",
            Self::Usage => "usage",
        }
    }

    pub(crate) fn section(self) -> Self {
        match self {
            Self::Queue => Self::Queues,
            Self::Group => Self::Groups,
            Self::Resource | Self::Key => Self::Resources,
            Self::Job => Self::Jobs,
            list => list,
        }
    }

    pub(crate) fn has_forms(self) -> bool {
        matches!(self, Self::Queue | Self::Group | Self::Resource | Self::Key | Self::Jobs | Self::Job)
    }

    pub(crate) async fn read(self, visit: &Visit<'_>) -> Result<Content, Fault> {
        match self {
            Self::Queues => queues::read(visit).await,
            Self::Queue => queue::read(visit).await,
            Self::Groups => groups::read(visit).await,
            Self::Group => group::read(visit).await,
            Self::Resources => resources::read(visit).await,
            Self::Resource => resource::read(visit).await,
            Self::Key => key::read(visit).await,
            Self::Jobs => jobs::read(visit).await,
            Self::Job => job::read(visit).await,
            Self::Workers => workers::read(visit).await,
            Self::Schedules => schedules::read(visit).await,
            Self::Usage => usage::read(visit).await,
        }
    }
}

/// One request for a page.
pub(crate) struct Visit<'a> {
    pub(crate) site: &'a Site,
    pub(crate) params: &'a Params,
    pub(crate) refusal: Option<&'a Refusal>,
}

impl Visit<'_> {
    /// What was typed in a field of a row, if its form was refused.
    pub(crate) fn typed(&self, setting: &str, field: &str) -> String {
        self.refusal.and_then(|refusal| refusal.form.row(setting)).map(|row| row.text(field)).unwrap_or_default()
    }

    /// Why a row was refused, or a button if none is named.
    pub(crate) fn error(&self, setting: Option<&str>) -> Option<String> {
        self.refusal.filter(|refusal| refusal.setting.as_deref() == setting).map(|refusal| refusal.message.clone())
    }
}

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
    fn new(title: impl Into<String>, page: &impl Template) -> Result<Self, Fault> {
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

/// A page that is one table.
#[derive(Template)]
#[template(path = "list.html")]
struct ListPage {
    title: &'static str,
    table: Table,
}
