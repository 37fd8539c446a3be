//! Where a client's single enqueues meet, to share a statement.

use std::{collections::HashMap, sync::Mutex};

use tokio::{
    runtime,
    sync::{Semaphore, mpsc, oneshot},
};

use crate::{Enqueued, Error, types::row::Row};

/// One statement runs while the other waits for the disk. More would only make each smaller.
const TURNS: usize = 2;

/// A unique key may be locked for as long as somebody's transaction is open, so jobs with keys keep to themselves.
#[derive(Debug, Default)]
pub(crate) struct Combiner {
    plain: Line,
    keyed: Line,
}

#[derive(Debug)]
pub(crate) struct Line {
    pub(crate) turns: Semaphore,
    /// The way into the next statement. Each runtime has its own, because another may be left idle or end at any time.
    pub(crate) gathering: Mutex<HashMap<runtime::Id, mpsc::Sender<Request>>>,
}

pub(crate) struct Request {
    pub(crate) row: Row,
    pub(crate) caller: oneshot::Sender<Answer>,
}

pub(crate) enum Answer {
    Final(Result<Enqueued, Error>),
    /// The job was not stored, which may be the fault of another.
    TryAlone(Box<Row>),
}

impl Combiner {
    pub(crate) fn line_for(&self, row: &Row) -> &Line {
        if row.unique_key.is_some() { &self.keyed } else { &self.plain }
    }
}

impl Default for Line {
    fn default() -> Self {
        Self { turns: Semaphore::new(TURNS), gathering: Mutex::default() }
    }
}
