//! The JavaScriptCode action.

mod locales;
mod sandbox;

use std::sync::Arc;

use engine::connector::{Call, Outcome, Reply, SCRIPT_THREW};
use serde::Deserialize;

use self::sandbox::Stop;
pub use self::sandbox::syntax_error;
use crate::connector::{Connector, NoTrigger, Result, TimeLimit};
use crate::error::Error;
use crate::heavy::{Slots, limit};
use crate::parameters::Content;
use crate::reach::Dialer;

const TIME_SETTING: &str = "SCRIPT_TIME_LIMIT_SECONDS";
const MEMORY_SETTING: &str = "SCRIPT_MEMORY_LIMIT_MB";
const DEFAULT_SECONDS: u32 = 15;
const DEFAULT_MEGABYTES: u32 = 256;

#[derive(Default)]
pub struct Script {
    slots: Slots,
}

#[derive(Deserialize)]
pub enum Action {
    JavaScriptCode { code: Content },
}

impl Connector for Script {
    type Config = ();
    type Client = ();
    type Action = Action;
    type Trigger = NoTrigger;

    const TIME_LIMIT: Option<TimeLimit> = None;

    fn client(&self, (): (), _: Dialer) -> Result<()> {
        Ok(())
    }

    async fn act(&self, _: Arc<()>, Action::JavaScriptCode { code }: Action, call: Call) -> Result<Outcome> {
        let expr::Value::String(code) = code.0 else { return Err(Error::invalid_inputs("'code' must be text.")) };
        let seconds = limit(&call.app_settings, TIME_SETTING, DEFAULT_SECONDS)?;
        let megabytes = limit(&call.app_settings, MEMORY_SETTING, DEFAULT_MEGABYTES)?;

        let ended = self.slots.run(call.origin.workflow.clone(), seconds, move |abandoned| {
            sandbox::run(&code, &call.context.unwrap_or_default(), (megabytes as usize) << 20, abandoned)
        });
        let message = match ended.await? {
            Some(Ok(outputs)) => return Ok(Outcome::Done(Reply::succeeded(outputs))),
            Some(Err(Stop::Threw(error))) => format!("{SCRIPT_THREW}{error}"),
            Some(Err(Stop::OutOfMemory)) => {
                format!("The script needs over {megabytes} MB (app setting {MEMORY_SETTING}).")
            }
            None => format!("The script ran past its limit of {seconds} s (app setting {TIME_SETTING})."),
        };
        Err(Error::fatal("InlineCodeScriptRuntimeFailure", message))
    }
}
