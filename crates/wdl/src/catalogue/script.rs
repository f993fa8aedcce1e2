//! The JavaScriptCode action.

use icondata_lu as icons;

use super::fields::{optional, output, required};
use super::{Category, Control, Entry, Provider, Role};

pub(super) const PROVIDER: Provider =
    Provider { actions: ACTIONS, ..Provider::new("JavaScriptCode", "JavaScript", icons::LuCode) };

const ACTIONS: &[Entry] = &[Entry {
    help: "Runs a script that reads `workflowContext` and returns a value. It can do no I/O.",
    fields: &[
        required("/inputs/code", "Code", Control::Code).help("The body of a function."),
        optional("/inputs/explicitDependencies/actions", "Actions read", Control::Any)
            .help("The names of actions that the code reads without spelling them out."),
        optional("/inputs/explicitDependencies/includeTrigger", "Reads the trigger", Control::Boolean),
    ],
    outputs: &[output("", "The returned value")],
    starter: r#"{"type":"JavaScriptCode","inputs":{"code":"return workflowContext.trigger.outputs.body;"}}"#,
    ..Entry::new("JavaScriptCode", "Run JavaScript", Category::Code, Role::Script)
}];
