//! Async functions and closures as handlers.

use std::{any::type_name, time::Duration};

use async_trait::async_trait;
use evenkeel_core::{BoxError, Job, Kind, Outcome};

use super::{
    Handler,
    batched::{BatchFunction, batch_function},
    input::{self, Argument, Inputs},
    output::{IntoOutcome, IntoOutcomes, into_outcome, into_outcomes},
    registration::Registration,
};
use crate::Context;

struct Function<Start, Returned> {
    kind: Kind,
    /// Makes the arguments and calls the function.
    start: Start,
    finish: fn(Returned) -> Outcome,
}

#[async_trait]
impl<Start, Run> Handler for Function<Start, Run::Output>
where
    Start: Fn(&Context) -> Result<Run, BoxError> + Send + Sync + 'static,
    Run: Future + Send + 'static,
{
    fn kind(&self) -> Kind {
        self.kind
    }

    // Decoding is inside the future, so that a panic in `Deserialize` is caught like any other.
    async fn handle(&self, ctx: Context) -> Outcome {
        let run = match (self.start)(&ctx) {
            Ok(run) => run,
            Err(error) => return Outcome::fail(error),
        };
        (self.finish)(run.await)
    }
}

/// Assembles the handler of a function from parts whose types have been checked one by one.
pub fn function<Run>(
    name: &'static str,
    inputs: Inputs,
    start: impl Fn(&Context) -> Result<Run, BoxError> + Send + Sync + 'static,
    finish: fn(Run::Output) -> Outcome,
) -> Registration
where
    Run: Future + Send + 'static,
{
    let Inputs { kind, examine, needs } = inputs;
    let handler = Box::new(Function { kind, start, finish });
    Registration { handler, examine, batching: None, name, needs }
}

/// Registers the function that `#[job(handler = ..)]` names on `J`.
pub fn handler_of<J, F: HandlerFunction<Marker>, Marker>(function: F) -> Registration
where
    F::Job: SameJob<J>,
{
    function.register()
}

/// A function with a handler's signature, which `Marker` spells out.
#[diagnostic::on_unimplemented(
    message = "this function is not a handler",
    label = "not a handler",
    note = "a handler is async, takes its job and then up to 8 of `Context` and `Shared<T>`, and returns `()`, `Outcome` or a `Result`",
    note = "its future must be `Send`: hold no `Rc`, `RefCell` or `MutexGuard` across an `.await`",
    note = "put `#[handler]` on the function to see which part is wrong"
)]
pub trait HandlerFunction<Marker> {
    /// The first argument.
    type Job;

    /// Makes a handler of the function.
    fn register(self) -> Registration;
}

#[diagnostic::on_unimplemented(
    message = "this handler takes `{Self}`, not `{J}`",
    label = "the handler of another job",
    note = "name a function whose first argument is `{J}`"
)]
pub trait SameJob<J> {}

#[diagnostic::do_not_recommend]
impl<J> SameJob<J> for J {}

macro_rules! functions_taking {
    ($($argument:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<F, Run, Output, J, $($argument),*> HandlerFunction<(Output, J, $($argument),*)> for F
        where
            F: Fn(J, $($argument),*) -> Run + Send + Sync + 'static,
            Run: Future<Output: IntoOutcome<Output>> + Send + 'static,
            J: Job,
            $($argument: Argument,)*
        {
            type Job = J;

            fn register(self) -> Registration {
                let (inputs, _) = input::job::<J>();
                $(let (inputs, _) = input::argument::<$argument>(inputs);)*
                let start = move |ctx: &Context| {
                    Ok(self(input::decode(ctx)?, $($argument::extract(ctx)?),*))
                };
                function(type_name::<F>(), inputs, start, into_outcome)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<F, Run, Output, J, $($argument),*> BatchFunction<(Output, J, $($argument),*)> for F
        where
            F: Fn(Vec<J>, $($argument),*) -> Run + Send + Sync + 'static,
            Run: Future<Output: IntoOutcomes<Output>> + Send + 'static,
            J: Job,
            $($argument: Argument,)*
        {
            fn register_batches(self, size: usize, gather: Duration) -> Registration {
                let (inputs, jobs) = input::jobs::<J>();
                $(let (inputs, _) = input::argument::<$argument>(inputs);)*
                let start = move |ctx: &Context| Ok(self(jobs(ctx)?, $($argument::extract(ctx)?),*));
                batch_function(type_name::<F>(), inputs, start, into_outcomes, size, gather)
            }
        }
    };
}

functions_taking!();
functions_taking!(A1);
functions_taking!(A1 A2);
functions_taking!(A1 A2 A3);
functions_taking!(A1 A2 A3 A4);
functions_taking!(A1 A2 A3 A4 A5);
functions_taking!(A1 A2 A3 A4 A5 A6);
functions_taking!(A1 A2 A3 A4 A5 A6 A7);
functions_taking!(A1 A2 A3 A4 A5 A6 A7 A8);
