use std::{
    any::{Any, TypeId},
    collections::HashMap,
    ops::Deref,
    sync::Arc,
};

/// A value that the worker shares with its handlers, such as a pool or an HTTP client.
///
/// Give the value to the worker's builder with `share`, and take `Shared<T>` as an argument. Values
/// are found by their type. A worker that lacks one that a handler takes refuses to start.
///
/// To call such a handler in a test, wrap the value yourself:
///
/// ```
/// # use evenkeel_worker::Shared;
/// let region = Shared::new(String::from("eu"));
/// assert_eq!(region.len(), 2);
/// ```
#[derive(Debug)]
pub struct Shared<T>(pub Arc<T>);

impl<T> Shared<T> {
    /// Wraps `value`, as a worker would.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A worker's shared values, at most one of each type.
#[derive(Debug, Default)]
pub(crate) struct SharedValues(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl SharedValues {
    /// Replaces any earlier value of the same type.
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.insert(TypeId::of::<T>(), Arc::new(value));
    }

    pub(crate) fn get<T: Send + Sync + 'static>(&self) -> Option<Shared<T>> {
        let value = Arc::clone(self.0.get(&TypeId::of::<T>())?);
        value.downcast().ok().map(Shared)
    }

    pub(crate) fn contains(&self, type_id: TypeId) -> bool {
        self.0.contains_key(&type_id)
    }
}
