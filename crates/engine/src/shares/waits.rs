//! What a run's calls are waiting for inside the worker, for its `waitingFor`.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

/// A shorter wait is not worth a write.
const NOTICED_AFTER: Duration = Duration::from_millis(250);

tokio::task_local! {
    static WAITS: Reasons;
}

/// One for each wait, oldest first.
type Reasons = Arc<watch::Sender<Vec<&'static str>>>;

/// The waits of one run's tasks.
pub struct Waits {
    reasons: Reasons,
    seen: watch::Receiver<Vec<&'static str>>,
}

/// Withdraws its reason when it is dropped.
struct Notice(Reasons, &'static str);

impl Default for Waits {
    fn default() -> Self {
        let (reasons, seen) = watch::channel(Vec::new());
        Self { reasons: Arc::new(reasons), seen }
    }
}

impl Waits {
    /// Makes the waits in `task` count among these.
    pub fn watch<F: Future>(&self, task: F) -> impl Future<Output = F::Output> + use<F> {
        WAITS.scope(self.reasons.clone(), task)
    }

    pub fn reason(&self) -> Option<&'static str> {
        self.seen.borrow().first().copied()
    }

    /// Until [`Self::reason`] has changed since this last returned.
    pub async fn changed(&mut self) {
        let _ = self.seen.changed().await;
    }
}

/// Awaits `wait`. If that takes a while, the run on whose task this is says that it is waiting for `what`.
pub async fn waiting_for<T>(what: &'static str, wait: impl Future<Output = T>) -> T {
    let mut wait = pin!(wait);
    if let Ok(ended) = tokio::time::timeout(NOTICED_AFTER, &mut wait).await {
        return ended;
    }
    let _notice = WAITS.try_with(|reasons| {
        change(reasons, |reasons| reasons.push(what));
        Notice(reasons.clone(), what)
    });
    wait.await
}

impl Drop for Notice {
    fn drop(&mut self) {
        change(&self.0, |reasons| _ = reasons.iter().rposition(|what| *what == self.1).map(|at| reasons.remove(at)));
    }
}

/// Wakes the run only if the reason that it shows is another now.
fn change(reasons: &Reasons, edit: impl FnOnce(&mut Vec<&'static str>)) {
    reasons.send_if_modified(|reasons| {
        let shown = reasons.first().copied();
        edit(reasons);
        reasons.first().copied() != shown
    });
}
