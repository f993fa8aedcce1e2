mod decoding;
mod encoding;
mod generated;
mod json;
mod stopping;
mod support;
mod validation;
