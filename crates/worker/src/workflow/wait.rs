use std::{sync::Arc, time::Duration};

use evenkeel_core::{
    Error, StepKind,
    engine::{self, StoredStep},
};
use serde::de::DeserializeOwned;

use super::turn::Turn;
use crate::Context;

impl Context {
    /// Suspends the job for this long, counted from the first time that its handler gets here.
    ///
    /// A suspended job holds no slot and uses no attempt. Like every call that must wait, this does not return: the handler is
    /// dropped, and later runs again **from its top**, when this returns at once. Put what must not be repeated in a [step](Self::step).
    ///
    /// # Errors
    /// [`Invalid`](evenkeel_core::ErrorKind::Invalid) if the name is used twice in one run, inside a step, and for a kind that
    /// runs at most once.
    pub async fn sleep(&self, name: impl Into<String>, duration: Duration) -> Result<(), Error> {
        self.wait(StepKind::Sleep, name.into(), duration).await.map(drop)
    }

    /// The value of the job's [signal](evenkeel_core::JobHandle::signal) of this name, or `None` if none has come within `timeout`.
    ///
    /// Unless it is there already, the job is suspended as by [`sleep`](Self::sleep). Every later run gets the same answer.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use evenkeel_core::BoxError;
    /// # use evenkeel_worker::Context;
    /// # async fn example(ctx: Context) -> Result<(), BoxError> {
    /// match ctx.signal::<bool>("approval", Duration::from_secs(24 * 60 * 60)).await? {
    ///     Some(is_approved) => println!("approved: {is_approved}"),
    ///     None => println!("nobody has answered"),
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn signal<T: DeserializeOwned>(
        &self,
        name: impl Into<String>,
        timeout: Duration,
    ) -> Result<Option<T>, Error> {
        let signal = self.wait(StepKind::Signal, name.into(), timeout).await?;
        let decode = |json| engine::decode_stored(format_args!("value of the signal {:?}", signal.name), json);
        signal.value.as_deref().map(decode).transpose()
    }

    async fn wait(&self, kind: StepKind, name: String, time: Duration) -> Result<Arc<StoredStep>, Error> {
        let mut turn = Turn::begin(&self.0, kind, name)?;
        let mut wait = turn.find().await?;
        if wait.is_none() {
            turn.reserve(1, 0, 0)?;
            let is_over = self.0.store.write_step(&self.0, turn.new_step(None, time), false).await?;
            turn.note_begun();
            if is_over {
                wait = turn.read_back().await?;
            }
        }
        turn.wait(wait).await
    }
}
