//! Values, expression evaluation and the function library.
//!
//! This crate does no I/O and reads no clock: all that an expression can see comes through a [`Context`].

mod context;
mod failure;
pub mod value;

pub use context::{Context, Names};
pub use failure::Failure;
pub use value::{Object, Text, Value};
