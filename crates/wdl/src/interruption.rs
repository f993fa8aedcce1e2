/// Why a run that keeps no history was cut short. It is counted as failed, with the reason's code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    /// Its worker's drain time ran out.
    Drained,
    /// Its worker died, or lost its lease.
    Lost,
}

impl Interruption {
    pub const fn code(self) -> &'static str {
        match self {
            Self::Drained => "WorkerDrained",
            Self::Lost => "WorkerLost",
        }
    }
}
