//! The keys and uses that a job's type gives it, for a job that was stored without them.
//!
//! Only Rust code that has the type can read them from the payload. So whoever claims such a job puts it back with them.

use serde_json::json;

use crate::{
    Error, Job,
    types::{claimed::Claimed, options::Options, outcome::Ending, uses, validate},
};

/// Which keys a job lacks, of those that its type may have.
#[derive(Default)]
struct Missing {
    group: bool,
    sequence: bool,
    unique_key: bool,
}

impl Claimed {
    /// Whether the payload must be read to know that the job may start.
    pub fn may_lack_keys_of<J: Job>(&self) -> bool {
        let Missing { group, sequence, unique_key } = self.missing_keys::<J>();
        J::MAY_HAVE_USES || group || sequence || (unique_key && J::KIND.unique().outlasts_start())
    }

    /// The ending that puts this job back with those keys and uses of `job`, its payload, that it lacks. `None` if it may start.
    pub fn put_back_with_keys_of<J: Job>(&self, job: &J) -> Result<Option<Ending>, Error> {
        self.keys_to_add(job)
            .map(|keys| keys.map(|keys| Ending::PutBack { keys }))
            .map_err(|fault| fault.while_trying(format_args!("give the job the keys in its payload")))
    }

    fn keys_to_add<J: Job>(&self, job: &J) -> Result<Option<String>, Error> {
        let missing = self.missing_keys::<J>();
        let group_key = missing.group.then(|| job.group()).flatten();
        group_key.as_deref().map(validate::group_key).transpose()?;
        let mut options = Options::default();
        if let Some(key) = missing.sequence.then(|| job.sequence()).flatten() {
            options.set_sequence_key(key)?;
        }
        options.uses = uses::completed(self.uses(), job.uses())?.unwrap_or_default();
        // A key that is held only until the job starts is no reason to put that start off.
        let must_wait = group_key.is_some() || options != Options::default() || J::KIND.unique().outlasts_start();
        if let Some(key) = (missing.unique_key && must_wait).then(|| job.unique_key()).flatten() {
            options.set_unique_key(key, None, Some(&J::KIND))?;
        }
        let has_keys = group_key.is_some() || options != Options::default();
        Ok(has_keys.then(|| json!({ "group_key": group_key, "options": options }).to_string()))
    }

    fn missing_keys<J: Job>(&self) -> Missing {
        let options = self.options.as_deref();
        if options.is_some_and(|options| options.keys_are_final) {
            return Missing::default();
        }
        Missing {
            group: J::MAY_HAVE_GROUP && self.group.is_none(),
            sequence: J::MAY_HAVE_SEQUENCE && options.is_none_or(|options| options.sequence_key.is_none()),
            unique_key: J::MAY_HAVE_UNIQUE_KEY && options.is_none_or(|options| options.unique_key.is_none()),
        }
    }
}
