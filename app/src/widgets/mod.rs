//! The parts that screens are made of.

mod body_field;
mod choice;
mod dialog;
mod dialogs;
mod diff;
mod form_dialog;
mod header;
mod histogram;
mod icon;
pub mod json_tree;
mod links;
mod states;
mod status;
mod tabs;
mod text_field;
mod time;
mod toast;
mod transfer;

pub use body_field::{BodyField, CONTENT_TYPES};
pub use choice::{Select, options};
pub use dialog::{Dialog, DialogButtons};
pub use dialogs::{Dialogs, Opener};
pub use diff::TextDiff;
pub use form_dialog::FormDialog;
pub use header::PageHeader;
pub use histogram::{HistogramChart, time_axis};
pub use icon::Icon;
pub use json_tree::JsonTree;
pub use links::{Clipped, RunAnchor};
pub use states::{Empty, Failure, Loading};
pub use status::{StatusPill, status_label, status_tone};
pub use tabs::{Tabs, use_tab};
pub use text_field::TextField;
pub use time::{Clock, Time};
pub use toast::{ToastList, Toasts};
pub use transfer::{CopyButton, DownloadButton, download, read_file};
