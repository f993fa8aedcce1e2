//! Tests of the expression language, through the crate's public interface.

mod conformance;
mod support;
