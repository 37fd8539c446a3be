//! Groups and queues get equal slot time whatever the length of their jobs, and a flood never takes the last slot.

mod groups;
mod headroom;
mod measure;
mod queues;
