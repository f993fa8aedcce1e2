//! Runs one script in a QuickJS runtime of its own, which has the language's built-ins and no way out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use expr::Value;
use rquickjs::context::EvalOptions;
use rquickjs::promise::MaybePromise;
use rquickjs::{CatchResultExt, CaughtError, Coerced, Context, Ctx, Function, Object, Runtime, qjs};

/// Half of a blocking thread's stack.
const STACK_SIZE: usize = 1 << 20;
const FILE_NAME: &str = "code";

#[derive(Debug)]
pub enum Stop {
    Threw(String),
    OutOfMemory,
}

/// Ends soon after `abandoned` is set, with whatever error that causes.
pub fn run(code: &str, workflow_context: &Value, memory: usize, abandoned: Arc<AtomicBool>) -> Result<Value, Stop> {
    let runtime = Runtime::new().map_err(|_| Stop::OutOfMemory)?;
    let context = Context::full(&runtime).map_err(|_| Stop::OutOfMemory)?;
    runtime.set_memory_limit(memory);
    runtime.set_max_stack_size(STACK_SIZE);
    interrupt_when(abandoned, &context);

    let json = context.with(|ctx| evaluate(&ctx, code, workflow_context).catch(&ctx).map_err(explain))?;
    Value::parse(json.as_deref().unwrap_or("null"))
        .map_err(|error| Stop::Threw(format!("its result can't be kept: {error}")))
}

/// `new Promise(..)` swallows an interruption, so a loop around it would go on for ever. Taking the stack away makes
/// every later call fail as well.
#[expect(unsafe_code, reason = "rquickjs locks its own setter while a script runs")]
fn interrupt_when(abandoned: Arc<AtomicBool>, context: &Context) {
    let runtime = context.get_runtime_ptr();
    context.runtime().set_interrupt_handler(Some(Box::new(move || {
        let must_stop = abandoned.load(Ordering::Relaxed);
        if must_stop {
            // SAFETY: only this runtime calls the handler, so it is alive and on this thread. The call sets two numbers.
            unsafe { qjs::JS_SetMaxStackSize(runtime, 1) };
        }
        must_stop
    })));
}

/// The JSON of what the script returns, if that has any.
fn evaluate(ctx: &Ctx<'_>, code: &str, workflow_context: &Value) -> rquickjs::Result<Option<String>> {
    let json = workflow_context.to_json();
    let (context, stringify): (rquickjs::Value, Function) = if has_long_number(workflow_context) {
        let exact: Object = ctx.eval::<Function, _>(include_str!("digits.js"))?.call((json,))?;
        (exact.get("context")?, exact.get("stringify")?)
    } else {
        (ctx.json_parse(json)?, ctx.globals().get::<_, Object>("JSON")?.get("stringify")?)
    };
    ctx.globals().set("workflowContext", context)?;
    super::locales::install(ctx, code)?;
    ctx.globals().set("console", silent_console(ctx)?)?;

    let result: rquickjs::Value = call(ctx, "", code)?.finish()?;
    stringify.call((result,))
}

/// Evaluates `prelude`, and then the code as the body of a function.
fn call<'js>(ctx: &Ctx<'js>, prelude: &str, code: &str) -> rquickjs::Result<MaybePromise<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(FILE_NAME.into());
    // The code starts on the first line, so errors give the author's own line numbers.
    ctx.eval_with_options(format!("{prelude}(function () {{{code}\n}})()"), options)
}

/// Why a script doesn't compile. None of it is run, since the prelude throws.
pub fn syntax_error(code: &str) -> Option<String> {
    let runtime = Runtime::new().ok()?;
    let context = Context::full(&runtime).ok()?;
    // The caller's stack is partly used, so a script that is too deep for this passes.
    runtime.set_max_stack_size(STACK_SIZE / 4);
    match context.with(|ctx| call(&ctx, "throw 0;", code).catch(&ctx).err().map(explain))? {
        Stop::Threw(why) if why.starts_with("SyntaxError") && !why.contains("stack") => Some(why),
        _ => None,
    }
}

/// Whether it has a number whose digits a double would change.
fn has_long_number(value: &Value) -> bool {
    match value {
        Value::Integer(number) => number.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS,
        Value::Numeral(_) | Value::Decimal(_) => true,
        Value::Array(elements) => elements.iter().any(has_long_number),
        Value::Object(object) => object.iter().any(|(_, member)| has_long_number(member)),
        _ => false,
    }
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
