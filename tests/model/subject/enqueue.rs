//! Enqueues jobs of any kind and queue in one call.

use evenkeel::{Client, Job, Kind};
use serde::{Deserialize, Serialize};

use crate::operation::{Answer, DAY, KINDS, NO_GROUP, NewJob, QUEUES};

#[derive(Serialize, Deserialize)]
struct Keyed<const KIND: usize, const QUEUE: usize> {
    group: Option<String>,
    sequence: Option<String>,
}

impl<const KIND: usize, const QUEUE: usize> Job for Keyed<KIND, QUEUE> {
    const KIND: Kind = Kind::new(KINDS[KIND]).with_queue(QUEUES[QUEUE]);

    fn group(&self) -> Option<String> {
        self.group.clone()
    }

    fn sequence(&self) -> Option<String> {
        self.sequence.clone()
    }
}

pub(super) async fn enqueue(client: &Client, jobs: &[NewJob]) -> Answer {
    let ids = client.enqueue_many(jobs.iter().map(real_job).collect::<Vec<_>>()).await.unwrap();
    Answer::Ids(ids.into_iter().map(i64::from).collect())
}

fn real_job(spec: &NewJob) -> evenkeel::NewJob {
    let group = (spec.group != NO_GROUP).then(|| spec.group.to_owned());
    let sequence = spec.sequence.map(str::to_owned);
    let mut job = match (spec.kind == KINDS[0], spec.queue == QUEUES[0]) {
        (true, true) => evenkeel::NewJob::new(&Keyed::<0, 0> { group, sequence }),
        (true, false) => evenkeel::NewJob::new(&Keyed::<0, 1> { group, sequence }),
        (false, true) => evenkeel::NewJob::new(&Keyed::<1, 0> { group, sequence }),
        (false, false) => evenkeel::NewJob::new(&Keyed::<1, 1> { group, sequence }),
    };
    if let Some(max_attempts) = spec.max_attempts {
        job = job.max_attempts(max_attempts);
    }
    if spec.is_delayed {
        job = job.delay(DAY);
    }
    job.priority(spec.priority)
}
