//! What can be done to all the jobs that match a filter.

use evenkeel_core::{ChangeMany, JobEdit, JobFilter};

use crate::{edit::Edit, fault::Fault, filter::job_filter, params::Params, site::Site};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Retry,
    Cancel,
    Edit,
}

impl Verb {
    pub(crate) fn of_action(action: &str) -> Result<Self, Fault> {
        let verb = [Self::Retry, Self::Cancel, Self::Edit].into_iter().find(|verb| verb.action() == action);
        verb.ok_or_else(|| Fault::unknown_action(action))
    }

    pub(crate) fn action(self) -> &'static str {
        match self {
            Self::Retry => "retry",
            Self::Cancel => "cancel",
            Self::Edit => "edit",
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Retry => "Retry",
            Self::Cancel => "Cancel",
            Self::Edit => "Edit",
        }
    }

    pub(super) fn past(self) -> &'static str {
        match self {
            Self::Retry => "Retried",
            Self::Cancel => "Cancelled",
            Self::Edit => "Edited",
        }
    }
}

/// A change of the jobs that an address selects.
pub(crate) struct JobsChange {
    pub(crate) verb: Verb,
    pub(crate) filter: JobFilter,
    /// Empty unless the verb is `Edit`.
    pub(crate) edit: Edit,
}

impl JobsChange {
    pub(crate) async fn read(site: &Site, verb: Verb, params: &Params, fields: &Params) -> Result<Self, Fault> {
        params.require("state")?;
        let filter = job_filter(&site.client, params)?;
        let edit = if verb == Verb::Edit { Edit::read(site, fields, "to").await? } else { Edit::default() };
        if verb == Verb::Edit && edit.is_empty() {
            return Err(Fault::invalid("nothing is typed, so there is nothing to change"));
        }
        Ok(Self { verb, filter, edit })
    }

    pub(crate) fn of_all(&self) -> ChangeMany<'static> {
        match self.verb {
            Verb::Retry => self.filter.retry(),
            Verb::Cancel => self.filter.cancel(),
            Verb::Edit => self.filter.edit(JobEdit::from(&self.edit)),
        }
    }
}
