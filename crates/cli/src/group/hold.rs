use evenkeel_core::Hold;
use serde_json::json;

use crate::{
    app::{App, shell_word},
    failure::{Failure, Result},
    guard::{IfNew, known_group},
    output::{Table, text},
    paging, parse,
};

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The group's key
    #[arg(value_parser = parse::key, allow_negative_numbers = true)]
    group: String,
    /// The hold's name, such as `unpaid`
    name: String,
}

impl Named {
    pub(super) async fn hold(self, app: &App, create: bool) -> Result {
        let Self { group, name } = &self;
        known_group(app, None, group, IfNew::create(create)).await?;
        let is_new = app.client.group(group).hold(name).await?;
        let release = app.command("group release", &[group, name], "");
        let already = if is_new { "" } else { "already " };
        let holds = app.client.group(group).holds().await?;
        let message =
            format!("The group {group:?} is {already}held as {name:?} in every queue. End that with `{release}`.");
        app.output.say(&json!({ "group": group, "changed": is_new, "holds": holds }), message)
    }

    pub(super) async fn release(self, app: &App) -> Result {
        let Self { group, name } = &self;
        let was_held = app.client.group(group).release(name).await?;
        let holds = app.client.group(group).holds().await?;
        let names: Vec<_> = holds.iter().map(Hold::name).collect();
        let left =
            if holds.is_empty() { "It has no hold".to_owned() } else { format!("It is still held as {names:?}") };
        if !was_held {
            return Err(Failure::not_found(format!("the group {group:?} is not held as {name:?}. {left}")));
        }
        let message = format!("Released {name:?} of the group {group:?}. {left}.");
        app.output.say(&json!({ "group": group, "changed": true, "holds": holds }), message)
    }
}

#[derive(clap::Args)]
pub(crate) struct List {
    /// Only keys that begin with exactly this
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// The most groups
    #[arg(long, short = 'n', default_value = "50", value_parser = paging::limit(), value_name = "NUMBER")]
    limit: usize,
    /// Go on after this key
    #[arg(long, value_name = "KEY")]
    after: Option<String>,
}

impl List {
    pub(super) async fn run(self, app: &App) -> Result {
        let listing = app.client.held_groups().prefix(self.prefix.unwrap_or_default());
        let (groups, next) = paging::up_to(self.limit, listing, self.after).await?;
        let rows = groups.iter().flat_map(|group| {
            group.holds().iter().map(|hold| [group.key().to_owned(), hold.name().to_owned(), text::time(hold.since())])
        });
        app.output.show(&json!({ "groups": groups, "next": next }), Table::new(["GROUP", "HOLD", "SINCE"], rows))?;
        if let Some(cursor) = next {
            app.output.note(format!("There are more: add --after={}", shell_word(&cursor)));
        }
        Ok(())
    }
}
