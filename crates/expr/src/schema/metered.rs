//! JSON that spends [`effort`] whenever the validator looks at it, so that a check can be given up.
//!
//! The validator has no way to be stopped, and its accessors can't fail. So they unwind out of it.

use std::borrow::Cow;
use std::iter::Map;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jsonschema::JsonType;
use jsonschema::json::{self, Array, Node, NodeIdentity, Object, SerdeJson};
use serde_json::{Number, Value as Json};

use crate::effort;

/// What one look at a value costs, besides its text.
const LOOK_BYTES: usize = 2;

type Members = serde_json::Map<String, Json>;

/// The representation that a validator is compiled for.
pub struct MeteredJson;

#[derive(Clone, Copy)]
pub struct Metered<T>(pub T);

struct GivenUp;

/// None if `check` was given up.
pub fn unless_given_up<T>(check: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(check)) {
        Ok(result) => Some(result),
        Err(payload) if payload.is::<GivenUp>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

fn spend(text_bytes: usize) {
    if effort::spend(LOOK_BYTES + text_bytes).is_err() {
        resume_unwind(Box::new(GivenUp));
    }
}

impl<T: Copy> Metered<T> {
    fn look(&self) -> T {
        spend(0);
        self.0
    }
}

impl json::Json for MeteredJson {
    type Node<'a> = Metered<&'a Json>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(buffer: &mut (), text: &str, check: impl FnOnce(Metered<&Json>) -> T) -> T {
        SerdeJson::with_string_node(buffer, text, |node| check(Metered(node)))
    }
}

impl<'a> Node<'a, MeteredJson> for Metered<&'a Json> {
    type Object = Metered<&'a Members>;
    type Array = Metered<&'a [Json]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Json::as_object(self.look()).map(Metered)
    }

    fn as_array(&self) -> Option<Self::Array> {
        Json::as_array(self.look()).map(|elements| Metered(&elements[..]))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = Json::as_str(self.0);
        spend(text.map_or(0, str::len));
        text.map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        Json::as_number(self.look())
    }

    fn as_boolean(&self) -> Option<bool> {
        Json::as_bool(self.look())
    }

    fn is_null(&self) -> bool {
        Json::is_null(self.look())
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn to_value(&self) -> Cow<'a, Json> {
        Cow::Borrowed(self.look())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.look())
    }
}

impl<'a> Object<'a, MeteredJson> for Metered<&'a Members> {
    type Node = Metered<&'a Json>;
    type MemberName = &'a str;
    type MembersIter = Map<serde_json::map::Iter<'a>, fn((&'a String, &'a Json)) -> (&'a str, Metered<&'a Json>)>;

    fn len(&self) -> usize {
        Members::len(self.0)
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        Object::<SerdeJson>::get(&self.look(), key).map(Metered)
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter().map(|(name, value)| {
            spend(name.len());
            (name.as_str(), Metered(value))
        })
    }
}

impl<'a> Array<'a, MeteredJson> for Metered<&'a [Json]> {
    type Node = Metered<&'a Json>;
    type ElementsIter = Map<std::slice::Iter<'a, Json>, fn(&'a Json) -> Metered<&'a Json>>;

    fn len(&self) -> usize {
        <[Json]>::len(self.0)
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(Metered)
    }
}
