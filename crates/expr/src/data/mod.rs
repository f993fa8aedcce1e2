//! The data operations: ParseJson, Query, Select, Join, Table and the date actions.

mod parse_json;
mod schema_errors;
mod table;

use parse_json::ParseJson;
pub use parse_json::schema_error;
use table::Table;
use wdl::Template;
use wdl::plan::{Action, DataOperation};

use crate::evaluate::Scope;
use crate::functions::{self, Arguments};
use crate::secrecy::{Payload, Secrecy, Secrets, Trace};
use crate::{Compiled, Context, Failure, Names, Value};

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
    pub inputs_secrecy: Secrecy,
    pub outputs_secrecy: Secrecy,
    /// Those that a failure may quote.
    pub secrets: Secrets,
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
        let inputs = per_item.map_or_else(|| action.inputs.clone(), |field| action.inputs.without(field));
        match per_item.and(action.inputs.field("from")) {
            Some(rows) => Self { inputs: compile(&inputs.without("from")), rows: Some(compile(rows)), work },
            None => Self { inputs: compile(&inputs), rows: None, work },
        }
    }

    pub fn run(&self, context: &dyn Context) -> DataResult {
        let ((inputs, body), results) = Trace::run(context, || match self.inputs(context) {
            Ok(inputs) => {
                if let Some(trace) = context.trace() {
                    trace.rows.replace(trace.first_result());
                }
                let body = self.body(&inputs, context);
                (Some(inputs), body)
            }
            Err(error) => (None, Err(error.into())),
        });
        let (mut inputs_secrecy, mut outputs_secrecy, mut secrets) =
            (Secrecy::Clear, Secrecy::Clear, Secrets::default());
        if let Some(trace) = context.trace().filter(|_| body.is_err() || !results.is_empty()) {
            let (given, per_item) = results.split_at(results.len().min(1 + usize::from(self.rows.is_some())));
            let inputs = Payload { value: inputs.clone().unwrap_or_default(), secrecy: self.inputs_secrecy(given) };
            match &body {
                Ok(body) => outputs_secrecy.add_to_member("body", self.body_secrecy(body, &inputs, per_item, trace)),
                Err(_) => {
                    secrets = trace.take_quoted();
                    secrets.add(&inputs);
                }
            }
            inputs_secrecy = inputs.secrecy;
        }
        let outputs = body.map(|body| Value::object([("body", body)]));
        DataResult { inputs, outputs, inputs_secrecy, outputs_secrecy, secrets }
    }

    /// `given` has the rows, if they are evaluated apart, and then the other inputs.
    fn inputs_secrecy(&self, given: &[Payload]) -> Secrecy {
        let mut secrecy = given.get(usize::from(self.rows.is_some())).cloned().unwrap_or_default().secrecy;
        if let Some(rows) = given.first().filter(|_| self.rows.is_some()) {
            secrecy.add_to_member("from", rows.secrecy.clone());
        }
        secrecy
    }

    /// `per_item` has the results of the templates that were evaluated for each row.
    fn body_secrecy(&self, body: &Value, inputs: &Payload, per_item: &[Payload], trace: &Trace) -> Secrecy {
        let [rows, content] = ["from", "content"].map(|name| inputs.member(name).unwrap_or_default());
        match &self.work {
            // How many rows there are is hidden too.
            _ if rows.is_hidden() => Secrecy::Hidden,
            Work::Select(_) => Payload::array(per_item.iter().cloned()).secrecy,
            Work::Query(_) if per_item.iter().any(Payload::is_hidden) => Secrecy::Hidden,
            Work::Query(_) => {
                let kept = per_item.iter().enumerate().filter(|(_, holds)| holds.value == Value::Bool(true));
                let kept = kept.map(|(row, _)| Payload { value: Value::Null, secrecy: rows.secrecy.element(row) });
                Payload::array(kept).secrecy
            }
            Work::ParseJson(_) if *body == content.value => content.secrecy,
            Work::ParseJson(_) => trace.deriver.derive(body, &[content]),
            Work::Table(table) if table.has_columns() => trace.deriver.derive(body, per_item),
            _ => trace.deriver.derive(body, std::slice::from_ref(inputs)),
        }
    }

    fn inputs(&self, context: &dyn Context) -> Result<Value, crate::Error> {
        let Some(rows) = &self.rows else { return self.inputs.evaluate(context) };
        let (rows, others) = (context.open(rows.refer(context)?)?, self.inputs.evaluate(context)?);
        let others = others.members().map(|(key, value)| (key.clone(), value.clone()));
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
    context.trace().inspect(|trace| trace.row.set(index));
    template.evaluate_in(&Scope::new(context, Some(row))).map_err(|error| {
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
    let arguments = Arguments { values: &values, scope: &Scope::new(context, None) };
    Ok(functions::find(function, values.len())?.apply(&arguments)?)
}
