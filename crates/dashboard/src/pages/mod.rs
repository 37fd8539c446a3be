//! One module for each page, which reads what it shows and fills its template.

mod elsewhere;
mod group;
mod groups;
mod job;
mod job_table;
mod jobs;
mod key;
mod list;
mod question;
mod queue;
mod queues;
mod resource;
mod resources;
mod schedules;
mod usage;
mod workers;

pub(crate) use elsewhere::find_elsewhere;

use crate::{content::Content, fault::Fault, page::Page, visit::Visit};

pub(crate) async fn read(page: Page, visit: &Visit<'_>) -> Result<Content, Fault> {
    match page {
        Page::Queues => queues::read(visit).await,
        Page::Queue => queue::read(visit).await,
        Page::Groups => groups::read(visit).await,
        Page::Group => group::read(visit).await,
        Page::Resources => resources::read(visit).await,
        Page::Resource => resource::read(visit).await,
        Page::Key => key::read(visit).await,
        Page::Jobs => jobs::read(visit).await,
        Page::Job => job::read(visit).await,
        Page::Workers => workers::read(visit).await,
        Page::Schedules => schedules::read(visit).await,
        Page::Usage => usage::read(visit).await,
    }
}
