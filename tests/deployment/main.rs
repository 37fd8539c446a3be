//! Evenkeel among migrations, other versions, unusual databases, poolers and monitoring.

mod group_metrics;
mod health;
mod logs;
mod metric_values;
mod migration;
mod pools;
mod prometheus;
mod routine;
mod scrape;
mod settings;
mod versions;
