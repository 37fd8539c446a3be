//! What a product with plans and a support desk needs: usage, quotas, edits, moves, and the causes of a wait.

mod causes;
mod edits;
mod moves;
mod quotas;
mod sql_types;
mod usage;
