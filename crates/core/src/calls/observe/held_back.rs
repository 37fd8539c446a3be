/// Why ready jobs could not start even if there were slots. A job counts under the first of these that holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HeldBack {
    /// The queue is paused.
    QueuePaused,
    /// Their group is held in every queue.
    GroupHeld,
    /// Their group is paused.
    GroupPaused,
    /// Their group is snoozed.
    GroupSnoozed,
    /// No live worker serves their kind.
    Unserved,
    /// They are behind another job of their sequence.
    Sequence,
    /// A key of a resource has no room for them.
    Resource,
    /// Their group's limit has no room for them.
    GroupAtLimit,
    /// Their group's rate has no room for them.
    GroupThrottled,
    /// The queue's cap has no room for them.
    QueueAtLimit,
    /// The queue's rate has no room for them.
    QueueThrottled,
}

impl HeldBack {
    /// Every cause, in their order.
    pub const ALL: &[Self] = &[
        Self::QueuePaused,
        Self::GroupHeld,
        Self::GroupPaused,
        Self::GroupSnoozed,
        Self::Unserved,
        Self::Sequence,
        Self::Resource,
        Self::GroupAtLimit,
        Self::GroupThrottled,
        Self::QueueAtLimit,
        Self::QueueThrottled,
    ];

    /// The word for the cause in SQL and in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::QueuePaused => "queue_paused",
            Self::GroupHeld => "group_held",
            Self::GroupPaused => "group_paused",
            Self::GroupSnoozed => "group_snoozed",
            Self::Unserved => "unserved",
            Self::Sequence => "sequence",
            Self::Resource => "resource",
            Self::GroupAtLimit => "group_at_limit",
            Self::GroupThrottled => "group_throttled",
            Self::QueueAtLimit => "queue_at_limit",
            Self::QueueThrottled => "queue_throttled",
        }
    }
}
