use std::{cmp::Reverse, collections::BTreeMap};

use evenkeel_core::{Client, GroupInfo, GroupSearch};
use serde_json::{Value, json};

use super::view::to_json;
use crate::{
    app::{App, shell_word},
    failure::Result,
    guard::{IfNew, keys_that_begin_alike, known_queue},
    output::{Table, text},
    paging::{self, LARGEST_PAGE},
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
        if let Some(queue) = &self.queue {
            known_queue(app, queue, IfNew::Refuse).await?;
        }
        let search = app.client.search_groups(self.queue.as_deref());
        let queues = self.read(app, search).await?;
        let (mut groups, mut next) = (Vec::new(), BTreeMap::new());
        for (queue, (listed, cursor)) in &queues {
            groups.extend(listed.iter().map(|group| (queue, group)));
            next.extend(cursor.as_ref().map(|cursor| (queue, cursor)));
        }
        if self.waiting {
            groups.sort_by_key(|(_, group)| Reverse(group.oldest_wait().get()));
        }

        let values: Value = groups.iter().map(|(queue, group)| to_json(queue, group)).collect();
        let table = Table::new(HEADINGS, groups.iter().map(|(queue, group)| row(queue, group)));
        app.output.show(&json!({ "groups": values, "next": next }), table)?;
        for (queue, cursor) in next {
            app.output.note(format!("The queue {queue:?} has more: name it, and add --after={}", shell_word(cursor)));
        }
        match &self.prefix {
            Some(prefix) if groups.is_empty() && self.after.is_none() => explain_absence(app, search, prefix).await,
            _ => Ok(()),
        }
    }

    /// Each queue's groups, and a cursor if it has more.
    async fn read(
        &self,
        app: &App,
        search: GroupSearch<'_>,
    ) -> Result<BTreeMap<String, (Vec<GroupInfo>, Option<String>)>> {
        if self.waiting {
            let found = search.longest_waiting(self.limit.min(MOST_LONGEST_WAITING)).await?;
            return Ok(found.into_iter().map(|(queue, groups)| (queue, (groups, None))).collect());
        }
        let prefix = self.prefix.as_deref().unwrap_or_default();
        let read_on = async |queue: &str, limit, cursor| {
            paging::up_to(limit, app.client.queue(queue).groups().prefix(prefix), cursor).await
        };
        if let Some(queue) = &self.queue {
            return Ok([(queue.clone(), read_on(queue, self.limit, self.after.clone()).await?)].into());
        }
        let mut queues = BTreeMap::new();
        for (queue, page) in search.first_pages(prefix, self.limit.min(LARGEST_PAGE)).await? {
            let (mut cursor, mut groups) = (page.cursor(), page.into_items());
            if cursor.is_some() && groups.len() < self.limit {
                let more;
                (more, cursor) = read_on(&queue, self.limit - groups.len(), cursor).await?;
                groups.extend(more);
            }
            queues.insert(queue, (groups, cursor));
        }
        Ok(queues)
    }
}

/// One group, in each queue where it has unfinished jobs or settings.
pub(crate) async fn find(client: &Client, key: &str) -> Result<(Value, String)> {
    let found = client.search_groups(None).find(key).await?;
    let holds = client.group(key).holds().await?;
    let mut page = if found.is_empty() {
        text::line(&format!("The group {key:?} has neither unfinished jobs nor settings in any queue here."))
    } else {
        Table::new(HEADINGS, found.iter().map(|(queue, group)| row(queue, group))).to_string()
    };
    page.extend(holds.iter().map(|hold| text::line(&format!("It is held as {:?}.", hold.name()))));
    let groups: Value = found.iter().map(|(queue, group)| to_json(queue, group)).collect();
    Ok((json!({ "groups": groups, "holds": holds }), page))
}

async fn explain_absence(app: &App, search: GroupSearch<'_>, prefix: &str) -> Result {
    let advice = match keys_that_begin_alike(search, prefix).await?.first() {
        Some(key) => format!("Did you mean {key:?}?"),
        None => "`job list --group` also finds finished jobs.".to_owned(),
    };
    app.output.note(format!("No group with unfinished jobs or settings begins with exactly {prefix:?}. {advice}"));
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
