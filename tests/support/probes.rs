//! What tests use to watch and hold up handlers of their own.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use tokio::sync::Semaphore;

use crate::eventually;

/// The text has this phrase.
#[track_caller]
pub fn assert_says(text: impl ToString, phrase: &str) {
    let text = text.to_string();
    assert!(text.contains(phrase), "no {phrase:?} in {text:?}");
}

/// Counts what handlers do.
#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// One that handlers can copy.
    pub fn leaked() -> &'static Self {
        Box::leak(Box::default())
    }

    /// Returns the count with this one.
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// The count so far.
    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

/// Holds up whoever passes it until the test opens it.
pub struct Gate {
    closed: Semaphore,
    arrivals: Counter,
}

impl Gate {
    /// One that handlers can copy.
    pub fn leaked() -> &'static Self {
        Box::leak(Box::new(Self { closed: Semaphore::new(0), arrivals: Counter::default() }))
    }

    /// Waits until it is open.
    pub async fn pass(&self) -> anyhow::Result<()> {
        self.arrivals.add();
        let _ = self.closed.acquire().await;
        Ok(())
    }

    /// Waits until so many have come to it.
    pub async fn is_reached(&self, times: usize) {
        eventually("a handler at the gate", async || self.arrivals.get() >= times).await;
    }

    /// Lets all pass, now and later.
    pub fn open(&self) {
        self.closed.close();
    }
}
