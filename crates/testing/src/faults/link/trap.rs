use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::sync::watch;

use super::controls::Controls;

/// A fault that a [`Link`](super::Link) has set for one request.
///
/// Dropping it releases what it holds. A reply that is to be lost is lost all the same.
pub struct Trap {
    snare: Arc<Snare>,
    controls: Arc<Controls>,
}

impl Trap {
    pub(super) fn set(controls: &Arc<Controls>, fault: Fault, text: String) -> Self {
        let snare =
            Arc::new(Snare { fault, text, happened: watch::Sender::new(false), is_released: AtomicBool::new(false) });
        controls.state().snares.push(snare.clone());
        Self { snare, controls: controls.clone() }
    }

    /// Waits until the fault has happened.
    pub async fn happened(&self) {
        let _ = self.snare.happened.subscribe().wait_for(|happened| *happened).await;
    }

    /// Whether the fault has happened yet.
    pub fn has_happened(&self) -> bool {
        *self.snare.happened.borrow()
    }

    /// Passes on what was held. A hold that has caught nothing yet is withdrawn.
    pub fn release(&self) {
        self.controls.change(|state| {
            self.snare.is_released.store(true, SeqCst);
            if self.snare.fault != Fault::LoseReply {
                state.snares.retain(|snare| !Arc::ptr_eq(snare, &self.snare));
            }
        });
    }
}

impl Drop for Trap {
    fn drop(&mut self) {
        self.release();
    }
}

impl fmt::Debug for Trap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Trap")
            .field("fault", &self.snare.fault)
            .field("text", &self.snare.text)
            .field("has_happened", &self.has_happened())
            .finish()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    LoseReply,
    HoldReply,
    HoldRequest,
}

/// The relay's end of a [`Trap`].
pub(super) struct Snare {
    pub(super) fault: Fault,
    pub(super) text: String,
    happened: watch::Sender<bool>,
    is_released: AtomicBool,
}

impl Snare {
    pub(super) fn report(&self) {
        self.happened.send_replace(true);
    }

    pub(super) fn is_released(&self) -> bool {
        self.is_released.load(SeqCst)
    }
}
