//! Gives up an evaluation that is too long for the thread that it is on, or whose result is no longer wanted.
//!
//! Evaluation changes nothing, so one that was given up can be made again elsewhere. Effort is counted in bytes read
//! or made. The limit is the thread's, since most of the code that spends effort has no [`crate::Context`].

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use crate::Value;
use crate::error::{Result, fail};

/// Reading or making this many bytes takes about a millisecond, in the slowest functions.
pub const BRIEF: usize = 64 << 10;

#[derive(Clone)]
pub enum Limit {
    /// [`BRIEF`] in all.
    Brief,
    /// Until this answers true. It is asked before each function call, each row, and each look of a schema at a value.
    Until(Stop),
}

pub type Stop = Arc<dyn Fn() -> bool + Send + Sync>;

#[derive(Clone, Copy)]
enum Meter {
    Off,
    Left(usize),
    Stoppable,
    GivenUp,
}

thread_local! {
    static METER: Cell<Meter> = const { Cell::new(Meter::Off) };
    static STOP: RefCell<Option<Stop>> = const { RefCell::new(None) };
}

/// Puts back the limit around this one, after a panic too.
struct Outer(Meter, Option<Option<Stop>>);

impl Drop for Outer {
    fn drop(&mut self) {
        METER.set(self.0);
        self.1.take().into_iter().for_each(|stop| STOP.set(stop));
    }
}

impl Limit {
    /// None if an evaluation in `work` was given up.
    #[inline(always)]
    pub fn attempt<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let _outer = match self {
            Self::Brief => Outer(METER.replace(Meter::Left(BRIEF)), None),
            Self::Until(stop) => Outer(METER.replace(Meter::Stoppable), Some(STOP.replace(Some(stop.clone())))),
        };
        let result = work();
        (!matches!(METER.get(), Meter::GivenUp)).then_some(result)
    }
}

/// Counts work that is about to be done. After an error, nothing will look at the result.
pub fn spend(bytes: usize) -> Result<()> {
    spend_with(|left| left.checked_sub(bytes))
}

/// Counts a walk over the whole of each value.
pub(crate) fn spend_on(values: &[Value]) -> Result<()> {
    spend_with(|left| values.iter().try_fold(left, |left, value| value.subtract_size(left)))
}

/// Gives up a brief evaluation that has made, or is about to make, something of this size.
pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if bytes > BRIEF && matches!(METER.get(), Meter::Left(_) | Meter::GivenUp) { give_up() } else { Ok(()) }
}

fn spend_with(subtract: impl FnOnce(usize) -> Option<usize>) -> Result<()> {
    match METER.get() {
        Meter::Off => Ok(()),
        Meter::Left(left) => subtract(left).map(|left| METER.set(Meter::Left(left))).map_or_else(give_up, Ok),
        Meter::Stoppable if !STOP.with_borrow(|stop| stop.as_ref().is_some_and(|stop| stop())) => Ok(()),
        Meter::Stoppable | Meter::GivenUp => give_up(),
    }
}

#[cold]
fn give_up() -> Result<()> {
    METER.set(Meter::GivenUp);
    fail!("it was given up")
}
