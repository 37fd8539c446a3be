//! What a worker declares: the settings of its queues and resources, its kinds, its subscriptions and its schedules.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{DeclaredSchedules, QueueId, Session, Terms, WorkerId, kinds};
use crate::{
    Error, JobState, Kind, Param,
    calls::{
        limits::{DEFINED, Declared, Place, Redeclared, Scope},
        owner::Owner,
        topic::subscription_row,
    },
    connection::transaction::execute,
    limit_kinds::Holder,
    types::validate,
};

const MOST_TIERS: usize = 100;

/// All that code declares of a queue. A setting that is not named stays as it is.
#[derive(Debug, Clone, Default)]
pub struct Declaration {
    /// For the whole queue.
    pub queue: Terms,
    /// For each group.
    pub groups: Terms,
    /// For each group of a tier.
    pub tiers: Vec<(String, Terms)>,
    /// How long finished jobs are kept, by the word for their state.
    pub retention: BTreeMap<&'static str, Duration>,
}

impl Declaration {
    /// Names how long the jobs that finish in this state are kept.
    pub fn keep(&mut self, state: JobState, retention: Duration) {
        self.retention.insert(state.as_str(), retention);
    }

    /// Checks the declaration without a database.
    pub fn validate(&self, queue: &str) -> Result<(), Error> {
        self.settings(queue).map(drop).map_err(|fault| fault.while_trying(format_args!("declare the queue {queue:?}")))
    }

    fn settings(&self, queue: &str) -> Result<Vec<Declared>, Error> {
        let mut settings = self.queue.settings(queue, Scope::Queue)?;
        settings.extend(self.groups.settings(queue, Scope::Groups)?);
        settings.extend(tier_settings(queue, &self.tiers)?);
        settings.extend(self.retention.iter().map(|(&state, &keep)| Declared {
            place: Place::new(queue, ["retention", "", state]),
            value: Some(validate::seconds(keep).into()),
        }));
        Ok(settings)
    }
}

/// All that code declares of a resource. A setting that is not named stays as it is.
#[derive(Debug, Clone, Default)]
pub struct ResourceDeclaration {
    /// The resource's name.
    pub name: String,
    /// For each key.
    pub keys: Terms,
    /// For each key of a tier.
    pub tiers: Vec<(String, Terms)>,
}

impl ResourceDeclaration {
    /// Checks the declaration without a database.
    pub fn validate(&self) -> Result<(), Error> {
        let name = &self.name;
        self.settings().map(drop).map_err(|fault| fault.while_trying(format_args!("declare the resource {name:?}")))
    }

    /// What stands for the resource where a [`Session`] takes the name of a queue to open or to await.
    pub fn row_name(&self) -> Result<String, Error> {
        Owner::Resource(self.name.clone()).row_name()
    }

    fn settings(&self) -> Result<Vec<Declared>, Error> {
        for (tier, terms) in &self.tiers {
            if let Some(noun) = terms.foreign_to(Holder::Key).map(|kind| kind.about().noun) {
                return Err(Error::invalid(format!("the tier {tier:?} has a {noun}, which only a queue can give")));
            }
        }
        let row = self.row_name()?;
        let mut settings = self.keys.settings(&row, Scope::Groups)?;
        settings.extend(tier_settings(&row, &self.tiers)?);
        if settings.is_empty() {
            settings.push(Declared { place: Place::new(&row, ["groups", "", DEFINED]), value: Some(true.into()) });
        }
        Ok(settings)
    }
}

fn tier_settings(queue: &str, tiers: &[(String, Terms)]) -> Result<Vec<Declared>, Error> {
    if tiers.len() > MOST_TIERS {
        return Err(Error::invalid(format!("it has {} tiers, and the limit is {MOST_TIERS}", tiers.len())));
    }
    let mut settings = Vec::new();
    for (index, (name, terms)) in tiers.iter().enumerate() {
        if tiers[..index].iter().any(|(earlier, _)| earlier == name) {
            return Err(Error::invalid(format!("the tier {name:?} is declared twice: put its settings in one `Tier`")));
        }
        let of_tier = terms.settings(queue, Scope::Tier(name));
        settings.extend(of_tier.map_err(|fault| Error::invalid(format!("in the tier {name:?}, {fault}")))?);
    }
    Ok(settings)
}

