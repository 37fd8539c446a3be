//! Reading a job before its attempt starts, to learn whether its type gives it keys that it was stored without.

use std::{
    any::Any,
    panic::{catch_unwind, resume_unwind},
    sync::{Mutex, PoisonError},
    thread,
};

use evenkeel_core::{
    Error, Job,
    engine::{Claimed, Ending},
};

/// Returns the ending of a job that must be put back instead of started.
pub(crate) type Examine = fn(&Claimed, &Decoded) -> Option<Ending>;

/// What decoding a payload ahead of its handler came to. The handler gets the job, the error or the panic from here, so
/// that each counts as its own and nothing is decoded twice.
#[derive(Default)]
pub(crate) struct Decoded(Mutex<Option<Decoding>>);

type Decoding = thread::Result<Result<Box<dyn Any + Send>, Error>>;

impl Decoded {
    fn replace(&self, decoding: Option<Decoding>) -> Option<Decoding> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), decoding)
    }

    pub(super) fn take_or_decode<J: Job>(&self, claimed: &Claimed) -> Result<J, Error> {
        if claimed.may_lack_keys_of::<J>()
            && let Some(decoding) = self.replace(None)
            && let Ok(job) = decoding.unwrap_or_else(|panic| resume_unwind(panic))?.downcast()
        {
            return Ok(*job);
        }
        claimed.decode_job()
    }
}

pub(super) fn examine<J: Job>(claimed: &Claimed, decoded: &Decoded) -> Option<Ending> {
    if !claimed.may_lack_keys_of::<J>() {
        return None;
    }
    let examined = catch_unwind(|| {
        let job: J = claimed.decode_job()?;
        Ok((claimed.put_back_with_keys_of(&job)?, job))
    });
    let decoding: Decoding = match examined {
        Ok(Ok((Some(put_back), _))) => return Some(put_back),
        Ok(Ok((None, job))) => Ok(Ok(Box::new(job))),
        Ok(Err(fault)) => Ok(Err(fault)),
        Err(panic) => Err(panic),
    };
    decoded.replace(Some(decoding));
    None
}

/// For a handler that has no type to ask.
pub(super) fn examine_nothing(_: &Claimed, _: &Decoded) -> Option<Ending> {
    None
}
