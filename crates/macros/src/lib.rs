//! Evenkeel's `#[derive(Job)]` and `#[handler]`. Use them through the `evenkeel` crate.
//!
//! Each macro parses, validates and expands. After a mistake it still emits what the code around
//! it relies on, so that the mistake's own message is the only one.

mod handler;
mod job;
mod message;
mod registration;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a struct or an enum the payload of one kind of job.
///
/// ```
/// use evenkeel::Job;
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Serialize, Deserialize, Job)]
/// #[job(kind = "export", queue = "exports", max_attempts = 5, timeout = "10m")]
/// struct Export {
///     #[job(group)]
///     tenant: String,
///     report: u64,
/// }
///
/// let export = Export { tenant: "acme".into(), report: 7 };
/// assert_eq!(Export::KIND.queue(), "exports");
/// assert_eq!(export.group().as_deref(), Some("acme"));
/// ```
///
/// The type also needs `Serialize` and `Deserialize`, and cannot be generic.
///
/// # On the type
///
/// | `#[job(..)]` | Default | Meaning |
/// | --- | --- | --- |
/// | `kind = "export"` | required | The name stored with each job, so that renaming the type strands none. |
/// | `queue = "exports"` | `"default"` | The queue that the jobs wait in. |
/// | `aliases = ["report"]` | none | Earlier kinds, whose stored jobs the handler also serves. |
/// | `max_attempts = 5` | `20` | A job is dead once this many attempts have failed. From 1 to 1,000,000. |
/// | `timeout = "10m"` | `"15m"` | How long one attempt may take, or `"none"`. |
/// | `priority = -3` | `0` | An `i16`. Within a group, the larger goes first. |
/// | `keep_running` | off | Handlers go on when their worker cannot renew its lease. This gives up the strict limit. |
/// | `hold_sequence` | off | A dead job holds up the rest of its sequence, until it is retried, cancelled or deleted. |
/// | `subscribe` | off | The type wraps a [message](macro@Message), and gets a job for each one that is published. |
/// | `deadline = "10m"` | none | For jobs enqueued from Rust: no attempt starts later than this after the job is first due. |
/// | `at_most_once` | off | The job never starts a second time, not even after a crash or a shutdown. |
/// | `on_dead = ExportFailed` | none | A job of that type, with the same payload and group, follows each one that dies. |
/// | `unique_until = "finished"` | `"started"` | How long a job holds its unique key. |
/// | `unique_for = "1h"` | none | Instead, it holds the key for this long from its enqueue. |
/// | `debounce = "5s", max_wait = "1m"` | none | Instead, a duplicate replaces the waiting job's payload and puts it off. |
/// | `unique_key = "all"` | none | One unique key for all jobs of the kind, and so one job in each group. |
/// | `handler = export` | none | Registers that async function, as [`#[handler]`](macro@handler) does. Needs the feature `worker`. |
///
/// A kind, queue or alias is 1 to 128 bytes long, with no control characters and no white space at
/// either end. A duration reads like `"500ms"`, `"90s"`, `"1h 30m"` or `"2 hours"`, in any letter
/// case: `"10M"` is ten minutes.
///
/// # On a field
///
/// | `#[job(..)]` | Meaning |
/// | --- | --- |
/// | `group` | This field, a `GroupKey`, names the job's group. At most one field of a struct has it. |
/// | `sequence` | This field, also a `GroupKey`, names a sequence: jobs of the group that run one at a time, in order. |
/// | `unique_key` | This field, also a `GroupKey`, is a key that only one job of the kind and group holds at a time. |
#[proc_macro_derive(Job, attributes(job))]
pub fn derive_job(input: TokenStream) -> TokenStream {
    job::derive(&parse_macro_input!(input)).into()
}

/// Makes a struct or an enum the message of one topic, of which each subscriber gets a job.
///
/// ```
/// use evenkeel::{Client, Job, Message};
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Serialize, Deserialize, Message)]
/// #[message(topic = "user.signed_up")]
/// struct SignedUp {
///     #[message(group)]
///     tenant: String,
///     email: String,
/// }
///
/// #[derive(Serialize, Deserialize, Job)]
/// #[job(kind = "welcome", queue = "mail", subscribe)]
/// struct Welcome(SignedUp);
///
/// async fn sign_up(client: &Client, tenant: String, email: String) -> Result<(), evenkeel::Error> {
///     client.publish(&SignedUp { tenant, email }).await?;
///     Ok(())
/// }
///
/// assert_eq!(Welcome::KIND.topic(), Some("user.signed_up"));
/// ```
///
/// The type also needs `Serialize` and `Deserialize`, and cannot be generic.
///
/// | `#[message(..)]` | On | Meaning |
/// | --- | --- | --- |
/// | `topic = "user.signed_up"` | the type | Required. It follows the rules for the name of a [kind](macro@Job). |
/// | `group` | a field | This field, a `GroupKey`, names the group of every subscriber's job. |
/// | `sequence` | a field | This field, also a `GroupKey`, names the sequence of every subscriber's job. |
#[proc_macro_derive(Message, attributes(message))]
pub fn derive_message(input: TokenStream) -> TokenStream {
    message::derive(&parse_macro_input!(input)).into()
}

/// Registers an async function as the handler of the job that it takes.
///
/// ```
/// use evenkeel::{Job, Shared, handler};
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Serialize, Deserialize, Job)]
/// #[job(kind = "measure")]
/// struct Measure {
///     file: String,
/// }
///
/// struct Uploads(std::path::PathBuf);
///
/// #[handler]
/// async fn measure(job: Measure, Shared(uploads): Shared<Uploads>) -> std::io::Result<u64> {
///     Ok(uploads.0.join(job.file).metadata()?.len())
/// }
/// ```
///
/// The function is left as it is, so tests can call it. It is a free function, not generic, and its
/// future is `Send`. The attribute has no settings: those go on the [job](macro@Job).
///
/// # Arguments
///
/// The job comes first, by value. These may follow, in any order:
///
/// | Type | What it is |
/// | --- | --- |
/// | `Context` | The attempt that is running. |
/// | `Shared<T>` | The `T` given to the worker's `share`. A worker without one refuses to start. |
///
/// A payload that does not decode fails the attempt, and the function is not called.
///
/// # Return types
///
/// | Type | What becomes of the job |
/// | --- | --- |
/// | `()` | It succeeds. |
/// | `Result<T, E>` | `Ok` succeeds, and `T`, which is `Serialize`, is stored as the output. `Err` fails the attempt. |
/// | `Outcome` | What the outcome says. |
/// | `Result<Outcome, E>` | What the outcome says. `Err` fails the attempt. |
///
/// `E` is anything that converts to `Box<dyn Error + Send + Sync>`, such as an error type, a
/// `String` or `anyhow::Error`.
///
/// # Handlers in another crate
///
/// The linker drops a crate that nothing refers to, and its handlers with it. Write
/// `use that_crate as _;` in the worker's program.
#[proc_macro_attribute]
pub fn handler(settings: TokenStream, item: TokenStream) -> TokenStream {
    handler::attribute(settings.into(), item.into()).into()
}