/// All that one process declares.
#[derive(Debug, Clone)]
pub struct Declarations {
    json: Value,
    /// When the database first had them. A new lease does not make an old program the latest.
    since: Option<String>,
}

impl Declarations {
    /// No queue or kind may be given twice, and each queue must be [open](Session::open_queues).
    pub fn new(
        queues: &[(&str, &Declaration)],
        kinds: &[Kind],
        schedules: Option<&DeclaredSchedules>,
    ) -> Result<Self, Error> {
        let mut settings: Vec<_> = kinds.iter().flat_map(kinds::settings).collect();
        for (queue, declaration) in queues {
            settings.extend(declaration.settings(queue)?);
        }
        let json = json!({
            "settings": settings,
            "subscriptions": kinds.iter().filter_map(subscription_row).collect::<Vec<_>>(),
            "schedules": schedules.map(DeclaredSchedules::definitions).unwrap_or_default(),
        });
        Ok(Self { json, since: None })
    }

    /// Adds a resource that is not among them yet, and whose [row](ResourceDeclaration::row_name) is open.
    pub fn add_resource(&mut self, resource: &ResourceDeclaration) -> Result<(), Error> {
        if let Value::Array(settings) = &mut self.json["settings"] {
            settings.extend(resource.settings()?.iter().map(|setting| json!(setting)));
        }
        Ok(())
    }
}

impl Session {
    /// Makes sure of the queues' rows, and gives their ids. They are created in one order, so that workers cannot deadlock.
    pub async fn open_queues(&mut self, queues: &[impl AsRef<str>]) -> Result<Vec<QueueId>, Error> {
        let sql = "select coalesce(json_agg(q.id order by q.place), '[]')::text from (
            select evenkeel._queue_id(q.name) as id, q.place from unnest($1) with ordinality q(name, place)
            order by q.name collate \"C\") q";
        let queues: Vec<_> = queues.iter().map(|queue| Some(queue.as_ref())).collect();
        self.ask(sql, &[Param::TextArray(Some(&queues))]).await
    }

    /// Whether anyone has declared the resource, or set a limit or a rate on it.
    pub async fn is_resource_defined(&mut self, resource: &str) -> Result<bool, Error> {
        self.ask("select evenkeel._is_resource_defined($1)::text", &[resource.into()]).await
    }

    /// Declares them for as long as this identity lives. They bind every claim that begins later.
    pub async fn declare(&mut self, worker: WorkerId, declarations: &mut Declarations) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Reply {
            since: String,
            changes: Vec<Redeclared>,
        }
        let sql =
            "select to_json(declared)::text from evenkeel._declare($1::bigint, $2::timestamptz, $3::jsonb) declared";
        let (worker, json) = (worker.to_string(), declarations.json.to_string());
        let params = [worker.as_str().into(), Param::Text(declarations.since.as_deref()), json.as_str().into()];
        let reply: Reply = self.ask(sql, &params).await?;
        declarations.since = Some(reply.since);
        reply.changes.iter().for_each(Redeclared::log);
        Ok(())
    }

    /// Waits up to 20 s for each claim that began before the declared limits of one of these queues changed. New claims are
    /// bound already, so one that is stuck is no error.
    pub async fn await_declared_limits(&mut self, queues: &[String]) -> Result<(), Error> {
        let sql = "select coalesce(json_agg(distinct n.queue), '[]')::text from evenkeel._note n
            where n.queue = any($1) and n.news = 'changed_declaration'";
        let queues: Vec<_> = queues.iter().map(|queue| Some(queue.as_str())).collect();
        let changed: Vec<String> = self.ask(sql, &[Param::TextArray(Some(&queues))]).await?;
        let sql = self.client.sql("select evenkeel._await_declared_limits($1)::text");
        for queue in changed {
            let _ = execute(self, &sql, &[queue.as_str().into()]).await;
        }
        Ok(())
    }

    /// Ends the declarations of workers that have left.
    pub(super) async fn withdraw_declarations(&mut self) -> Result<(), Error> {
        let changes: Vec<Redeclared> = self.ask("select evenkeel._withdraw_declarations()::text", &[]).await?;
        changes.iter().for_each(Redeclared::log);
        Ok(())
    }
}
