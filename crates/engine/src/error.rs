use wdl::Problem;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no workflow named '{0}'.")]
    NoWorkflow(String),
    #[error("There is no such run. It may have expired.")]
    NoRun,
    #[error("There is no such version.")]
    NoVersion,
    #[error("There is no gate named '{0}'.")]
    NoGate(String),
    #[error("There is no queue named '{0}'.")]
    NoQueue(String),
    #[error("There is no worker named '{0}'.")]
    NoWorker(String),
    #[error("The workflow is disabled.")]
    Disabled,
    #[error("The workflow can't run here: {0}")]
    NotRunnable(String),
    #[error("The definition is not valid.")]
    Invalid(Vec<Problem>),
    /// A sound request that the state of things rules out.
    #[error("{message}")]
    Conflict { code: &'static str, message: String },
    #[error("{message}")]
    BadRequest { code: &'static str, message: String },
    #[error("The workflow is at its concurrency limit, and no more runs may wait.")]
    TooManyRuns,
    #[error("This worker has all the runs that it can hold. Try again shortly.")]
    Overloaded,
    #[error(transparent)]
    OverBudget(#[from] crate::OverBudget),
    #[error("This worker is draining and takes no new work.")]
    Draining,
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("Stored data can't be read: {0}.")]
    Damaged(String),
    #[error(
        "The secret key is not the one that this store was sealed with. If `millrace rotate-key` was cut short, \
         run it again. Otherwise restore the key file or MILLRACE_SECRET_KEY."
    )]
    WrongKey,
}

impl Error {
    /// Stable, for programs to branch on.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoWorkflow(_) => "WorkflowNotFound",
            Self::NoRun => "WorkflowRunNotFound",
            Self::NoVersion => "WorkflowVersionNotFound",
            Self::NoGate(_) => "GateNotFound",
            Self::NoQueue(_) => "QueueNotFound",
            Self::NoWorker(_) => "WorkerNotFound",
            Self::Overloaded => "WorkerOverloaded",
            Self::OverBudget(_) => crate::OverBudget::CODE,
            Self::Disabled => "WorkflowDisabled",
            Self::NotRunnable(_) => "WorkflowNotRunnable",
            Self::Invalid(_) => "InvalidTemplate",
            Self::Conflict { code, .. } | Self::BadRequest { code, .. } => code,
            Self::TooManyRuns => "WorkflowRunLimitExceeded",
            Self::Draining => "WorkerDraining",
            Self::Store(_) => "StoreUnavailable",
            Self::Damaged(_) => "StoreDamaged",
            Self::WrongKey => "WrongSecretKey",
        }
    }

    /// For a workflow that is to be deleted.
    pub fn open_runs() -> Self {
        Self::conflict("WorkflowHasOpenRuns", "It has open runs. Cancel them, or wait for them to end.")
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::Conflict { code, message: message.into() }
    }

    pub fn bad_request(code: &'static str, message: impl Into<String>) -> Self {
        Self::BadRequest { code, message: message.into() }
    }

    pub(crate) fn damaged(what: impl ToString) -> Self {
        Self::Damaged(what.to_string())
    }
}
