use std::{cmp::Reverse, collections::BTreeMap};

use evenkeel_core::{Client, GroupInfo};
use serde_json::{Value, json};

use super::view::to_json;
use crate::{
    app::{App, shell_word},
    failure::Result,
    guard::{IfNew, keys_that_begin_alike, known_queue, queue_names},
    output::{Table, text},
    paging,
};

const HEADINGS: [&str; 10] =
    ["QUEUE", "GROUP", "TIER", ">RUNNING", ">LIMIT", ">READY", ">SCHEDULED", ">OLDEST WAIT", "RATE", "NOTES"];
const MOST_LONGEST_WAITING: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The queue's name. Without it, every queue
    queue: Option<String>,
    /// Only keys that begin with exactly this
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// Up to 100 groups of each queue that have waited longest, longest first
    #[arg(long, conflicts_with_all = ["prefix", "after"])]
    waiting: bool,
    /// The most groups of each queue
    #[arg(long, short = 'n', default_value = "50", value_parser = paging::limit(), value_name = "NUMBER")]
    limit: usize,
    /// Go on after this key
    #[arg(long, value_name = "KEY", requires = "queue")]
    after: Option<String>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let queues = match &self.queue {
            Some(queue) => known_queue(app, queue, IfNew::Refuse).await.map(|_| vec![queue.clone()])?,
            None => queue_names(app).await?,
        };
        let (mut groups, mut next) = (Vec::new(), BTreeMap::new());
        for queue in &queues {
            let (page, cursor) = self.read(app, queue).await?;
            groups.extend(page.into_iter().map(|group| (queue.as_str(), group)));
            next.extend(cursor.map(|cursor| (queue.as_str(), cursor)));
        }
        if self.waiting {
            groups.sort_by_key(|(_, group)| Reverse(group.oldest_wait().get()));
        }

        let values: Value = groups.iter().map(|(queue, group)| to_json(queue, group)).collect();
        let table = Table::new(HEADINGS, groups.iter().map(|(queue, group)| row(queue, group)));
        app.output.show(&json!({ "groups": values, "next": next }), table)?;
        for (queue, cursor) in next {
            app.output.note(format!("The queue {queue:?} has more: name it, and add --after={}", shell_word(&cursor)));
        }
        match &self.prefix {
            Some(prefix) if groups.is_empty() && self.after.is_none() => explain_absence(app, &queues, prefix).await,
            _ => Ok(()),
        }
    }

    async fn read(&self, app: &App, queue: &str) -> Result<(Vec<GroupInfo>, Option<String>)> {
        let queue = app.client.queue(queue);
        if self.waiting {
            return Ok((queue.longest_waiting_groups(self.limit.min(MOST_LONGEST_WAITING)).await?, None));
        }
        let listing = queue.groups().prefix(self.prefix.as_deref().unwrap_or_default());
        paging::up_to(self.limit, listing, self.after.clone()).await
    }
}

/// One group, in each queue where it has unfinished jobs or settings.
pub(crate) async fn find(client: &Client, key: &str) -> Result<(Value, String)> {
    let mut found = Vec::new();
    for queue in paging::all(client.queues()).await? {
        let first = client.queue(queue.name()).groups().prefix(key).limit(1).await?.into_items();
        found
            .extend(first.into_iter().filter(|group| group.key() == key).map(|group| (queue.name().to_owned(), group)));
    }
    let holds = client.group(key).holds().await?;
    let mut page = match found[..] {
        [] => text::line(&format!("The group {key:?} has neither unfinished jobs nor settings in any queue here.")),
        _ => Table::new(HEADINGS, found.iter().map(|(queue, group)| row(queue, group))).to_string(),
    };
    page.extend(holds.iter().map(|hold| text::line(&format!("It is held as {:?}.", hold.name()))));
    let groups: Value = found.iter().map(|(queue, group)| to_json(queue, group)).collect();
    Ok((json!({ "groups": groups, "holds": holds }), page))
}

async fn explain_absence(app: &App, queues: &[String], prefix: &str) -> Result {
    let absence = format!("No group with unfinished jobs or settings begins with exactly {prefix:?}.");
    for queue in queues {
        if let Some(key) = keys_that_begin_alike(&app.client.queue(queue), prefix).await?.first() {
            app.output.note(format!("{absence} Did you mean {key:?}?"));
            return Ok(());
        }
    }
    app.output.note(format!("{absence} `job list --group` also finds finished jobs."));
    Ok(())
}

fn row(queue: &str, group: &GroupInfo) -> [String; 10] {
    let limit = group.concurrency().get();
    [
        queue.to_owned(),
        group.key().to_owned(),
        text::or_dash(group.tier()),
        group.running().to_string(),
        limit.to_string(),
        group.ready().to_string(),
        group.scheduled().to_string(),
        text::wait(group.oldest_wait()),
        group.rate().get().to_string(),
        text::remarks([
            (!group.holds().is_empty(), "held"),
            (group.is_paused(), "paused"),
            (group.snoozed_until().is_some(), "snoozed"),
            (limit.get().is_some_and(|limit| group.running() >= u64::from(limit)), "at limit"),
            (group.throttled_until().is_some(), "throttled"),
            (group.is_failing(), "failing"),
        ]),
    ]
}
