//! The JavaScriptCode action.

mod locales;
mod sandbox;

use async_trait::async_trait;
use engine::connector::{Call, Operation, Outcome, Reply, SCRIPT_THREW};
use expr::{Failure, Value};

use self::sandbox::Stop;
pub use self::sandbox::syntax_error;
use crate::heavy::{Slots, limit};

const TIME_SETTING: &str = "SCRIPT_TIME_LIMIT_SECONDS";
const MEMORY_SETTING: &str = "SCRIPT_MEMORY_LIMIT_MB";
const DEFAULT_SECONDS: u32 = 15;
const DEFAULT_MEGABYTES: u32 = 256;

#[derive(Default)]
pub struct Script {
    slots: Slots,
}

#[async_trait]
impl Operation for Script {
    async fn call(&self, call: Call) -> Outcome {
        Outcome::Done(self.run(call).await.map_or_else(Reply::from, Reply::succeeded))
    }
}

impl Script {
    async fn run(&self, call: Call) -> Result<Value, Failure> {
        let Some(Value::String(code)) = call.inputs.get("code").cloned() else {
            return Err(Failure::bad_request("InvalidRequestInputs", "'code' must be text."));
        };
        let seconds = limit(&call.app_settings, TIME_SETTING, DEFAULT_SECONDS)?;
        let megabytes = limit(&call.app_settings, MEMORY_SETTING, DEFAULT_MEGABYTES)?;

        let ended = self.slots.run(call.origin.workflow.clone(), seconds, move |abandoned| {
            sandbox::run(&code, &call.context.unwrap_or_default(), (megabytes as usize) << 20, abandoned)
        });
        let message = match ended.await? {
            Some(Ok(outputs)) => return Ok(outputs),
            Some(Err(Stop::Threw(error))) => format!("{SCRIPT_THREW}{error}"),
            Some(Err(Stop::OutOfMemory)) => {
                format!("The script needs over {megabytes} MB (app setting {MEMORY_SETTING}).")
            }
            None => format!("The script ran past its limit of {seconds} s (app setting {TIME_SETTING})."),
        };
        Err(Failure::new("InlineCodeScriptRuntimeFailure", message))
    }
}
