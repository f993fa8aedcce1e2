//! The workflows that are published, their versions, and the settings that they share.

mod artifacts;
mod connections;
pub mod credentials;
mod gates;
mod library;
mod managed;
mod pinning;
mod publish;
mod refresh;
mod registry;
mod settings;
mod version;

pub use artifacts::{Artifact, ArtifactKind, Artifacts};
pub use connections::{Connection, Connections};
pub use gates::Gates;
pub use managed::Editor;
pub use pinning::Naming;
pub use publish::{Change, Expect, Published, Rejection, Release, Submission};
pub(crate) use registry::max_runs;
pub use registry::{KeyKind, Registry, Workflow};
pub(crate) use settings::CONCEALED;
pub use settings::{Configuration, Managed, Settings};
pub use version::Version;
