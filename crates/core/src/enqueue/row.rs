use std::borrow::Cow;

/// A valid job, with each value as the database takes it.
pub(super) struct Row {
    pub(super) queue: Cow<'static, str>,
    pub(super) kind: Cow<'static, str>,
    pub(super) group_key: String,
    pub(super) payload: String,
    pub(super) priority: Option<String>,
    pub(super) run_at: Option<String>,
    pub(super) delay: Option<String>,
    pub(super) options: Option<String>,
    /// Also among the options.
    pub(super) unique_key: Option<String>,
    pub(super) is_debounced: bool,
    /// Set where the id was drawn ahead of the insert.
    pub(super) id: Option<String>,
}
