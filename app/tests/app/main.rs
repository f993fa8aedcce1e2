//! The UI's logic that needs no browser.

mod canvas_layout;
mod designer;
mod format;
mod json_tree;
