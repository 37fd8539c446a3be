//! Proofs of a worker's death, and workers that serve several installations.

mod death;
mod installations;
mod moving;
