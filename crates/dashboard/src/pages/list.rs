use askama::Template;

use crate::parts::Table;

/// A page that is one table.
#[derive(Template)]
#[template(path = "list.html")]
pub(super) struct ListPage {
    pub(super) title: &'static str,
    pub(super) table: Table,
}
