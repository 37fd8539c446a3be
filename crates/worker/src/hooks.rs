//! The application's own code around handlers.

use std::{sync::Arc, time::Duration};

use evenkeel_core::Outcome;
use futures::future::BoxFuture;

use crate::Context;

type Middleware = Box<dyn Fn(Context, Next) -> BoxFuture<'static, Outcome> + Send + Sync>;
type Backoff = Box<dyn Fn(&Context) -> Option<Duration> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    /// The outermost first.
    pub(crate) middleware: Vec<Middleware>,
    pub(crate) backoff: Option<Backoff>,
    /// Takes completions in place of the database, for a test context.
    #[cfg(feature = "testing")]
    pub(crate) test_completion: Option<std::sync::Mutex<Option<Outcome>>>,
}

/// What a [middleware](crate::WorkerBuilder::middleware) wraps: the later middleware, and then the handler.
#[derive(Debug)]
pub struct Next {
    ctx: Context,
    place: usize,
}

impl Next {
    pub(crate) fn first(ctx: Context) -> Self {
        Self { ctx, place: 0 }
    }

    /// Runs it. Await this in the middleware itself: a task of its own would be outside the slot and the timeout.
    pub async fn run(self) -> Outcome {
        let Self { ctx, place } = self;
        let attempt = Arc::clone(&ctx.0);
        let run = match attempt.node.hooks.middleware.get(place) {
            Some(middleware) => middleware(ctx.clone(), Self { ctx, place: place + 1 }),
            None => attempt.served.handler.handle(ctx),
        };
        run.await
    }
}
