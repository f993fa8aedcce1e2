//! The JavaScriptCode action.

mod sandbox;

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use engine::operation::{Call, Operation, Outcome, Reply};
use expr::{Failure, Value};
use tokio::sync::Semaphore;

use self::sandbox::Stop;

const TIME_SETTING: &str = "SCRIPT_TIME_LIMIT_SECONDS";
const MEMORY_SETTING: &str = "SCRIPT_MEMORY_LIMIT_MB";
const DEFAULT_SECONDS: u32 = 15;
const DEFAULT_MEGABYTES: u32 = 256;
/// More than one, so that a script which spins until its limit doesn't hold up all the others.
const SCRIPTS_PER_CORE: usize = 2;

pub struct Script {
    slots: Arc<Semaphore>,
}

/// Interrupts the script once nobody waits for it.
struct Abandon(Arc<AtomicBool>);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[async_trait]
impl Operation for Script {
    async fn call(&self, call: Call) -> Outcome {
        Outcome::Done(self.run(call).await.map_or_else(Reply::from, Reply::succeeded))
    }
}

impl Script {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { slots: Arc::new(Semaphore::new(cores * SCRIPTS_PER_CORE)) }
    }

    async fn run(&self, call: Call) -> Result<Value, Failure> {
        let Some(Value::String(code)) = call.inputs.get("code").cloned() else {
            return Err(Failure::bad_request("InvalidRequestInputs", "'code' must be text."));
        };
        let seconds = limit(&call.app_settings, TIME_SETTING, DEFAULT_SECONDS)?;
        let megabytes = limit(&call.app_settings, MEMORY_SETTING, DEFAULT_MEGABYTES)?;

        let slot = self.slots.clone().acquire_owned().await.map_err(internal)?;
        let abandon = Abandon(Arc::default());
        let abandoned = abandon.0.clone();
        let ended = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            sandbox::run(&code, &call.context.unwrap_or_default(), (megabytes as usize) << 20, abandoned)
        });
        let message = match tokio::time::timeout(Duration::from_secs(seconds.into()), ended).await {
            Ok(ended) => match ended.map_err(internal)? {
                Ok(outputs) => return Ok(outputs),
                Err(Stop::Threw(error)) => format!("The script failed: {error}"),
                Err(Stop::OutOfMemory) => {
                    format!("The script needs over {megabytes} MB (app setting {MEMORY_SETTING}).")
                }
            },
            Err(_) => format!("The script ran past its limit of {seconds} s (app setting {TIME_SETTING})."),
        };
        Err(Failure::new("InlineCodeScriptRuntimeFailure", message))
    }
}

fn limit(app_settings: &HashMap<String, String>, name: &str, default: u32) -> Result<u32, Failure> {
    let Some(text) = app_settings.get(name) else { return Ok(default) };
    text.trim().parse().map(NonZero::<u32>::get).map_err(|_| {
        Failure::new(
            "InvalidAppSetting",
            format!("The app setting {name} must be a whole number above 0, not '{text}'."),
        )
    })
}

fn internal(error: impl ToString) -> Failure {
    Failure::new("InternalServerError", error.to_string())
}
