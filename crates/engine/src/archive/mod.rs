//! Reading runs from the store.

mod evaluation;
mod loading;
mod stored;
mod trees;

pub(crate) use loading::room_for;
pub(crate) use stored::Turns;
pub use trees::{Tree, TreeNode};
