//! Reading a job before its attempt starts, to learn whether its type gives it keys that it was stored without.

use std::{
    any::Any,
    ops::ControlFlow,
    panic::{catch_unwind, resume_unwind},
    sync::{Mutex, PoisonError},
    thread,
};

use evenkeel_core::{
    Error, Job, Outcome,
    engine::{Claimed, Ending},
};

use crate::attempt::panic_message;

/// Returns the ending of a job that its handler is not to get.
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

    /// The job is then left to its handler, and so has no ending yet.
    fn keep(&self, decoding: Decoding) -> Option<Ending> {
        self.replace(Some(decoding));
        None
    }

    pub(super) fn take_or_decode<J: Job>(&self, claimed: &Claimed) -> Result<J, Error> {
        if let Some(decoding) = self.replace(None)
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
    match decode_ahead::<J>(claimed) {
        ControlFlow::Break(put_back) => Some(put_back),
        ControlFlow::Continue(decoding) => decoded.keep(decoding),
    }
}

/// A job that does not decode fails here, so that the rest of its batch can run.
pub(super) fn examine_for_batch<J: Job>(claimed: &Claimed, decoded: &Decoded) -> Option<Ending> {
    match decode_ahead::<J>(claimed) {
        ControlFlow::Break(put_back) => Some(put_back),
        ControlFlow::Continue(Ok(Err(fault))) => Some(Outcome::fail(fault).into()),
        ControlFlow::Continue(Err(panic)) => {
            Some(Outcome::fail(format!("decoding the payload panicked: {}", panic_message(&*panic))).into())
        }
        ControlFlow::Continue(job) => decoded.keep(job),
    }
}

fn decode_ahead<J: Job>(claimed: &Claimed) -> ControlFlow<Ending, Decoding> {
    let examined = catch_unwind(|| {
        let job: J = claimed.decode_job()?;
        Ok((claimed.put_back_with_keys_of(&job)?, job))
    });
    ControlFlow::Continue(match examined {
        Ok(Ok((Some(put_back), _))) => return ControlFlow::Break(put_back),
        Ok(Ok((None, job))) => Ok(Ok(Box::new(job))),
        Ok(Err(fault)) => Ok(Err(fault)),
        Err(panic) => Err(panic),
    })
}

/// For a handler that has no type to ask.
pub(super) fn examine_nothing(_: &Claimed, _: &Decoded) -> Option<Ending> {
    None
}
