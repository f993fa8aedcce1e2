//! The management API, as the screens see it. Paths are those of [`api::path`].
//!
//! Read with a [`Query`], which also renders on the server and can follow the server's events. Write with a
//! [`Request`].

mod error;
mod live;
mod query;
mod request;
mod transport;

pub use error::Error;
pub use live::Live;
pub use query::Query;
pub use request::{Reply, Request, get};
pub use transport::Transport;
