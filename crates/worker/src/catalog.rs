//! Which handlers a worker serves, and the mistakes in choosing them.

use std::{collections::BTreeMap, sync::Arc};

use evenkeel_core::{
    Error, Kind,
    engine::{self, Claim, Declaration, QueueId, ResourceDeclaration},
};

use crate::{
    Handler, Queue,
    error::invalid,
    handler::{self, __private::Registration, Batching, Examine, SharedValues},
    queue::Share,
};

/// What the builder was told.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) by_hand: Vec<Registration>,
    pub(crate) only_queues: Option<Vec<String>>,
    pub(crate) declared: Vec<Queue>,
    pub(crate) resources: Vec<ResourceDeclaration>,
    /// A user's test waits for nothing.
    pub(crate) never_gathers: bool,
}

pub(crate) struct ServedQueue {
    pub(crate) name: &'static str,
    pub(crate) declaration: Option<Declaration>,
    pub(crate) share: Share,
    /// Kinds and their aliases, sorted. The next two lists follow this one.
    pub(crate) kind_names: Vec<&'static str>,
    max_attempts: Vec<i32>,
    kinds: Vec<Arc<ServedKind>>,
    batches: Option<String>,
}

pub(crate) struct ServedKind {
    pub(crate) kind: Kind,
    pub(crate) handler: Box<dyn Handler>,
    pub(crate) examine: Examine,
    pub(crate) batching: Option<Batching>,
    /// Its place among the worker's handlers.
    pub(crate) place: usize,
}

impl ServedQueue {
    /// Each kind once, however many aliases it has.
    pub(crate) fn served_kinds(&self) -> impl Iterator<Item = &ServedKind> {
        let named = self.kind_names.iter().zip(&self.kinds);
        named.filter(|(name, served)| **name == served.kind.name()).map(|(_, served)| &**served)
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.served_kinds().map(|served| served.kind)
    }

    pub(crate) fn kind(&self, name: &str) -> Option<&Arc<ServedKind>> {
        self.kinds.get(self.kind_names.binary_search(&name).ok()?)
    }

    pub(crate) fn claim(&self, id: QueueId, want: usize, spare: usize) -> Claim<'_> {
        let count = |slots: usize| i32::try_from(slots).unwrap_or(i32::MAX);
        Claim {
            queue: id,
            kinds: &self.kind_names,
            max_attempts: &self.max_attempts,
            want: count(want),
            spare: count(spare),
            group_slots: self.share.group_slots.map(count),
            batches: self.batches.as_deref(),
        }
    }
}

impl Selection {
    /// The queues that are served, and those that are only declared.
    pub(crate) fn into_queues(mut self, shared: &SharedValues) -> Result<(Vec<ServedQueue>, Vec<Queue>), Error> {
        let handlers = self.handlers()?;
        check_kinds(&handlers, shared)?;
        check_follow_ups(&handlers)?;

        let mut kinds_by_queue: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for (place, Registration { handler, examine, batching, .. }) in handlers.into_iter().enumerate() {
            let kind = handler.kind();
            let batching =
                batching.map(|batching| if self.never_gathers { batching.without_gather() } else { batching });
            let served = Arc::new(ServedKind { kind, handler, examine, batching, place });
            let names = kind.names().map(|name| (name, Arc::clone(&served)));
            kinds_by_queue.entry(kind.queue()).or_default().extend(names);
        }

        let mut declarations = BTreeMap::new();
        for queue in self.declared {
            queue.validate()?;
            if let Some(Queue { name, .. }) = declarations.insert(queue.name.clone(), queue) {
                return Err(invalid(format!("the queue {name:?} is declared twice: put its settings in one `Queue`")));
            }
        }

        let queues = kinds_by_queue.into_iter().map(|(name, kinds)| ServedQueue {
            name,
            share: declarations.get(name).map(|queue| queue.share).unwrap_or_default(),
            declaration: declarations.remove(name).map(|queue| queue.declaration),
            kind_names: kinds.keys().copied().collect(),
            max_attempts: kinds.values().map(|served| served.kind.max_attempts().cast_signed()).collect(),
            batches: batches_of(&kinds),
            kinds: kinds.into_values().collect(),
        });
        let queues = queues.collect();
        Ok((queues, declarations.into_values().collect()))
    }

