use std::cmp::Ordering;

use super::arguments::wrong_type;
use super::{Arguments, Body, Function, plain};
use crate::compile::Node;
use crate::error::{Result, fail};
use crate::evaluate::Scope;
use crate::number::Number;
use crate::value::compare;
use crate::{Value, equals};

pub(super) const FUNCTIONS: &[Function] = &[
    plain("equals", |call| Ok(equals(call.value(0), call.value(1)).into())),
    plain("strongEquals", strong_equals),
    plain("greater", |call| ordered(call, Ordering::is_gt)),
    plain("greaterOrEquals", |call| ordered(call, Ordering::is_ge)),
    plain("less", |call| ordered(call, Ordering::is_lt)),
    plain("lessOrEquals", |call| ordered(call, Ordering::is_le)),
    lazy("not", |nodes, scope| Ok((!flag("not", nodes, 0, scope)?).into())),
    lazy("and", |nodes, scope| until("and", false, nodes, scope)),
    lazy("or", |nodes, scope| until("or", true, nodes, scope)),
    lazy("if", |nodes, scope| nodes[if flag("if", nodes, 0, scope)? { 1 } else { 2 }].evaluate(scope)),
    lazy("coalesce", coalesce),
];

const fn lazy(name: &'static str, body: fn(&[Node], &Scope) -> Result) -> Function {
    Function { name, body: Body::Lazy(body) }
}

fn strong_equals(call: &Arguments) -> Result {
    let kind = |value: &Value| if Number::of(value).is_some() { "a number" } else { value.type_name() };
    let first = call.value(0);
    if let Some(other) = call.values.iter().find(|other| kind(other) != kind(first)) {
        fail!("the arguments must be of one type, not {} and {}", first.type_name(), other.type_name());
    }
    Ok(call.values.iter().all(|other| equals(first, other)).into())
}

fn ordered(call: &Arguments, holds: fn(Ordering) -> bool) -> Result {
    Ok(holds(compare(call.value(0), call.value(1))?).into())
}

fn flag(function: &'static str, nodes: &[Node], index: usize, scope: &Scope) -> Result<bool> {
    let value = nodes[index].evaluate(scope)?;
    value.as_bool().ok_or_else(|| wrong_type(index, "a boolean", &value).in_function(function))
}

fn until(function: &'static str, deciding: bool, nodes: &[Node], scope: &Scope) -> Result {
    for index in 0..nodes.len() {
        if flag(function, nodes, index, scope)? == deciding {
            return Ok(deciding.into());
        }
    }
    Ok((!deciding).into())
}

fn coalesce(nodes: &[Node], scope: &Scope) -> Result {
    let mut values = nodes.iter().map(|node| node.evaluate(scope));
    values.find(|value| !matches!(value, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
}
