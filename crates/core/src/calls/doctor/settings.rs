//! Declared settings that hold on, although no live worker names them.

use itertools::Itertools;

use super::Finding;
use crate::{Client, Error, calls::limits::Declared, connection::transaction::query_json};

pub(super) async fn check(client: &Client) -> Result<Vec<Finding>, Error> {
    let sql = client.sql(include_str!("../../../sql/queries/unnamed_settings.sql"));
    let unnamed: Vec<Declared> = query_json(&mut client.database(), &sql, &[]).await?;
    let by_queue = unnamed.chunk_by(|one, next| one.place.queue == next.place.queue);
    Ok(Finding::ok("settings", "A live worker names every declared setting.").unless(by_queue.filter_map(finding)))
}

fn finding(settings: &[Declared]) -> Option<Finding> {
    let owner = settings.first()?.place.owner();
    let values = settings.iter().map(|it| format!("{} = {}", it.place.setting(), it.place.show(it.value.as_ref())));
    let names = settings.iter().map(|it| shell_word(&it.place.setting()));
    let end_of_flags = if owner.name().starts_with('-') { "-- " } else { "" };
    Some(Finding::warning(
        "settings",
        format!("The {owner} has declared settings that no live worker names: {}.", values.format(", ")),
        format!(
            "They stay in force, as they should if their workers are only stopped. To remove them, run \
             `evenkeel {} forget {end_of_flags}{} {}`.",
            owner.noun(),
            shell_word(owner.name()),
            names.format(" ")
        ),
    ))
}

fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
