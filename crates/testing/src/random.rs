use std::hash::{BuildHasher, RandomState};

/// A number that no test can make repeat by seeding a generator.
pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}
