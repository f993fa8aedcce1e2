//! The UI's logic that needs no browser.

mod format;
mod json_tree;
