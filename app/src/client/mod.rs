//! The management API, as the screens see it. Paths are those of [`api::path`].
//!
//! Read with a [`Query`], which also renders on the server and can follow the server's events. Write with a
//! [`Request`].

mod error;
mod live;
mod query;
mod request;
mod submission;
mod transport;

pub use error::Error;
pub use live::Live;
pub use query::Query;
pub use request::{IdempotencyKey, Reply, Request, get, note_leaving};
pub use submission::{Submission, field_of};
pub use transport::Transport;
