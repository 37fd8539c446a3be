//! At most once, completion in a handler's transaction, hooks, and the kit for users' own tests.

mod at_most_once;
mod backoff;
mod completion;
mod drain;
mod follow_ups;
mod middleware;
mod open_transactions;
mod outcomes;
mod stage;
mod test_context;
