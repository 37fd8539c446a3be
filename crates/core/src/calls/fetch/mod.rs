//! Claiming jobs without a worker.

mod job;
mod put_back;

use std::{collections::BTreeMap, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;

pub use job::{Extended, FetchedJob, Finish};

use self::put_back::Examine;
use crate::{
    Error, Job, Kind, Param, QueueHandle, Transaction,
    connection::transaction::query_json,
    types::{claimed, validate},
};

const MOST_JOBS: u32 = 1000;
/// How often a fetch claims while all that it gets must be put back, before it answers that it is busy.
const MOST_CLAIMS: usize = 8;

impl QueueHandle {
    /// Claims up to `jobs` jobs, at most 1,000, under the same limits and turns as a worker does.
    ///
    /// Each holds its group's slot until you complete or fail it, or until its lease runs out. Nothing
    /// can stop you from working on after that, so here a limit bounds leases and not handlers.
    ///
    /// ```no_run
    /// # use evenkeel_core::{Client, Error, Fetched};
    /// # async fn example(client: Client) -> Result<(), Error> {
    /// if let Fetched::Jobs(jobs) = client.queue("exports").fetch(10).await? {
    ///     for job in jobs {
    ///         println!("{} of {:?}", job.kind(), job.group());
    ///         job.complete().await?;
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub fn fetch(&self, jobs: u32) -> Fetch {
        Fetch {
            queue: self.clone(),
            jobs,
            kinds: Vec::new(),
            kind_names: Vec::new(),
            lease: Duration::from_secs(15 * 60),
        }
    }
}

/// A claim that is made once this is awaited.
///
/// ```no_run
/// # use std::time::Duration;
/// # use evenkeel_core::{Client, Error, Fetched, Job};
/// # async fn example<Export: Job>(client: Client) -> Result<(), Error> {
/// let fetch = client.queue("exports").fetch(10).kind::<Export>().kind_named("import");
/// match fetch.lease(Duration::from_secs(60)).await? {
///     Fetched::Jobs(jobs) => println!("{} to do", jobs.len()),
///     Fetched::Empty => println!("ask again in a while"),
///     Fetched::Busy => println!("ask again at once"),
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use = "jobs are fetched only when this is awaited"]
pub struct Fetch {
    queue: QueueHandle,
    jobs: u32,
    kinds: Vec<(Kind, Examine)>,
    kind_names: Vec<String>,
    lease: Duration,
}

/// The answer to a [`Fetch`]. It will get no more variants, so that a `match` must tell busy from empty.
#[derive(Debug)]
#[must_use]
pub enum Fetched {
    /// At least one job, by priority and then by age.
    Jobs(Vec<FetchedJob>),
    /// Nothing may start now: no job is ready, or limits hold back all that are.
    Empty,
    /// Someone else holds the queue or its jobs, so there may be work. Ask again.
    Busy,
}

#[derive(Deserialize)]
struct Answer {
    status: String,
    claim: Option<i64>,
    ids: Option<Vec<i64>>,
}

impl Fetch {
    /// Takes jobs of this kind, with the attempts that it declares. Call it once for each kind. As on a worker, a job
    /// that was stored without the group, the other keys or the uses of this type gets them first, and so keeps to their limits.
    ///
    /// Without it, jobs of all kinds are taken, each as by [`kind_named`](Self::kind_named).
    pub fn kind<J: Job>(mut self) -> Self {
        self.kinds.push((J::KIND, put_back::examine::<J>));
        self
    }

    /// Takes jobs of a kind that you have no type for. Unless a job has a number of attempts of its own, it has
    /// those that a worker last declared for its kind, or else 20.
    pub fn kind_named(mut self, name: impl Into<String>) -> Self {
        self.kind_names.push(name.into());
        self
    }

