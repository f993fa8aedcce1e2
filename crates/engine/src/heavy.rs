//! Work that keeps a core busy leaves the async threads, so that requests and heartbeats never queue behind it.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

pub use expr::effort::BRIEF;
use expr::effort::Limit;
use expr::{Text, Value};
use futures_util::FutureExt;
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::record::{CallStep, Payload, Record};
use crate::shares::{CORES, Holder, Request, Shares};

/// The share of work whose workflow isn't at hand.
pub static NO_WORKFLOW: LazyLock<Text> = LazyLock::new(Text::default);

pub(crate) const THREAD: &str = "a thread for heavy work";
/// An evaluation that takes longer is begun again, on a thread for those that may never end.
pub(crate) const LONG: Duration = Duration::from_millis(100);
/// What a record takes besides its values.
const RECORD_BYTES: usize = 32;

/// For work that ends in a time that its size bounds.
static BOUNDED: LazyLock<Shares> = LazyLock::new(|| Shares::new(*CORES));
/// For evaluations that may never end. They have threads of their own, so that other work doesn't wait for them.
static UNBOUNDED: LazyLock<Shares> = LazyLock::new(|| Shares::new(*CORES));

/// Waits for a thread of the workflow's share, and does `work` there. Nothing else in the task goes on meanwhile.
pub async fn run<T>(workflow: &Text, work: impl FnOnce() -> T) -> T {
    let _slot = Box::pin(BOUNDED.take(Holder::workflow(workflow), THREAD)).await;
    off_thread(work)
}

/// Small work is quicker done than moved.
pub async fn run_if<T>(is_large: bool, workflow: &Text, work: impl FnOnce() -> T) -> T {
    if is_large { run(workflow, work).await } else { work() }
}

/// For a future whose heavy part, such as encoding a request, comes before it first waits.
pub(crate) async fn start_if<T>(is_large: bool, workflow: &Text, future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    if is_large && let Some(output) = run(workflow, || (&mut future).now_or_never()).await {
        return output;
    }
    future.await
}

/// Evaluates expressions that are no step of a run, on the thread that suits them. None if `time` is not enough.
pub async fn evaluate<T>(workflow: &Text, time: Duration, work: impl Fn() -> T) -> Option<T> {
    if let Some(result) = Limit::Brief.attempt(&work) {
        return Some(result);
    }
    for (pool, time) in [(&BOUNDED, LONG), (&UNBOUNDED, time)] {
        let _slot = Box::pin(pool.take(Holder::workflow(workflow), THREAD)).await;
        if let Some(result) = off_thread(|| limit_of(time).attempt(&work)) {
            return Some(result);
        }
    }
    None
}

/// From now.
pub(crate) fn limit_of(time: Duration) -> Limit {
    let began = Instant::now();
    Limit::Until(Arc::new(move || began.elapsed() > time))
}

pub fn is_large(value: &Value) -> bool {
    value.subtract_size(BRIEF).is_none()
}

/// Whether encoding, hashing and compressing them is heavy work.
pub(crate) fn are_large<'a>(records: impl IntoIterator<Item = &'a Record>) -> bool {
    records.into_iter().try_fold(BRIEF, |left, record| subtract_size(record, left)).is_none()
}

fn subtract_size(record: &Record, bytes: usize) -> Option<usize> {
    let left = bytes.checked_sub(RECORD_BYTES)?;
    let subtract = |left, payload: &Payload| payload.value.subtract_size(left);
    match record {
        Record::Started(start) => {
            start.kept.iter().try_fold(subtract(left, &start.outputs)?, |left, kept| kept.subtract_size(left))
        }
        Record::Began(began) => began.inputs.iter().try_fold(left, subtract),
        Record::Progressed(_, CallStep::Failed(attempt)) => attempt.outputs.iter().try_fold(left, subtract),
        Record::Progressed(_, CallStep::Subscribed(reply)) => reply.iter().try_fold(left, subtract),
        Record::Ended(ended) => {
            [&ended.inputs, &ended.outputs, &ended.tracked].into_iter().flatten().try_fold(left, subtract)
        }
        Record::Finished(finish) => finish.outputs.iter().try_fold(left, subtract),
        _ => Some(left),
    }
}

pub(crate) fn request_unbounded(workflow: &Text) -> Request {
    UNBOUNDED.request(Holder::workflow(workflow))
}

/// Hands this thread's tasks to another, and so lets `work` borrow. A runtime of one thread has no other.
pub fn off_thread<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::CurrentThread => work(),
        _ => tokio::task::block_in_place(work),
    }
}
