//! Work that keeps a core busy: it runs off the async threads, a few jobs at a time, under limits.

use std::collections::HashMap;
use std::num::NonZero;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use engine::shares::{CORES, Holder, Shares};
use expr::{Failure, Text};

/// More than one, so that a job which spins until its limit doesn't hold up all the others.
const JOBS_PER_CORE: usize = 2;

#[derive(Clone)]
pub struct Slots(Shares);

/// Tells the job to stop once nobody waits for it.
struct Abandon(Arc<AtomicBool>);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Default for Slots {
    fn default() -> Self {
        Self(Shares::new(*CORES * JOBS_PER_CORE))
    }
}

impl Slots {
    /// `None` when the job's time is up, which starts once it has a slot. Its flag is set then, or when this future is
    /// dropped, and it keeps the slot until it returns.
    pub async fn run<T: Send + 'static>(
        &self,
        workflow: Text,
        seconds: u32,
        job: impl FnOnce(Arc<AtomicBool>) -> T + Send + 'static,
    ) -> Result<Option<T>, Failure> {
        let slot = self.0.take(Holder { workflow, back_end: None }, "a thread for a script or a transform").await;
        let abandon = Abandon(Arc::default());
        let abandoned = abandon.0.clone();
        let ended = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            job(abandoned)
        });
        tokio::time::timeout(Duration::from_secs(seconds.into()), ended).await.ok().transpose().map_err(internal)
    }
}

/// A limit that an app setting may change.
pub fn limit(app_settings: &HashMap<String, String>, name: &str, default: u32) -> Result<u32, Failure> {
    Ok(setting(app_settings, name, "a whole number above 0")?.map_or(default, NonZero::get))
}

/// `rule` says what a `T` is, for when the setting isn't one.
pub fn setting<T: FromStr>(
    app_settings: &HashMap<String, String>,
    name: &str,
    rule: &str,
) -> Result<Option<T>, Failure> {
    let invalid =
        |text| Failure::new("InvalidAppSetting", format!("The app setting {name} must be {rule}, not '{text}'."));
    app_settings.get(name).map(|text| text.trim().parse().map_err(|_| invalid(text))).transpose()
}

fn internal(error: impl ToString) -> Failure {
    Failure::new("InternalServerError", error.to_string())
}
