use expr::{Context, Value};
use jiff::Timestamp;

/// A run that a request with this body started, at a fixed time.
#[derive(Default)]
pub struct Request(pub Option<Value>);

impl Context for Request {
    fn now(&self) -> Timestamp {
        "2025-06-15T10:20:30.1234567Z".parse().unwrap()
    }

    fn trigger(&self) -> Option<Value> {
        Some(Value::object([("outputs", self.trigger_outputs()?)]))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        Some(Value::object(self.0.clone().map(|body| ("body", body))))
    }

    fn workflow(&self) -> Option<Value> {
        Some(Value::object([("run", Value::object([("name", "08585".into())]))]))
    }
}
