//! Each tick of a schedule has one job, whatever the clocks, the workers and the database do.

mod clock_changes;
mod cost;
mod declared;
mod faults;
mod firing;
mod kit;
mod oracle;
mod stored;
mod timing;
