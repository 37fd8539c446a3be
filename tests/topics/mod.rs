//! Topics, and transactions of sqlx.

mod bad_input;
mod changes;
mod common;
mod delivery;
mod from_sql;
mod sqlx_faults;
mod sqlx_transactions;
