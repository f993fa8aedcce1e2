//! A finished run, for people and for scripts. Secured values are left out of both.

use engine::connector::Fault;
use engine::{ActionView, History, Payload};
use serde_json::{Map, Value, json};

use crate::cli::output::times;

pub fn text(history: &History) -> Vec<String> {
    let plan = history.version.plan();
    let mut lines = Vec::new();
    for (id, action) in plan.actions.iter().enumerate() {
        let Some(view) = history.summary(id) else { continue };
        let indent = "  ".repeat(plan.containers(id).count());
        let times = view
            .repetition_count
            .map(|count| format!(" {}", times(count, view.failed_repetitions)))
            .unwrap_or_default();
        let reason = view.status.is_failure().then(|| reason(view.error.as_ref(), view.code.as_deref()));
        lines.push(format!(
            "{:<10} {indent}{}{times}{}",
            view.status.as_str(),
            action.name,
            reason.unwrap_or_default()
        ));
    }
    if let Some(response) = response(history) {
        let body = response.get("body").map(|body| body.as_str().map_or_else(|| format!("{body:#}"), str::to_owned));
        lines.extend([String::new(), format!("Response {}", response["statusCode"])].into_iter().chain(body));
    }
    if let Some(finish) = history.finish() {
        let name = &history.version.workflow_name;
        lines.extend([String::new(), format!("{name} {}{}", finish.status, reason(finish.error.as_ref(), None))]);
    }
    lines
}

fn reason(error: Option<&Fault>, code: Option<&str>) -> String {
    let reason = error.map(|Fault { code, message }| format!("{code}: {message}")).or(code.map(str::to_owned));
    reason.map(|reason| format!("  ({reason})")).unwrap_or_default()
}

pub fn json(history: &History) -> Value {
    let actions = history.version.plan().actions.iter().enumerate();
    let actions: Map<_, _> =
        actions.filter_map(|(id, action)| Some((action.name.clone(), action_json(history, id)?))).collect();
    let finish = history.finish();
    object([
        ("workflow", Some(json!(history.version.workflow_name))),
        ("status", finish.map(|finish| json!(finish.status))),
        ("error", finish.and_then(|finish| finish.error.as_ref()).map(fault)),
        ("response", response(history)),
        ("outputs", finish.and_then(|finish| shown(&finish.outputs))),
        ("actions", Some(actions.into())),
    ])
}

fn action_json(history: &History, action: usize) -> Option<Value> {
    let summary = history.summary(action)?;
    let mut json = record(&summary);
    if summary.repetition_count.is_some() {
        let repetitions = history.repetitions(action).into_iter().filter_map(|place| history.action(&place));
        json["repetitions"] = repetitions.map(|view| record(&view)).collect();
    }
    Some(json)
}

fn record(view: &ActionView) -> Value {
    object([
        ("status", Some(json!(view.status))),
        ("code", view.code.as_ref().map(|code| json!(code))),
        ("error", view.error.as_ref().map(fault)),
        ("inputs", shown(&view.inputs)),
        ("outputs", shown(&view.outputs)),
        ("trackedProperties", shown(&view.tracked)),
    ])
}

/// Whoever runs the command is the caller, who is given the answer even when it is secured.
fn response(history: &History) -> Option<Value> {
    let answer = history.response().and(history.answer())?;
    Some(object([
        ("statusCode", Some(answer.status.into())),
        ("headers", Some((&answer.headers).into())),
        ("body", answer.body.as_ref().map(Value::from)),
    ]))
}

fn shown(payload: &Option<Payload>) -> Option<Value> {
    Some((&payload.as_ref()?.shown(engine::Sight::Values)?).into())
}

fn fault(fault: &Fault) -> Value {
    json!({"code": fault.code, "message": fault.message})
}

fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> Value {
    members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
