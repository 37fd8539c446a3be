//! What users can rely on, compared with the record of it in the directory `surface`.

mod metrics;
mod rust;
mod schema;
mod sql;
