//! What a worker stores of its queues.

use std::time::Duration;

use serde_json::Value;

use super::{QueueId, Session, Terms};
use crate::{Error, Param, limits::Scope, validate};

const MOST_TIERS: usize = 100;

/// All that code declares of a queue. `None` stands for the default.
#[derive(Debug, Clone, Default)]
pub struct Declaration {
    /// For the whole queue.
    pub queue: Terms,
    /// For each group.
    pub groups: Terms,
    /// For each group of a tier.
    pub tiers: Vec<(String, Terms)>,
    /// How long succeeded jobs are kept.
    pub keep_succeeded: Option<Duration>,
    /// How long dead jobs are kept.
    pub keep_dead: Option<Duration>,
    /// How long cancelled jobs are kept.
    pub keep_cancelled: Option<Duration>,
}

impl Declaration {
    /// Checks the declaration without a database.
    pub fn validate(&self, queue: &str) -> Result<(), Error> {
        self.limits().map(drop).map_err(|fault| fault.while_trying(format_args!("declare the queue {queue:?}")))
    }

    fn limits(&self) -> Result<Value, Error> {
        if self.tiers.len() > MOST_TIERS {
            return Err(Error::invalid(format!("it has {} tiers, and the limit is {MOST_TIERS}", self.tiers.len())));
        }
        let mut rows = vec![self.queue.row(Scope::Queue)?, self.groups.row(Scope::Groups)?];
        for (index, (name, terms)) in self.tiers.iter().enumerate() {
            if self.tiers[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(Error::invalid(format!(
                    "the tier {name:?} is declared twice: put its settings in one `Tier`"
                )));
            }
            let row = terms.row(Scope::Tier(name));
            rows.push(row.map_err(|fault| Error::invalid(format!("in the tier {name:?}, {fault}")))?);
        }
        Ok(rows.into())
    }
}

impl Session {
    /// Stores the queue's declaration if there is one, and otherwise only makes sure of its row.
    pub async fn open_queue(&mut self, queue: &str, declaration: Option<&Declaration>) -> Result<QueueId, Error> {
        let Some(declaration) = declaration else {
            return self.ask("select evenkeel._queue_id($1)::text", &[queue.into()]).await;
        };
        let seconds = |keep: Option<Duration>| keep.map(|keep| validate::seconds(keep).to_string());
        let values = [
            Some(queue.to_owned()),
            Some(declaration.limits()?.to_string()),
            seconds(declaration.keep_succeeded),
            seconds(declaration.keep_dead),
            seconds(declaration.keep_cancelled),
        ];
        let sql = "select evenkeel._declare_queue($1, $2::jsonb, $3::float8, $4::float8, $5::float8)::text";
        self.ask(sql, &values.each_ref().map(|value| Param::Text(value.as_deref()))).await
    }
}
