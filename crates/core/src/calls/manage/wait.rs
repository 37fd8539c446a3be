use std::time::{Duration, Instant};

use serde::de::{self, DeserializeOwned, Visitor};

use crate::{
    Error, JobHandle, JobState,
    connection::waiters::{Ending, Seen},
    types::json,
};

/// However short the timeout, the first look at the job gets this long.
const FIRST_LOOK: Duration = Duration::from_secs(1);

/// How the [wait](JobHandle::wait) for a job ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub enum Waited<T> {
    /// The job succeeded, with this output.
    Succeeded(T),
    /// The job is dead, with this last error.
    Dead(String),
    /// The job was cancelled.
    Cancelled,
    /// There is no such job: it was deleted or purged, or its enqueue has not committed.
    NotFound,
    /// The job had not finished in time. It goes on.
    TimedOut,
}

impl JobHandle {
    /// Waits until the job has finished, through all its retries, and reads its output as `T`.
    ///
    /// A job without an output gives JSON's null, which fits `()` and any `Option`. Waiting holds no connection:
    /// one query asks for all the jobs that a client waits for. An outage is waited out, and is an error only if it
    /// lasts until the timeout. An output that could not be stored is the error
    /// [`OutputOmitted`](crate::ErrorKind::OutputOmitted), unless `T` is `IgnoredAny`.
    ///
    /// ```no_run
    /// # use std::time::Duration;
    /// # use evenkeel_core::{Client, Error, JobId, Waited};
    /// # async fn example(client: Client, id: JobId) -> Result<(), Error> {
    /// match client.job(id).wait::<String>(Duration::from_secs(30)).await? {
    ///     Waited::Succeeded(url) => println!("download it from {url}"),
    ///     Waited::TimedOut => println!("we will send you a mail"),
    ///     other => println!("there will be no export: {other:?}"),
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn wait<T: DeserializeOwned>(&self, timeout: Duration) -> Result<Waited<T>, Error> {
        let began_at = Instant::now();
        let mut seen = self.client.watch_job(self.id);
        let mut last_seen = Seen::Nothing;
        while !last_seen.is_final() {
            let limit = if matches!(last_seen, Seen::Nothing) { timeout.max(FIRST_LOOK) } else { timeout };
            match tokio::time::timeout(limit.saturating_sub(began_at.elapsed()), seen.changed()).await {
                Ok(Ok(())) => last_seen = seen.borrow_and_update().clone(),
                // The task that polls has ended with its runtime, which need not be this one.
                Ok(Err(_)) => {
                    tokio::task::yield_now().await;
                    seen = self.client.watch_job(self.id);
                }
                Err(_) => break,
            }
        }

        match last_seen {
            Seen::Nothing | Seen::Unfinished => Ok(Waited::TimedOut),
            Seen::Failed(error) => Err(error.while_trying(format_args!("wait for job {}", self.id))),
            Seen::Ended(Ending { state, detail, output_error, .. }) => Ok(match state {
                None => Waited::NotFound,
                Some(JobState::Succeeded) => Waited::Succeeded(match output_error {
                    Some(reason) => T::deserialize(Omitted).map_err(|_| Error::output_omitted(&reason))?,
                    None => json::decode("output", detail.as_deref().unwrap_or("null"))?,
                }),
                Some(JobState::Dead) => Waited::Dead(detail.unwrap_or_default()),
                Some(_) => Waited::Cancelled,
            }),
        }
    }
}

/// An output that was not stored, which only a type that ignores it can read.
struct Omitted;

impl<'de> de::Deserializer<'de> for Omitted {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is no output"))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}
