mod decoding;
mod documents;
mod encoding;
mod generated;
mod json;
mod stopping;
mod support;
mod validation;
