//! Sharing one reading among all who ask for it, so that ten open tabs cost what one does.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

const SHORTEST_LIFE: Duration = Duration::from_secs(2);
const LONGEST_LIFE: Duration = Duration::from_secs(15);
/// A reading lives this many times as long as it took, so a slow database is asked less often.
const LIFE_PER_COST: u32 = 20;
const MOST_ENTRIES: usize = 64;

type Entry<T> = Arc<tokio::sync::Mutex<Option<(Instant, T)>>>;

pub(crate) struct Cache<T>(Mutex<HashMap<String, Entry<T>>>);

impl<T: Clone> Cache<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    /// A recent reading, or the one under way, or else a new one. Errors are not kept.
    pub(crate) async fn get<E>(&self, key: &str, read: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let entry = self.entry(key);
        let mut reading = entry.lock().await;
        if let Some((_, value)) = reading.as_ref().filter(|(expires_at, _)| Instant::now() < *expires_at) {
            return Ok(value.clone());
        }
        let began_at = Instant::now();
        let value = read.await?;
        let life = (began_at.elapsed() * LIFE_PER_COST).clamp(SHORTEST_LIFE, LONGEST_LIFE);
        *reading = Some((Instant::now() + life, value.clone()));
        Ok(value)
    }

    pub(crate) fn forget(&self, key: &str) {
        self.entries().remove(key);
    }

    /// Also disowns the readings that are under way.
    pub(crate) fn clear(&self) {
        self.entries().clear();
    }

    fn entry(&self, key: &str) -> Entry<T> {
        let mut entries = self.entries();
        if entries.len() >= MOST_ENTRIES && !entries.contains_key(key) {
            entries.clear();
        }
        Arc::clone(entries.entry(key.to_owned()).or_default())
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
