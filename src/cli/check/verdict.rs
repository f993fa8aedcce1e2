use wdl::{Problem, Severity};

use super::children::CHILD_CODES;
use super::report::Definition;
use crate::project::needs::SETUP_CODES;

/// From best to worst. A definition gets the worst that applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Runnable,
    NeedsSetup,
    NeedsEndpoint,
    /// Runnable itself, but it calls a workflow that isn't.
    NeedsChild,
    NotRunnable,
    Invalid,
}

impl Verdict {
    /// `shared` are the problems of its project's other files, where a warning may be about another workflow's needs.
    pub fn of(definition: &Definition, shared: &[&Problem]) -> Self {
        let grave = shared.iter().copied().filter(|problem| problem.severity != Severity::Warning);
        let least = if definition.endpoints.is_empty() { Self::Runnable } else { Self::NeedsEndpoint };
        definition.problems.iter().chain(grave).map(Self::of_problem).fold(least, Self::max)
    }

    fn of_problem(problem: &Problem) -> Self {
        match problem.severity {
            Severity::Error => Self::Invalid,
            Severity::Unsupported => Self::NotRunnable,
            Severity::Warning if SETUP_CODES.contains(&&*problem.code) => Self::NeedsSetup,
            Severity::Warning => {
                CHILD_CODES.iter().find(|(code, _)| *code == problem.code).map_or(Self::Runnable, |(_, it)| *it)
            }
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Runnable => "runnable",
            Self::NeedsSetup => "needs setup",
            Self::NeedsEndpoint => "needs endpoint",
            Self::NeedsChild => "needs a child",
            Self::NotRunnable => "not runnable",
            Self::Invalid => "invalid",
        }
    }
}
