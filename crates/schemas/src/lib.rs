//! Compiles an XSD, and uses it to validate XML, to turn XML into JSON and back, and to read and write flat files.
//!
//! This crate does no I/O. A schema's imports come through a function that the caller gives, and no entity or DTD is
//! ever fetched. Start at [`Schema`], then [`FlatFile`].

mod error;
mod flat;
mod json;
mod stop;
mod text;
mod xml;
mod xsd;

pub use error::{Error, Violation};
pub use flat::{FlatFile, FlatFileOptions};
pub use json::{ComposeOptions, Composed, ParseOptions};
pub use stop::stoppable;
pub use text::{Content, Encoded};
pub use xml::{LineEnds, ReaderSettings, WriterSettings};
pub use xpath::Dtd;
pub use xsd::{DateFormats, Schema, SchemaFile};

/// The most that any result may grow to.
const MAX_OUTPUT_BYTES: usize = 128 << 20;
