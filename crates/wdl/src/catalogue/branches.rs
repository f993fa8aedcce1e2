//! Which members of a container hold actions.

/// Where a type of action has a branch, or a set of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BranchShape {
    /// The `actions` object at this pointer, with the caption that tells it from the container's other branches.
    One(&'static str, Option<&'static str>),
    /// The `actions` of each member of the object at this pointer.
    Each(&'static str),
}

pub(super) const BODY: BranchShape = BranchShape::One("/actions", None);
pub(super) const THEN: BranchShape = BranchShape::One("/actions", Some("True"));
pub(super) const ELSE: BranchShape = BranchShape::One("/else/actions", Some("False"));
pub(super) const CASES: BranchShape = BranchShape::Each("/cases");
pub(super) const DEFAULT: BranchShape = BranchShape::One("/default/actions", Some("Default"));
pub(super) const TOOLS: BranchShape = BranchShape::Each("/tools");

impl BranchShape {
    /// The branches that an action of an unknown type may have. It may be a misspelt container.
    pub(crate) const OF_UNKNOWN_TYPE: &[Self] = &[BODY, ELSE, DEFAULT, CASES];

    pub(crate) fn path(self) -> &'static str {
        let (Self::One(path, _) | Self::Each(path)) = self;
        path
    }
}
