//! Making the writes that create runs.

mod copying;
mod recorder;

pub use recorder::Recorder;
