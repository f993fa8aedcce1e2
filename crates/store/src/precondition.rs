use crate::{Error, Result};

/// What a write expects of the thing that it changes, as in HTTP's conditional requests. The default expects nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Precondition {
    pub if_match: Option<Etags>,
    pub if_none_match: Option<Etags>,
}

/// Entity tags, without their quotes. A thing's tag changes whenever the thing does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Etags {
    Any,
    OneOf(Vec<String>),
}

impl Precondition {
    pub const NONE: Self = Self { if_match: None, if_none_match: None };

    /// Call it within the write that it guards. `what` is such as "queue 'orders'", and `etag` is its tag now, or
    /// None if there is no such thing.
    pub fn check(&self, what: &str, etag: Option<&str>) -> Result<()> {
        let matches = |etags: &Etags| match etags {
            Etags::Any => etag.is_some(),
            Etags::OneOf(listed) => listed.iter().any(|one| Some(one.as_str()) == etag),
        };
        let reason = if self.if_none_match.as_ref().is_some_and(matches) {
            "exists already"
        } else if self.if_match.as_ref().is_none_or(matches) {
            return Ok(());
        } else if etag.is_some() {
            "has changed since it was read"
        } else {
            "no longer exists"
        };
        Err(Error::PreconditionFailed(format!("The {what} {reason}.")))
    }
}
