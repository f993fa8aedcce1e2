use super::{Arguments, Function, building, plain};
use crate::error::{Result, fail, quoted};
use crate::{Object, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    building("addProperty", add_property),
    building("setProperty", set_property),
    plain("removeProperty", remove_property),
    building("mergeObjects", |call| Ok(merge_objects(call.object(0)?, call.object(1)?))),
];

fn add_property(call: &Arguments) -> Result {
    if call.object(0)?.get(call.string(1)?).is_some() {
        fail!("the object already has the property {}; setProperty() replaces one", quoted(call.string(1)?));
    }
    set_property(call)
}

fn set_property(call: &Arguments) -> Result {
    let mut object = call.object(0)?.clone();
    object.set(call.string(1)?, call.value(2).clone());
    Ok(object.into())
}

fn remove_property(call: &Arguments) -> Result {
    let mut object = call.object(0)?.clone();
    object.remove(call.string(1)?);
    Ok(object.into())
}

fn merge_objects(base: &Object, changes: &Object) -> Value {
    let mut merged = base.clone();
    for (key, change) in changes.iter() {
        merged.set(key, merge(merged.get(key), change));
    }
    merged.into()
}

fn merge(base: Option<&Value>, change: &Value) -> Value {
    match (base, change) {
        (Some(Value::Object(base)), Value::Object(changes)) => merge_objects(base, changes),
        (Some(Value::Array(base)), Value::Array(changes)) => {
            let changed = changes.iter().enumerate().map(|(index, change)| merge(base.get(index), change));
            Value::array(changed.chain(base.iter().skip(changes.len()).cloned()))
        }
        _ => change.clone(),
    }
}
