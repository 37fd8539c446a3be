//! Before kinds move to another queue.

use askama::Template;
use evenkeel_core::JobState;

use super::{
    Answer,
    draft::{self, Draft},
};
use crate::{
    bulk::KindMove,
    content::Content,
    fault::Fault,
    page::Page,
    pages::jobs,
    parts::{Field, Input},
    text,
    visit::Visit,
};

#[derive(Template)]
#[template(path = "question/kinds.html")]
struct QuestionPage {
    title: String,
    change: KindMove,
    waiting: String,
    answer: Answer,
}

pub(super) fn draft(visit: &Visit<'_>) -> Result<Draft, Fault> {
    let typed = draft::typed(visit);
    Ok(Draft {
        page: Page::Queue,
        action: "move",
        title: "Move kinds",
        lead: format!("From the queue {:?}, with their waiting jobs and schedules.", visit.params.require("queue")?),
        fields: vec![
            Field::new(typed, "kinds", "Kinds, one on each line", Input::Lines),
            Field::new(typed, "to", "To the queue", Input::Line("")),
            Field::of_new_queue(typed),
        ],
        hint: "Kinds that share a sequence must move together. A move to this same queue ends an earlier move.",
    })
}

pub(super) async fn ask(visit: &Visit<'_>) -> Result<Content, Fault> {
    let change = KindMove::read(visit.site, visit.params, visit.params).await?;
    let states = JobState::ALL.iter().copied().filter(|state| state.is_waiting());
    let waiting = visit.site.client.jobs().queue(&change.from).states(states);
    let waiting = change.kinds.iter().fold(waiting, |jobs, kind| jobs.kind(kind));
    let kinds = text::plural(change.kinds.len() as u64, "kind");
    let (title, deed) = if change.is_end() {
        (format!("End the move of {kinds}?"), "end the move".to_owned())
    } else {
        (format!("Move {kinds}?"), format!("move {kinds}"))
    };
    let answer = Answer::new(Page::Queue, visit.params, "move", deed);
    let page = QuestionPage { title, change, waiting: jobs::count(&waiting).await?, answer };
    Content::new(&page.title, &page)
}
