use std::fmt;

/// What one check of [`Client::diagnose`](crate::Client::diagnose) found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    check: &'static str,
    severity: Severity,
    summary: String,
    advice: Option<String>,
}

/// How much a [`Finding`] matters. The worse is the greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Nothing needs doing.
    Ok,
    /// Jobs run, but later or more slowly than they could, or wait because someone said so.
    Warning,
    /// Jobs do not run, or the database will only get slower.
    Problem,
}

impl Severity {
    /// `ok`, `warning` or `problem`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Problem => "problem",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Finding {
    /// The check: `server`, `schema`, `listen`, `snapshots`, `autovacuum`, `bloat`, `queues`, `resources`, `topics` or
    /// `settings`. More may come.
    pub fn check(&self) -> &str {
        self.check
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What was found, in words.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// What to do next, unless all is well.
    pub fn advice(&self) -> Option<&str> {
        self.advice.as_deref()
    }

    pub(super) fn ok(check: &'static str, summary: impl Into<String>) -> Self {
        Self { check, severity: Severity::Ok, summary: summary.into(), advice: None }
    }

    pub(super) fn warning(check: &'static str, summary: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { check, severity: Severity::Warning, summary: summary.into(), advice: Some(advice.into()) }
    }

    pub(super) fn problem(check: &'static str, summary: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { severity: Severity::Problem, ..Self::warning(check, summary, advice) }
    }

    /// The faults, or this if there are none.
    pub(super) fn unless(self, faults: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let faults: Vec<_> = faults.into_iter().collect();
        if faults.is_empty() { vec![self] } else { faults }
    }
}
