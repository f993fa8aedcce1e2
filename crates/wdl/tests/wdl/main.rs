//! Tests of the definition crate, a module per topic.

mod advice;
mod catalogue;
mod connectors;
mod edit;
mod json;
mod load;
mod merge;
mod plan;
mod project;
mod properties;
mod random_edits;
mod reference;
mod rules;
mod scribe;
mod slips;
mod support;
mod syntax;
mod tags;
mod times;
mod timing;
mod working_copy;
