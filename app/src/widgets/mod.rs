//! The parts that screens are made of.

mod dialog;
mod diff;
mod header;
mod icon;
pub mod json_tree;
mod states;
mod status;
mod tabs;
mod time;
mod toast;
mod transfer;

pub use dialog::Dialog;
pub use diff::TextDiff;
pub use header::PageHeader;
pub use icon::Icon;
pub use json_tree::JsonTree;
pub use states::{Empty, Failure, Loading};
pub use status::{StatusPill, status_label, status_tone};
pub use tabs::{Tabs, use_tab};
pub use time::{Clock, Time};
pub use toast::{ToastList, Toasts};
pub use transfer::{CopyButton, DownloadButton, download};
