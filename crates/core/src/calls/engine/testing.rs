//! What the kit for users' own tests asks of the database.

use super::Session;
use crate::{Error, JobId, Kind, Param};

impl Session {
    /// The jobs of these kinds that are scheduled, suspended or ready, oldest first.
    pub async fn waiting_ids(&mut self, kinds: &[Kind]) -> Result<Vec<JobId>, Error> {
        let (queues, names) = queues_and_names(kinds);
        let params = [Param::TextArray(Some(&queues)), Param::TextArray(Some(&names))];
        self.ask(include_str!("../../../sql/queries/waiting_ids.sql"), &params).await
    }

    /// The jobs of these kinds that are suspended on one of these signals, each with its name.
    pub async fn awaiting_signals(&mut self, kinds: &[Kind], signals: &[&str]) -> Result<Vec<(JobId, String)>, Error> {
        let (queues, names) = queues_and_names(kinds);
        let signals: Vec<_> = signals.iter().copied().map(Some).collect();
        let params =
            [Param::TextArray(Some(&queues)), Param::TextArray(Some(&names)), Param::TextArray(Some(&signals))];
        self.ask(include_str!("../../../sql/queries/awaiting_signals.sql"), &params).await
    }

    /// Ends the next delay, sleep or, with `timeouts`, wait for a signal among the jobs of these kinds. Also ends the snoozes of
    /// groups in their queues and refills their rates, and returns whether there was such a snooze or rate.
    pub async fn fast_forward(&mut self, kinds: &[Kind], except: &[JobId], timeouts: bool) -> Result<bool, Error> {
        let (queues, names) = queues_and_names(kinds);
        let except: Vec<_> = except.iter().map(JobId::to_string).collect();
        let except: Vec<_> = except.iter().map(|id| Some(id.as_str())).collect();
        let params = [
            Param::TextArray(Some(&queues)),
            Param::TextArray(Some(&names)),
            Param::TextArray(Some(&except)),
            if timeouts { "true" } else { "false" }.into(),
        ];
        self.ask(include_str!("../../../sql/queries/fast_forward.sql"), &params).await
    }
}

fn queues_and_names(kinds: &[Kind]) -> (Vec<Option<&str>>, Vec<Option<&str>>) {
    kinds.iter().flat_map(|kind| kind.names().map(move |name| (Some(kind.queue()), Some(name)))).unzip()
}
