//! The scripts and JSON schemas that are written in a workflow, and whether they compile.

use expr::Value;
use wdl::edit::Outline;
use wdl::plan::Action;
use wdl::{Json, Plan, Problem, Severity};

/// A problem for each action that would fail whatever it is given.
pub(super) fn problems(file: &Json, plan: &Plan) -> Vec<Problem> {
    let outline = Outline::of(file);
    let problem = |action: &Action| {
        let (code, what, input) = match action.settings.type_name.as_str() {
            "JavaScriptCode" => ("InvalidScript", "script", "code"),
            "ParseJson" => ("InvalidSchema", "schema", "schema"),
            "Liquid" => ("InvalidSchema", "schema", "transformedContentSchema"),
            _ => return None,
        };
        let given = Value::from(&action.inputs.field(input)?.constant()?);
        let why =
            if what == "script" { connectors::syntax_error(given.as_str()?) } else { expr::schema_error(&given) }?;
        let pointer = outline.node(&action.name)?.locate(&format!("/inputs/{input}"));
        let message = format!("The {what} of '{}' is wrong: {why}.", action.name);
        Some(Problem::new(Severity::Unsupported, code, &pointer, message))
    };
    plan.actions.iter().filter(|action| action.static_result.is_none()).filter_map(problem).collect()
}
