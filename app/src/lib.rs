//! The designer and the run monitor, rendered on the server and hydrated in the browser.
