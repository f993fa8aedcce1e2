//! Tests of the expression language, through the crate's public interface.

mod conformance;
mod content;
mod data;
mod effort;
mod functions;
mod properties;
mod schema;
mod secrecy;
mod support;
mod values;
mod xml;
