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

use futures::FutureExt;

use crate::{content::Content, fault::Fault, page::Page, visit::Visit};

pub(crate) async fn read(page: Page, visit: &Visit<'_>) -> Result<Content, Fault> {
    let read = match page {
        Page::Queues => queues::read(visit).boxed(),
        Page::Queue => queue::read(visit).boxed(),
        // It reads from several installations, and takes its turn at each.
        Page::Groups => return groups::read(visit).await,
        Page::Group => group::read(visit).boxed(),
        Page::Resources => resources::read(visit).boxed(),
        Page::Resource => resource::read(visit).boxed(),
        Page::Key => key::read(visit).boxed(),
        Page::Jobs => jobs::read(visit).boxed(),
        Page::Job => job::read(visit).boxed(),
        Page::Workers => workers::read(visit).boxed(),
        Page::Schedules => schedules::read(visit).boxed(),
        Page::Usage => usage::read(visit).boxed(),
    };
    visit.site.read(read).await
}
