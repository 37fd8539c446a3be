//! The application's own code around handlers.

use std::{fmt, sync::Arc, time::Duration};

use evenkeel_core::Outcome;
use futures::future::BoxFuture;

use crate::{Context, catalog::ServedKind, process::Process};

type Middleware = Box<dyn Fn(Context, Next) -> BoxFuture<'static, Outcome> + Send + Sync>;
type Backoff = Box<dyn Fn(&Context) -> Option<Duration> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    /// The outermost first.
    pub(crate) middleware: Vec<Middleware>,
    pub(crate) backoff: Option<Backoff>,
}

/// What a [middleware](crate::WorkerBuilder::middleware) wraps: the later middleware, and then the handler.
pub struct Next {
    ctx: Context,
    process: Arc<Process>,
    served: Arc<ServedKind>,
    place: usize,
}

impl Next {
    pub(crate) fn first(ctx: Context, process: &Arc<Process>, served: &Arc<ServedKind>) -> Self {
        Self { ctx, process: Arc::clone(process), served: Arc::clone(served), place: 0 }
    }

    /// Runs it. Await this in the middleware itself: a task of its own would be outside the slot and the timeout.
    pub async fn run(self) -> Outcome {
        let Self { ctx, process, served, place } = self;
        let run = match process.hooks.middleware.get(place) {
            Some(middleware) => {
                middleware(ctx.clone(), Self { place: place + 1, ..Self::first(ctx, &process, &served) })
            }
            None => served.handler.handle(ctx),
        };
        run.await
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").field("ctx", &self.ctx).finish_non_exhaustive()
    }
}
