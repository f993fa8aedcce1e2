use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// How many times the output's limit a map may hold in variables and unfinished results.
const MEMORY_FACTOR: usize = 8;
/// Trees count their bytes in 32 bits.
const MAX_OUTPUT: usize = 1 << 30;

#[derive(Debug, Clone, Copy)]
pub struct Limits<'a> {
    /// In bytes. It also bounds each string and list that the map makes on its way.
    pub max_output: usize,
    /// The run ends soon after this is set.
    pub abandoned: &'a AtomicBool,
}

impl Limits<'_> {
    pub(crate) fn check_time(&self) -> Result {
        if self.abandoned.load(Ordering::Relaxed) { Err(Error::Abandoned) } else { Ok(()) }
    }

    pub(crate) fn check_size(&self, bytes: usize) -> Result {
        if bytes > self.max_output.min(MAX_OUTPUT) { Err(Error::TooLarge) } else { Ok(()) }
    }

    pub(crate) fn check_memory(&self, bytes: usize) -> Result {
        self.check_size(bytes / MEMORY_FACTOR).map_err(|_| Error::OutOfMemory)
    }
}
