//! What a search for a group finds in the other installations.

use crate::{
    fault::Fault,
    params::link,
    parts::{Cell, Table, Tone},
    site::Site,
    text,
    visit::Visit,
};

/// `None` if nothing is searched for, or there is no other installation.
pub(super) async fn search(visit: &Visit<'_>) -> Option<Table> {
    let sites = visit.sites;
    let prefix = visit.params.get("prefix").filter(|_| sites.are_several())?;
    let is_here = |site: &Site| site.path == visit.site.path;
    let found =
        sites.read_each(|site| async move { if is_here(site) { Ok(None) } else { find(site, prefix).await } }).await;
    let row = |(site, found): (&Site, Result<Option<Cell>, Fault>)| {
        let unsearched =
            |fault: Fault| Some(Cell::badge("not searched", Tone::Bad).note(text::sentence(&fault.message)));
        Some(vec![Cell::text(site.client.name()), found.unwrap_or_else(unsearched)?])
    };
    let rows = found.into_iter().filter_map(row).collect();
    Some(Table::new(&["Installation", "Found"], rows, "No other installation has such a group."))
}

async fn find(site: &Site, prefix: &str) -> Result<Option<Cell>, Fault> {
    let there = |page, field| format!("../{}/{}", site.path, link(page, &[(field, prefix)]));
    if !site.client.search_groups(None).spellings(prefix).await?.is_empty() {
        return Ok(Some(Cell::text("Groups that begin so").link(there("groups", "prefix"))));
    }
    let has_history = site.client.jobs().group(prefix).count().up_to(1).await?.get() > 0;
    Ok(has_history.then(|| Cell::text("Finished jobs of exactly this key").link(there("jobs", "group"))))
}
