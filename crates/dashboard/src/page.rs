//! Which pages there are, and where.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Page {
    Queues,
    Queue,
    Groups,
    Group,
    Resources,
    Resource,
    Key,
    Jobs,
    Job,
    Workers,
    Schedules,
    Usage,
}

impl Page {
    pub(crate) const ALL: [Self; 12] = [
        Self::Queues,
        Self::Queue,
        Self::Groups,
        Self::Group,
        Self::Resources,
        Self::Resource,
        Self::Key,
        Self::Jobs,
        Self::Job,
        Self::Workers,
        Self::Schedules,
        Self::Usage,
    ];
    pub(crate) const SECTIONS: [(Self, &str); 7] = [
        (Self::Queues, "Queues"),
        (Self::Groups, "Groups"),
        (Self::Resources, "Resources"),
        (Self::Jobs, "Jobs"),
        (Self::Workers, "Workers"),
        (Self::Schedules, "Schedules"),
        (Self::Usage, "Usage"),
    ];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Queues => "queues",
            Self::Queue => "queue",
            Self::Groups => "groups",
            Self::Group => "group",
            Self::Resources => "resources",
            Self::Resource => "resource",
            Self::Key => "key",
            Self::Jobs => "jobs",
            Self::Job => "job",
            Self::Workers => "workers",
            Self::Schedules => "schedules",
            Self::Usage => "usage",
        }
    }

    pub(crate) fn section(self) -> Self {
        match self {
            Self::Queue => Self::Queues,
            Self::Group => Self::Groups,
            Self::Resource | Self::Key => Self::Resources,
            Self::Job => Self::Jobs,
            list => list,
        }
    }

    pub(crate) fn has_forms(self) -> bool {
        matches!(self, Self::Queue | Self::Group | Self::Resource | Self::Key | Self::Jobs | Self::Job | Self::Workers)
    }
}
