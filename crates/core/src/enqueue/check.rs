use crate::{Error, NewJob, options::Options};

impl NewJob {
    /// Says now what enqueueing this job would refuse it for, as when each of many comes from a line of a file.
    pub fn validate(&self) -> Result<(), Error> {
        self.clone().into_row(&Options::default()).map(drop)
    }
}
