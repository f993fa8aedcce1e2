//! The sequencer, its journal, and the worker that drives runs.
