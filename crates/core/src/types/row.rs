use std::borrow::Cow;

/// A valid job, with each value as the database takes it.
pub(crate) struct Row {
    pub(crate) queue: Cow<'static, str>,
    pub(crate) kind: Cow<'static, str>,
    pub(crate) group_key: String,
    pub(crate) payload: String,
    pub(crate) priority: Option<String>,
    pub(crate) run_at: Option<String>,
    pub(crate) delay: Option<String>,
    pub(crate) options: Option<String>,
    /// Also among the options.
    pub(crate) unique_key: Option<String>,
    /// By a debounce or by prerequisites.
    pub(crate) is_held_back: bool,
    /// Set where the id was drawn ahead of the insert.
    pub(crate) id: Option<String>,
}
