use std::time::Duration;

use super::{options::Options, validate};
use crate::{Error, Unique};

/// What code declares about one kind of job: its name, its queue and how it is run.
///
/// `#[derive(Job)]` builds this from the `#[job(..)]` attribute. Build one yourself to implement
/// [`Job`](crate::Job) or a handler by hand.
///
/// ```
/// # use evenkeel_core::Kind;
/// const EXPORT: Kind = Kind::new("export").with_queue("exports").with_max_attempts(5);
/// assert_eq!(EXPORT.queue(), "exports");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Kind {
    name: &'static str,
    queue: &'static str,
    aliases: &'static [&'static str],
    max_attempts: u32,
    timeout: Option<Duration>,
    priority: i16,
    keep_running: bool,
    hold_sequence: bool,
    at_most_once: bool,
    on_dead: Option<&'static Kind>,
    topic: Option<&'static str>,
    owner: &'static str,
    unique: Unique,
    deadline: Option<Duration>,
    resources: &'static [&'static str],
}

impl Kind {
    pub(crate) const DEFAULT_MAX_ATTEMPTS: u32 = 20;

    /// A kind on the queue `default`, with 20 attempts of at most 15 minutes each.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            queue: "default",
            aliases: &[],
            max_attempts: Self::DEFAULT_MAX_ATTEMPTS,
            timeout: Some(Duration::from_secs(15 * 60)),
            priority: 0,
            keep_running: false,
            hold_sequence: false,
            at_most_once: false,
            on_dead: None,
            topic: None,
            owner: "",
            unique: Unique::until_started(),
            deadline: None,
            resources: &[],
        }
    }

    /// Puts jobs of this kind on `queue`.
    pub const fn with_queue(mut self, queue: &'static str) -> Self {
        self.queue = queue;
        self
    }

    /// Also serves jobs that were stored under these earlier names.
    pub const fn with_aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    /// Lets a job die once this many attempts have failed.
    pub const fn with_max_attempts(mut self, max_attempts: u32) -> Self {
        self.max_attempts = max_attempts;
        self
    }

    /// Stops a handler after this long, or never.
    pub const fn with_timeout(mut self, timeout: Option<Duration>) -> Self {
        self.timeout = timeout;
        self
    }

    /// Gives jobs that are enqueued from Rust this priority within their group. Larger goes first.
    pub const fn with_priority(mut self, priority: i16) -> Self {
        self.priority = priority;
        self
    }

    /// Lets handlers go on when their worker cannot renew its lease.
    ///
    /// This gives up the strict limit: another worker may start the same job meanwhile.
    pub const fn with_keep_running(mut self, keep_running: bool) -> Self {
        self.keep_running = keep_running;
        self
    }

    /// Makes a dead job hold up the rest of its sequence, until it is retried, cancelled or deleted.
    pub const fn with_hold_sequence(mut self, hold_sequence: bool) -> Self {
        self.hold_sequence = hold_sequence;
        self
    }

    /// Never starts a job a second time, not even after a crash or a shutdown. It is dead instead.
    pub const fn with_at_most_once(mut self, at_most_once: bool) -> Self {
        self.at_most_once = at_most_once;
        self
    }

    /// Enqueues a job of the kind `follow_up`, with the same payload and group, for each job that dies.
    ///
    /// If that payload does not fit the follow-up's type, the type is read from `null`. So `struct Died(Option<Export>)`
    /// is told of every death, also of one that the payload itself caused. A follow-up can have no deadline.
    pub const fn with_on_dead(mut self, follow_up: &'static Kind) -> Self {
        self.on_dead = Some(follow_up);
        self
    }

    /// Subscribes the kind to `topic`, each of whose messages becomes the payload of one job.
    pub const fn with_topic(mut self, topic: &'static str) -> Self {
        self.topic = Some(topic);
        self
    }

    /// Says whose subscriber this is. Two of one kind in different queues each get every message if their owners differ, and
    /// are otherwise one that has moved. Of a path, only the part before the first `::` counts, so `module_path!()`, which
    /// the derive gives, names the crate.
    pub const fn with_owner(mut self, owner: &'static str) -> Self {
        self.owner = owner;
        self
    }

    /// Has jobs hold the unique key that their type or a Rust producer gives them by this rule.
    pub const fn with_unique(mut self, unique: Unique) -> Self {
        self.unique = unique;
        self
    }

    /// Gives jobs that are enqueued from Rust a deadline this long after they are first due, or none.
    pub const fn with_deadline(mut self, deadline: Option<Duration>) -> Self {
        self.deadline = deadline;
        self
    }

    /// Names the resources that jobs of this kind use, so that a worker refuses to start while one is undefined.
    pub const fn with_resources(mut self, resources: &'static [&'static str]) -> Self {
        self.resources = resources;
        self
    }

    /// The name that is stored with each job.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The queue that jobs of this kind wait in.
    pub const fn queue(&self) -> &'static str {
        self.queue
    }

    /// Earlier names of this kind.
    pub const fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// How many attempts a job gets, unless it has a number of its own. One that runs at most once gets 1.
    pub const fn max_attempts(&self) -> u32 {
        if self.at_most_once { 1 } else { self.max_attempts }
    }

    /// How long one attempt may take, unless the job has a timeout of its own.
    pub const fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// The priority of new jobs.
    pub const fn priority(&self) -> i16 {
        self.priority
    }

    /// Whether handlers go on when their worker cannot renew its lease.
    pub const fn keeps_running(&self) -> bool {
        self.keep_running
    }

    /// Whether a dead job holds up the rest of its sequence.
    pub const fn holds_sequence(&self) -> bool {
        self.hold_sequence
    }

    /// Whether a job is never started a second time.
    pub const fn is_at_most_once(&self) -> bool {
        self.at_most_once
    }

    /// The kind of the job that follows one that dies.
    pub const fn on_dead(&self) -> Option<&'static Kind> {
        self.on_dead
    }

    /// The topic that the kind subscribes to.
    pub const fn topic(&self) -> Option<&'static str> {
        self.topic
    }

    /// The rule by which new jobs hold their unique key.
    pub const fn unique(&self) -> Unique {
        self.unique
    }

    /// How long after it is first due a new job is still worth starting.
    pub const fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    /// The resources that jobs of this kind use.
    pub const fn resources(&self) -> &'static [&'static str] {
        self.resources
    }

    /// The name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    pub(crate) fn owner(&self) -> &'static str {
        self.owner.split_once("::").map_or(self.owner, |(first, _)| first)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        validate::name("queue", self.queue)?;
        self.topic.map(|topic| validate::name("topic", topic)).transpose()?;
        let mut options = Options {
            max_attempts: Some(self.max_attempts),
            timeout_ms: self.timeout.map(validate::to_ms),
            deadline_ms: self.deadline.map(validate::to_ms),
            ..Options::default()
        };
        options.validate()?;
        self.unique.write_to(&mut options)?;
        self.resources.iter().try_for_each(|resource| validate::name("resource", resource))?;
        self.names().try_for_each(|name| validate::name("kind", name))
    }
}
