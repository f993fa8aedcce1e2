//! Values, expression evaluation and the function library.
//!
//! This crate does no I/O and reads no clock: all that an expression can see comes through a [`Context`]. Start at
//! [`Compiled`]. Azure's evaluator is .NET, so `time`, `number`, `culture` and `xml` do what .NET and Json.NET do.

mod access;
mod compile;
pub mod content;
mod context;
mod culture;
mod data;
pub mod effort;
mod error;
mod evaluate;
mod failure;
mod functions;
mod number;
mod schema;
pub mod secrecy;
pub mod time;
pub mod value;
mod xml;

pub use compile::{Compiled, evaluate};
pub use context::{Context, Names};
pub use data::{DataAction, DataResult, schema_error};
pub use error::Error;
pub use failure::Failure;
pub use functions::function_names;
pub use number::format_number;
pub use schema::{Schema, Violation};
pub use value::{Object, Text, Value, equals};
pub use xml::{XmlDocument, check_xml_size, decode_xml, encode_xml, trim_xml_cache};
