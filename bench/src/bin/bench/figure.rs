//! What a workload measures.

/// One measured value. Those of the same label are the rounds of one figure.
#[derive(Debug)]
pub(crate) struct Figure {
    pub(crate) label: &'static str,
    pub(crate) value: f64,
}

impl Figure {
    pub(crate) const RATE: &str = "jobs/s";

    pub(crate) fn new(label: &'static str, value: f64) -> Self {
        Self { label, value }
    }

    pub(crate) fn rate(value: f64) -> Self {
        Self::new(Self::RATE, value)
    }
}
