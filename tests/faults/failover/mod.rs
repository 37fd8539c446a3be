//! The primary is lost, and a real standby takes over.
