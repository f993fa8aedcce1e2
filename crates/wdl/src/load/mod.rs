//! Finding the workflows in a file of any shape.

mod arm;
mod evaluate;
mod functions;

use serde_json::json;

use crate::compile::{compile_json, not_a_definition};
use crate::located::Located;
use crate::symbols::Parts;
use crate::{Compiled, Environment, Json, Problem};

/// A workflow found in a file.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub name: String,
    /// A `workflow.json` that stands alone. If the file was one already, this is its text.
    pub source: String,
    file: Json,
    expansion: Option<arm::Expansion>,
}

/// Takes a `workflow.json`, a code view, an exported resource, a bare definition or an ARM template.
///
/// `name` is for a workflow that the file doesn't name. The list is never empty.
pub fn load(text: &str, name: &str) -> Result<Vec<Loaded>, Problem> {
    let file = Json::parse(text)?;
    let value = file.to_value();
    let root = Located::root(&value);
    if let Some(parts) = Parts::find(&root) {
        let (name, source) = match root.has("definition") {
            true => (name, text.to_owned()),
            false => (root.get("name").text().unwrap_or(name), standalone(&file, &root, &parts)),
        };
        return Ok(vec![Loaded { name: name.to_owned(), source, file, expansion: None }]);
    }
    let workflows = arm::workflows(&root);
    if workflows.is_empty() {
        let no_workflow = "This ARM template has no resource of the type Microsoft.Logic/workflows.";
        let problem = not_a_definition();
        return Err(if root.has("resources") {
            Problem { message: no_workflow.to_owned(), ..problem }
        } else {
            problem
        });
    }
    let is_alone = workflows.len() == 1;
    let loaded = |((own_name, expansion), number): ((Option<String>, arm::Expansion), usize)| Loaded {
        name: own_name.unwrap_or_else(|| if is_alone { name.to_owned() } else { format!("{name}-{number}") }),
        source: Json::from(&expansion.workflow).pretty().to_string(),
        file: file.clone(),
        expansion: Some(expansion),
    };
    Ok(workflows.into_iter().zip(1..).map(loaded).collect())
}

impl Loaded {
    /// As [`crate::compile`] of the source, with pointers, lines and columns of the file that it was found in.
    pub fn compile(&self, environment: &Environment) -> Compiled {
        let Some(expansion) = &self.expansion else { return compile_json(&self.file, environment) };
        let mut compiled = expansion.compile(environment);
        self.file.locate(&mut compiled.problems);
        compiled
    }
}

/// Wraps the definition as it is written, comments and all.
fn standalone(file: &Json, root: &Located, parts: &Parts) -> String {
    let mut workflow = Json::from(json!({"definition": {}, "kind": "Stateful"})).pretty();
    let state = root.at("/properties/state");
    let copies = [
        ("/definition", Some(&parts.definition)),
        ("/kind", Some(&parts.kind)),
        ("/parameters", Some(&parts.values)),
        ("/state", Some(&state).filter(|state| state.is("Disabled"))),
    ];
    for (pointer, place) in copies {
        if let Some(part) = place.filter(|place| place.exists()).and_then(|place| file.get(&place.pointer)) {
            workflow.set(pointer, part.clone()).expect("the root is an object");
        }
    }
    workflow.to_string()
}
