use std::any::type_name;

use super::{Batched, Handler, function::HandlerFunction, registration::Registration};

/// What a worker can be given by hand: a [`Handler`], an async function or closure, or one that is [`Batched`].
///
/// A function takes its job, then up to 8 of [`Context`](crate::Context) and
/// [`Shared<T>`](crate::Shared) in any order. It returns one of these:
///
/// - `()`;
/// - `Outcome`;
/// - `Result<T, E>`, where `T` is `Serialize` or `Outcome`, and `E` converts to a boxed error.
///
/// A closure names the types of its arguments, as in `|job: Export| async move { .. }`.
///
/// `Marker` is inferred, and only keeps the impls apart. Do not implement this trait: implement
/// [`Handler`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    label = "not a handler",
    note = "a handler implements `Handler`, or is an async function that takes its job and then up to 8 of `Context` and `Shared<T>`, and returns `()`, `Outcome` or a `Result`",
    note = "its future must be `Send`: hold no `Rc`, `RefCell` or `MutexGuard` across an `.await`",
    note = "give a function that takes a `Vec` of jobs as `Batched::new(size, function)`",
    note = "put `#[handler]` on a function to see which part is wrong"
)]
pub trait IntoHandler<Marker> {
    #[doc(hidden)]
    fn into_registration(self) -> Registration;
}

pub enum Implemented {}
pub enum Boxed {}
pub enum InBatches {}

#[diagnostic::do_not_recommend]
impl IntoHandler<InBatches> for Batched {
    fn into_registration(self) -> Registration {
        self.0
    }
}

#[diagnostic::do_not_recommend]
impl<H: Handler> IntoHandler<Implemented> for H {
    fn into_registration(self) -> Registration {
        Registration::untyped(Box::new(self), type_name::<H>())
    }
}

#[diagnostic::do_not_recommend]
impl IntoHandler<Boxed> for Box<dyn Handler> {
    fn into_registration(self) -> Registration {
        Registration::untyped(self, "Box<dyn Handler>")
    }
}

#[diagnostic::do_not_recommend]
impl<F: HandlerFunction<Signature>, Signature> IntoHandler<(Signature,)> for F {
    fn into_registration(self) -> Registration {
        self.register()
    }
}
