//! A runtime for the worker's own loops, so that they go on while handlers block the application's.

use evenkeel_core::Error;
use tokio::{
    runtime::{Builder, Handle},
    sync::oneshot,
};

use crate::error::worker_error;

/// A thread, which ends with all its tasks when this is dropped.
pub(crate) struct OwnRuntime {
    pub(crate) handle: Handle,
    _is_wanted: oneshot::Sender<()>,
}

impl OwnRuntime {
    pub(crate) async fn start() -> Result<Self, Error> {
        let unstarted =
            |error: &dyn std::error::Error| worker_error(format!("cannot start the worker's thread: {error}"));
        let (started, handle) = oneshot::channel();
        let (is_wanted, unwanted) = oneshot::channel::<()>();
        let run = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                let _ = started.send(Ok(runtime.handle().clone()));
                let _ = runtime.block_on(unwanted);
            }
            Err(error) => drop(started.send(Err(error))),
        };
        std::thread::Builder::new().name("evenkeel".to_owned()).spawn(run).map_err(|error| unstarted(&error))?;
        let handle = handle.await.map_err(|error| unstarted(&error))?.map_err(|error| unstarted(&error))?;
        Ok(Self { handle, _is_wanted: is_wanted })
    }
}