    /// How long you have to finish the jobs, 15 minutes by default. After that each is rescued,
    /// unless you [`extend`](FetchedJob::extend) its lease.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// Fetches inside your transaction, which must be READ COMMITTED. A rollback undoes the claim.
    ///
    /// **The whole queue is busy until that transaction ends**: no worker claims from it, and its
    /// limits cannot be changed.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<Fetched, Error> {
        self.queue.client.apply_notify(&mut transaction).await?;
        self.fetch(transaction).await
    }

    async fn fetch(&self, mut transaction: impl Transaction) -> Result<Fetched, Error> {
        for _ in 0..MOST_CLAIMS {
            match self.fetch_once(&mut transaction).await? {
                Fetched::Jobs(jobs) if jobs.is_empty() => {}
                fetched => return Ok(fetched),
            }
        }
        Ok(Fetched::Busy)
    }

    /// The list of jobs is empty if all were put back.
    async fn fetch_once(&self, transaction: &mut impl Transaction) -> Result<Fetched, Error> {
        let client = &self.queue.client;
        let answer = self.claim(transaction).await?;
        let (Some(claim), Some(ids)) = (answer.claim, answer.ids) else {
            return Ok(if answer.status == "empty" { Fetched::Empty } else { Fetched::Busy });
        };

        let read = client.sql("select evenkeel._read_claimed_jobs($1::bigint, $2::bigint[])");
        let ids: Vec<_> = ids.iter().map(i64::to_string).collect();
        let ids: Vec<_> = ids.iter().map(|id| Some(id.as_str())).collect();
        let token = claim.to_string();
        let params = [token.as_str().into(), Param::TextArray(Some(&ids))];
        // A very short lease may have run out already.
        let Some(jobs) = transaction.query_text(&read, &params).await.map_err(Error::from_driver)? else {
            return Ok(Fetched::Busy);
        };
        let jobs = self.put_back_some(claimed::read(claim, &jobs)?, transaction).await?.into_iter();
        Ok(Fetched::Jobs(jobs.map(|job| FetchedJob::new(self.queue.clone(), job)).collect()))
    }

    async fn claim(&self, transaction: &mut impl Transaction) -> Result<Answer, Error> {
        self.validate()?;
        let mut served: BTreeMap<_, _> = self.kind_names.iter().map(|name| (name.as_str(), None)).collect();
        for (kind, _) in &self.kinds {
            for name in kind.names() {
                served.insert(name, Some(kind.max_attempts().to_string()));
            }
        }
        let (kinds, attempts): (Vec<_>, Vec<_>) =
            served.iter().map(|(&name, attempts)| (Some(name), attempts.as_deref())).unzip();
        let default_attempts = Kind::DEFAULT_MAX_ATTEMPTS.to_string();
        let (jobs, lease) = (self.jobs.to_string(), lease_seconds(self.lease)?);
        let params = [
            self.queue.name.as_str().into(),
            Param::TextArray((!kinds.is_empty()).then_some(&kinds)),
            Param::TextArray(Some(&attempts)),
            default_attempts.as_str().into(),
            jobs.as_str().into(),
            lease.as_str().into(),
        ];
        let sql =
            "select to_json(f)::text from evenkeel._claim_for_fetch($1, $2, $3::int[], $4::int, $5::int, $6::float8) f";
        query_json(transaction, &self.queue.client.sql(sql), &params).await
    }

    fn validate(&self) -> Result<(), Error> {
        validate::name("queue", &self.queue.name)?;
        self.kinds.iter().try_for_each(|(kind, _)| kind.validate())?;
        self.kind_names.iter().try_for_each(|name| validate::name("kind", name))?;
        if !(1..=MOST_JOBS).contains(&self.jobs) {
            let jobs = self.jobs;
            return Err(Error::invalid(format!("a fetch takes 1 to {MOST_JOBS} jobs, not {jobs}")));
        }
        Ok(())
    }
}

fn lease_seconds(lease: Duration) -> Result<String, Error> {
    if lease.is_zero() {
        return Err(Error::invalid("the lease of a fetch must be longer than zero"));
    }
    Ok(validate::seconds(lease.max(Duration::from_micros(1))).to_string())
}

impl IntoFuture for Fetch {
    type Output = Result<Fetched, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.fetch(self.queue.client.database()).await }.boxed()
    }
}
