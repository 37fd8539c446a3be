//! Evenkeel among migrations, other versions, unusual databases, poolers and monitoring.

mod group_metrics;
mod health;
mod logs;
mod manual;
mod metric_values;
mod migration;
mod monitoring;
mod plans;
mod pools;
mod privileges;
mod prometheus;
mod promql;
mod releases;
mod routine;
mod scrape;
mod scraper;
mod settings;
mod signals;
mod traced;
mod traces;
mod versions;
