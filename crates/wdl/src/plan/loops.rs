//! The kinds of loop, and the policy by which all else treats one.

use crate::Template;

/// How a loop's iterations relate to its inputs and to each other.
///
/// Expressions, history and resubmits go by this, and never by the [`LoopKind`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LoopPolicy {
    /// Its inputs are an array, with an item for each iteration.
    pub has_items: bool,
    /// Each iteration goes on from the one before, so the last gives the loop's status and its actions' results.
    /// Otherwise they are independent, and all of them count.
    pub is_chained: bool,
}

/// What decides whether a loop begins another iteration. Running that is the sequencer's job.
#[derive(Debug, Clone)]
pub enum LoopKind {
    /// `concurrency` is 1 for `Sequential`, and absent when the host's default applies.
    Foreach {
        items: Template,
        concurrency: Option<u32>,
    },
    Until {
        condition: Template,
        count: Option<Template>,
    },
}

impl LoopPolicy {
    pub const FOREACH: Self = Self { has_items: true, is_chained: false };
    pub const UNTIL: Self = Self { has_items: false, is_chained: true };
}
