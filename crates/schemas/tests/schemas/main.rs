mod decoding;
mod encoding;
mod generated;
mod json;
mod support;
mod validation;
