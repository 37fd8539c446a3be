//! Before an operator vouches that a worker is dead.

use askama::Template;

use super::Answer;
use crate::{content::Content, fault::Fault, page::Page, pages::workers, parts::Table, text, visit::Visit};

#[derive(Template)]
#[template(path = "question/rescue.html")]
struct QuestionPage {
    name: String,
    running: String,
    answer: Answer,
    worker: Table,
}

pub(super) async fn ask(visit: &Visit<'_>) -> Result<Content, Fault> {
    let id = visit.params.worker_id("worker")?;
    let workers = visit.site.workers().await?;
    let worker = workers.iter().find(|worker| worker.id() == id).ok_or_else(|| Fault::no_worker(id))?;
    let deed = "it is dead: rescue its jobs".to_owned();
    let answer = Answer::new(Page::Workers, &visit.params.without(&["worker"]), "rescue", deed);
    let page = QuestionPage {
        name: text::visible(worker.name()),
        running: text::plural(worker.running().into(), "running job"),
        answer: answer.with("worker", id.to_string()),
        worker: workers::table(std::slice::from_ref(worker)).with_offers(false),
    };
    Content::new("Is this worker dead?", &page)
}
