use std::time::Duration;

use evenkeel_core::{Client, Error, Job, JobId, JobInfo, engine::Session};

use super::or_panic;

const TIMEOUT: Duration = Duration::from_secs(30);

/// The jobs of the kind `J` that are scheduled, suspended or ready, oldest first. Those of an open transaction are not seen.
///
/// ```no_run
/// # use evenkeel_core::{Client, Job};
/// # use evenkeel_worker::testing::{enqueued, enqueued_info};
/// # async fn test<Export: Job>(client: &Client) {
/// assert_eq!(enqueued::<Export>(client).await.len(), 1);
/// assert_eq!(enqueued_info::<Export>(client).await[0].group(), Some("acme"));
/// # }
/// ```
///
/// # Panics
/// If the database fails, or a payload does not fit `J`.
pub async fn enqueued<J: Job>(client: &Client) -> Vec<J> {
    let jobs = enqueued_info::<J>(client).await;
    jobs.iter().map(|job| or_panic(&format!("read job {}", job.id()), job.payload())).collect()
}

/// As [`enqueued`], with each job's group, priority, time and so on.
pub async fn enqueued_info<J: Job>(client: &Client) -> Vec<JobInfo> {
    let ids = Session::new(client.clone(), TIMEOUT).waiting_ids(&[J::KIND]).await;
    let ids = or_panic("list the enqueued jobs", ids);
    or_panic("read the enqueued jobs", look_up(client, &ids).await)
}

pub(super) async fn look_up(client: &Client, ids: &[JobId]) -> Result<Vec<JobInfo>, Error> {
    let mut jobs = Vec::new();
    for &id in ids {
        jobs.extend(client.job(id).get().await?);
    }
    Ok(jobs)
}
