//! One module for each page, which reads what it shows and fills its template.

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
mod workers;

use askama::Template;
use axum::http::StatusCode;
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
}

impl Page {
    pub(crate) const ALL: [Self; 11] = [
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
    ];
    pub(crate) const SECTIONS: [(Self, &str); 6] = [
        (Self::Queues, "Queues"),
        (Self::Groups, "Groups"),
        (Self::Resources, "Resources"),
        (Self::Jobs, "Jobs"),
        (Self::Workers, "Workers"),
        (Self::Schedules, "Schedules"),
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
        }
    }
}

/// One request for a page.
pub(crate) struct Visit<'a> {
    pub(crate) site: &'a Site,
    pub(crate) params: &'a Params,
    pub(crate) refusal: Option<&'a Refusal>,
}

/// A page without the layout around it.
#[derive(Clone)]
pub(crate) struct Content {
    pub(crate) status: StatusCode,
    pub(crate) title: String,
    pub(crate) html: String,
}

impl Content {
    fn new(title: impl Into<String>, page: &impl Template) -> Result<Self, Fault> {
        Ok(Self { status: StatusCode::OK, title: title.into(), html: page.render()? })
    }
}

impl From<Fault> for Content {
    fn from(fault: Fault) -> Self {
        let title = fault.status.canonical_reason().unwrap_or("Error");
        let html = FaultPage { title, message: text::sentence(&fault.message) }.to_string();
        Self { status: fault.status, title: title.to_owned(), html }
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
