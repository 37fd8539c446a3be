//! The jobs that a subject makes for itself.

use evenkeel_bench::Work;

pub(crate) const GROUPS: i64 = 1000;

pub(crate) fn job(n: i64) -> Work {
    Work { n, g: format!("t{}", n % GROUPS), ms: 0 }
}
