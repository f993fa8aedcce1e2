//! Runs one script in a QuickJS runtime of its own, which has the language's built-ins and no way out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use expr::Value;
use rquickjs::context::EvalOptions;
use rquickjs::promise::MaybePromise;
use rquickjs::{CatchResultExt, CaughtError, Coerced, Context, Ctx, Function, Object, Runtime};

/// Half of a blocking thread's stack.
const STACK_SIZE: usize = 1 << 20;
const FILE_NAME: &str = "code";

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub memory: usize,
}

#[derive(Debug)]
pub enum Stop {
    Threw(String),
    Interrupted,
    OutOfMemory,
}

pub fn run(code: &str, workflow_context: &Value, limits: Limits, abandoned: Arc<AtomicBool>) -> Result<Value, Stop> {
    let started = Instant::now();
    let runtime = Runtime::new().map_err(|_| Stop::OutOfMemory)?;
    let context = Context::full(&runtime).map_err(|_| Stop::OutOfMemory)?;
    runtime.set_memory_limit(limits.memory);
    runtime.set_max_stack_size(STACK_SIZE);
    let must_stop = move || abandoned.load(Ordering::Relaxed) || started.elapsed() >= limits.time;
    runtime.set_interrupt_handler(Some(Box::new(must_stop.clone())));

    let json = context.with(|ctx| evaluate(&ctx, code, workflow_context).catch(&ctx).map_err(explain));
    match json {
        Ok(Some(json)) => {
            Value::parse(&json).map_err(|error| Stop::Threw(format!("its result can't be kept: {error}")))
        }
        Ok(None) => Ok(Value::Null),
        Err(_) if must_stop() => Err(Stop::Interrupted),
        Err(stop) => Err(stop),
    }
}

/// The JSON of what the script returns, if that has any.
fn evaluate(ctx: &Ctx<'_>, code: &str, workflow_context: &Value) -> rquickjs::Result<Option<String>> {
    ctx.globals().set("workflowContext", ctx.json_parse(workflow_context.to_json())?)?;
    ctx.globals().set("console", silent_console(ctx)?)?;

    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(FILE_NAME.into());
    // The code starts on the first line, so errors give the author's own line numbers.
    let result: MaybePromise = ctx.eval_with_options(format!("(function () {{{code}\n}})()"), options)?;
    let result: rquickjs::Value = result.finish()?;
    ctx.json_stringify(result)?.map(|json| json.to_string()).transpose()
}

/// Scripts written for Node.js often log, and shouldn't fail for it.
fn silent_console<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let console = Object::new(ctx.clone())?;
    let ignore = Function::new(ctx.clone(), || ())?;
    for method in ["debug", "error", "info", "log", "warn"] {
        console.set(method, ignore.clone())?;
    }
    Ok(console)
}

fn explain(error: CaughtError<'_>) -> Stop {
    let text = |value: &rquickjs::Value| value.get::<Coerced<String>>().map(|text| text.0);
    match error {
        CaughtError::Exception(exception) => match text(exception.as_value()) {
            Ok(text) if text != "InternalError: out of memory" => {
                let line = exception.stack().as_deref().and_then(line_number);
                Stop::Threw(line.map_or_else(|| text.clone(), |line| format!("{text} (line {line})")))
            }
            _ => Stop::OutOfMemory,
        },
        // QuickJS throws null when there is no room even for an error.
        CaughtError::Value(value) if value.is_null() => Stop::OutOfMemory,
        CaughtError::Value(value) if value.is_object() => {
            let json = value.ctx().json_stringify(&value).ok().flatten().and_then(|json| json.to_string().ok());
            Stop::Threw(json.unwrap_or_else(|| "it threw an object".into()))
        }
        CaughtError::Value(value) => {
            Stop::Threw(text(&value).unwrap_or_else(|_| format!("it threw a {}", value.type_name())))
        }
        CaughtError::Error(rquickjs::Error::Allocation) => Stop::OutOfMemory,
        CaughtError::Error(rquickjs::Error::WouldBlock) => {
            Stop::Threw("it returned a promise that never settles".into())
        }
        CaughtError::Error(error) => Stop::Threw(error.to_string()),
    }
}

/// From the first frame in the script's own code, which reads `at name (code:12:5)`.
fn line_number(stack: &str) -> Option<u32> {
    let (_, position) = stack.split_once(&format!("{FILE_NAME}:"))?;
    position.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