    fn handlers(&mut self) -> Result<Vec<Registration>, Error> {
        let mut handlers = std::mem::take(&mut self.by_hand);
        if handlers.is_empty() {
            handlers = handler::registered();
        }
        if handlers.is_empty() {
            return Err(invalid(
                "the worker has no handlers: put `#[handler]` on an async function, or call `.handler(..)`. \
                 If they are in a crate that nothing else refers to, link it with `use that_crate as _;`",
            ));
        }

        let mut queues: Vec<_> = handlers.iter().map(|each| each.handler.kind().queue()).collect();
        queues.sort_unstable();
        queues.dedup();
        let declared = self.declared.iter().map(|queue| &queue.name);
        let mut named = declared.chain(self.only_queues.iter().flatten());
        if let Some(name) = named.find(|name| queues.binary_search(&name.as_str()).is_err()) {
            return Err(invalid(format!(
                "no handler serves the queue {name:?}: the handlers' queues are {queues:?}. Check `#[job(queue = ..)]`"
            )));
        }

        if let Some(only) = &self.only_queues {
            if only.is_empty() {
                return Err(invalid("`only_queues` names no queue, so the worker would have nothing to do"));
            }
            handlers.retain(|each| only.iter().any(|name| name == each.handler.kind().queue()));
        }
        Ok(handlers)
    }
}

fn batches_of(kinds: &BTreeMap<&str, Arc<ServedKind>>) -> Option<String> {
    let batched = kinds.iter().filter_map(|(name, served)| Some(((*name).to_owned(), served.batching?.to_json())));
    let batches: serde_json::Map<_, _> = batched.collect();
    (!batches.is_empty()).then(|| serde_json::Value::from(batches).to_string())
}

fn check_kinds(handlers: &[Registration], shared: &SharedValues) -> Result<(), Error> {
    let mut handler_of = BTreeMap::new();
    for Registration { handler, name, needs, batching, .. } in handlers {
        let kind = handler.kind();
        let fault = engine::validate_kind(&kind).err().map(|fault| fault.to_string());
        if let Some(fault) = fault.or_else(|| batching.as_ref()?.fault(&kind)) {
            return Err(invalid(format!("the handler `{name}` cannot be served: {fault}")));
        }
        for kind in kind.names() {
            if let Some(other) = handler_of.insert(kind, name) {
                return Err(invalid(format!(
                    "the kind {kind:?} has two handlers, `{other}` and `{name}`: remove one, or give its job another kind"
                )));
            }
        }
        if let Some((_, missing)) = needs.iter().find(|(id, _)| !shared.contains(*id)) {
            return Err(invalid(format!(
                "the handler `{name}` takes a `Shared<{missing}>`, and the worker has none: call `.share(..)` with a `{missing}`"
            )));
        }
    }
    Ok(())
}

fn check_follow_ups(handlers: &[Registration]) -> Result<(), Error> {
    let kinds: Vec<_> = handlers.iter().map(|each| each.handler.kind()).collect();
    let served = |follow_up: &Kind| kinds.iter().find(|kind| kind.names().any(|name| name == follow_up.name()));
    for kind in &kinds {
        let (name, Some(follow_up)) = (kind.name(), kind.on_dead()) else { continue };
        engine::validate_kind(follow_up)
            .map_err(|fault| invalid(format!("the follow-up of the kind {name:?} cannot be enqueued: {fault}")))?;
        if follow_up.deadline().is_some() {
            return Err(invalid(format!(
                "the kind {:?} has a deadline, which it would not get as the follow-up of {name:?}: remove it",
                follow_up.name()
            )));
        }
        let later_kinds = std::iter::successors(served(follow_up), |later| served(later.on_dead()?));
        if later_kinds.take(kinds.len()).any(|later| later.name() == name) {
            return Err(invalid(format!(
                "`on_dead` leads from the kind {name:?} back to itself, so its jobs could die and follow each other for ever"
            )));
        }
    }
    Ok(())
}
