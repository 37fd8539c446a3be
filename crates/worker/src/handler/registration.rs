use std::{
    any::{Any, TypeId},
    collections::HashSet,
};

use super::{Batching, Examine, Handler, examine::examine_nothing};

/// A handler, with what a worker checks before it starts.
pub struct Registration {
    pub(crate) handler: Box<dyn Handler>,
    pub(crate) examine: Examine,
    pub(crate) batching: Option<Batching>,
    /// The path of the function or type.
    pub(crate) name: &'static str,
    /// The shared values that it takes, with the names of their types.
    pub(crate) needs: Vec<(TypeId, &'static str)>,
}

impl Registration {
    pub(super) fn untyped(handler: Box<dyn Handler>, name: &'static str) -> Self {
        Self { handler, examine: examine_nothing, batching: None, name, needs: Vec::new() }
    }
}

/// A function that a macro registered.
pub struct Entry {
    /// Tells entries apart: each function has a type of its own.
    function: fn() -> TypeId,
    register: fn() -> Registration,
}

impl Entry {
    /// Has workers call `register` for the handler of this function.
    pub const fn new<F: Any>(_function: &F, register: fn() -> Registration) -> Self {
        Self { function: TypeId::of::<F>, register }
    }
}

inventory::collect!(Entry);

/// The handlers of this program that the macros registered, by name.
pub(crate) fn registered() -> Vec<Registration> {
    // A function that has `#[handler]` and is also named by `handler = ..` is still one handler.
    let mut functions = HashSet::new();
    let mut registrations: Vec<_> = inventory::iter::<Entry>()
        .filter(|entry| functions.insert((entry.function)()))
        .map(|entry| (entry.register)())
        .collect();
    // The linker's order would make messages differ from build to build.
    registrations.sort_by_key(|registration| registration.name);
    registrations
}
