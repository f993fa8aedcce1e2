//! The data operations: ParseJson, Query, Select, Join, Table and the date actions.

mod parse_json;
mod table;

use parse_json::ParseJson;
use table::Table;
use wdl::Template;
use wdl::plan::{Action, DataOperation};

use crate::evaluate::Scope;
use crate::functions::{self, Arguments};
use crate::{Compiled, Context, Failure, Names, Object, Value};

/// Each kind of Expression action, the function that does its work, and the inputs that are its arguments.
const DATE_ACTIONS: [(&str, &str, &[&str]); 6] = [
    ("CurrentTime", "utcNow", &[]),
    ("GetFutureTime", "getFutureTime", &["interval", "timeUnit"]),
    ("GetPastTime", "getPastTime", &["interval", "timeUnit"]),
    ("AddToTime", "addToTime", &["baseTime", "interval", "timeUnit"]),
    ("SubtractFromTime", "subtractFromTime", &["baseTime", "interval", "timeUnit"]),
    ("ConvertTimeZone", "convertTimeZone", &["baseTime", "sourceTimeZone", "destinationTimeZone", "formatString"]),
];

/// A data operation that is ready to run any number of times.
#[derive(Debug)]
pub struct DataAction {
    /// The inputs that are evaluated once. Those that are evaluated for each item are in `work`.
    inputs: Compiled,
    /// The `from` of an operation that reads its rows only through `item()`, and so needn't load them whole.
    rows: Option<Compiled>,
    work: Work,
}

#[derive(Debug)]
enum Work {
    ParseJson(ParseJson),
    Query(Compiled),
    Select(Compiled),
    Join,
    Table(Table),
    Date { kind: String },
}

#[derive(Debug)]
pub struct DataResult {
    /// Absent when an expression in them failed.
    pub inputs: Option<Value>,
    pub outputs: Result<Value, Failure>,
}

impl DataAction {
    pub fn new(operation: DataOperation, action: &Action, names: &dyn Names) -> Self {
        let compile = |template: &Template| Compiled::new(template, Some(names));
        let field = |name| action.inputs.field(name).unwrap_or(&Template::NULL);
        let (work, per_item) = match operation {
            DataOperation::ParseJson => (Work::ParseJson(ParseJson::new(&compile(field("schema")))), None),
            DataOperation::Query => (Work::Query(compile(field("where"))), Some("where")),
            DataOperation::Select => (Work::Select(compile(field("select"))), Some("select")),
            DataOperation::Join => (Work::Join, None),
            DataOperation::Table => match field("columns") {
                Template::Array(columns) if !columns.is_empty() => {
                    (Work::Table(Table::with_columns(columns, names)), Some("columns"))
                }
                _ => (Work::Table(Table::default()), None),
            },
            DataOperation::Expression => (Work::Date { kind: action.settings.kind.clone().unwrap_or_default() }, None),
        };
        let inputs = without_field(&action.inputs, per_item);
        match per_item.and(action.inputs.field("from")) {
            Some(rows) => {
                Self { inputs: compile(&without_field(&inputs, Some("from"))), rows: Some(compile(rows)), work }
            }
            None => Self { inputs: compile(&inputs), rows: None, work },
        }
    }

    pub fn run(&self, context: &dyn Context) -> DataResult {
        match self.inputs(context) {
            Ok(inputs) => {
                let outputs = self.body(&inputs, context).map(|body| Value::object([("body", body)]));
                DataResult { inputs: Some(inputs), outputs }
            }
            Err(error) => DataResult { inputs: None, outputs: Err(error.into()) },
        }
    }

    fn inputs(&self, context: &dyn Context) -> Result<Value, crate::Error> {
        let Some(rows) = &self.rows else { return self.inputs.evaluate(context) };
        let (rows, others) = (context.open(rows.refer(context)?)?, self.inputs.evaluate(context)?);
        let others =
            others.as_object().into_iter().flat_map(Object::iter).map(|(key, value)| (key.clone(), value.clone()));
        Ok(Value::object([("from".into(), rows)].into_iter().chain(others)))
    }

    fn body(&self, inputs: &Value, context: &dyn Context) -> Result<Value, Failure> {
        match &self.work {
            Work::ParseJson(parser) => parser.run(input(inputs, "content"), input(inputs, "schema")),
            Work::Query(condition) => query(rows(inputs)?, condition, context),
            Work::Select(mapping) => select(rows(inputs)?, mapping, context),
            Work::Join => Ok(Value::join(rows(inputs)?, &input(inputs, "joinWith").to_text())?),
            Work::Table(table) => table.run(rows(inputs)?, inputs, context),
            Work::Date { kind } => date(kind, inputs, context),
        }
    }
}

fn without_field(inputs: &Template, field: Option<&str>) -> Template {
    let (Template::Object(members), Some(field)) = (inputs, field) else { return inputs.clone() };
    let is_kept = |(key, _): &&(Template, Template)| !key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(field));
    Template::Object(members.iter().filter(is_kept).cloned().collect())
}

fn input<'a>(inputs: &'a Value, name: &str) -> &'a Value {
    inputs.get(name).unwrap_or(&Value::Null)
}

fn invalid_input(message: String) -> Failure {
    Failure::new("BadRequest", message)
}

fn rows(inputs: &Value) -> Result<&[Value], Failure> {
    let from = input(inputs, "from");
    from.as_array().ok_or_else(|| invalid_input(format!("'from' must be an array, not {}.", from.type_name())))
}

/// Evaluates with `item()` standing for the row at `index`, which an error names.
fn evaluate_for(template: &Compiled, index: usize, row: &Value, context: &dyn Context) -> Result<Value, Failure> {
    template.evaluate_in(&Scope { context, item: Some(row) }).map_err(|error| {
        let mut failure = Failure::from(error);
        failure.message = format!("At item {index}: {}", failure.message);
        failure
    })
}

fn query(rows: &[Value], condition: &Compiled, context: &dyn Context) -> Result<Value, Failure> {
    let mut kept = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        match evaluate_for(condition, index, row, context)? {
            Value::Bool(true) => kept.push(row.clone()),
            Value::Bool(false) => {}
            other => {
                let type_name = other.type_name();
                return Err(invalid_input(format!("At item {index}: 'where' must give a boolean, not {type_name}.")));
            }
        }
    }
    Ok(kept.into())
}

fn select(rows: &[Value], mapping: &Compiled, context: &dyn Context) -> Result<Value, Failure> {
    let mut mapped = Vec::with_capacity(rows.len());
    let mut bytes = 0;
    for (index, row) in rows.iter().enumerate() {
        let value = evaluate_for(mapping, index, row, context)?;
        bytes += value.size();
        crate::value::check_result_size(bytes)?;
        mapped.push(value);
    }
    Ok(mapped.into())
}

fn date(kind: &str, inputs: &Value, context: &dyn Context) -> Result<Value, Failure> {
    let Some((_, function, fields)) = DATE_ACTIONS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(kind)) else {
        return Err(invalid_input(format!("'{kind}' is not a kind of Expression action.")));
    };
    let argument = |&field: &&str| match (field, input(inputs, field)) {
        // The designer writes the interval as a string when it holds an expression.
        ("interval", value) => Some(value.to_whole_number().map_or_else(|| value.clone(), Value::Integer)),
        ("formatString", Value::Null) => None,
        (_, value) => Some(value.clone()),
    };
    let values: Vec<Value> = fields.iter().filter_map(argument).collect();
    let arguments = Arguments { values: &values, scope: &Scope { context, item: None } };
    Ok(functions::find(function, values.len())?.apply(&arguments)?)
}
