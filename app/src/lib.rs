//! The UI: the designer, the run monitor, and the pages for connections, gates, queues, workers, settings and users.
//! It is rendered on the server, then hydrated in the browser.
//!
//! Every screen gets its data from the management HTTP API through [`client`], so the UI can do nothing that a script
//! can't. Start at [`App`] for the pages, and at [`widgets`] for what they are made of.

#![recursion_limit = "256"]

mod access;
mod artifact_editor;
mod bulk;
pub mod canvas;
pub mod client;
pub mod designer;
mod drafts;
pub mod format;
mod frame;
mod gates;
mod overview;
mod period;
mod queues;
mod resources;
mod resubmit;
mod role;
mod routes;
mod run;
pub mod runs;
mod settings;
mod sign_in;
pub mod triggers;
pub mod url;
pub mod widgets;
mod workers;
mod workflows;

pub use routes::{App, shell};

/// The browser's entry point.
#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::mount::hydrate_body(App);
}
