//! The `xpath()` function: XPath 1.0 with no prefixes or variables, and a bound on the work that a path may cause.

use std::cell::Cell;

use xpath::{Evaluator, Focus, Host, Names, Node, Object, Text};

use super::{envelope, write};
use crate::error::{Result, fail, quoted};
use crate::number::float_text;
use crate::value::{check_result_size, check_text_size};
use crate::{Error, effort};

/// Enough to cross a large document many times, and few enough that a runaway path ends within seconds.
const MAX_VISITS: usize = 50_000_000;
/// The effort of one.
const VISIT_BYTES: usize = 8;

/// A node-set gives an array: elements as XML envelopes, other nodes as their text.
pub(super) fn select(root: &Node, path: &str) -> Result {
    let mut host = Bounded::default();
    let path = xpath::parse(path, &mut host)?;
    let nodes = match Evaluator(host).evaluate(&path, Focus::on(root))? {
        Object::Nodes(nodes) => nodes,
        Object::Boolean(flag) => return Ok(flag.into()),
        Object::Number(number) if number.is_finite() => return Ok(number.into()),
        // As in Json.NET, a number that JSON lacks is written as a string: "NaN".
        other => return Ok(other.text().as_str().into()),
    };
    let mut values = Vec::with_capacity(nodes.len());
    let mut bytes = 0;
    for node in nodes.iter() {
        let value = node.as_element().map_or_else(|| node.as_str().into(), |it| envelope(&write::to_text(it)));
        bytes += value.size();
        check_result_size(bytes)?;
        values.push(value);
    }
    Ok(values.into())
}

#[derive(Default)]
struct Bounded {
    visits: Cell<usize>,
}

impl From<xpath::Error> for Error {
    fn from(error: xpath::Error) -> Self {
        Self::new(error.0)
    }
}

impl Names for Bounded {
    type Error = Error;
    const MAX_NESTING: usize = 16;

    fn namespace(&self, prefix: &str) -> Result<String> {
        fail!("a path can't use the prefix {}; write *[local-name()='…'] instead", quoted(prefix))
    }

    fn variable(&mut self, _: &str, local: &str) -> Result<usize> {
        fail!("a path can't use the variable {}", quoted(local))
    }

    fn function(&mut self, _: &str, name: &str, arguments: usize) -> Result<usize> {
        fail!("XPath 1.0 has no function {} with {arguments} arguments", quoted(name))
    }
}

impl Host for Bounded {
    type Error = Error;

    fn visit(&self, count: usize) -> Result<()> {
        self.visits.set(self.visits.get() + count);
        if self.visits.get() > MAX_VISITS {
            fail!("the path visits more than {MAX_VISITS} nodes");
        }
        effort::spend(count * VISIT_BYTES)
    }

    fn check_text(&self, bytes: usize) -> Result<()> {
        check_text_size(bytes)
    }

    fn text(&self, object: Object) -> Text {
        match object {
            Object::Number(number) if number.is_finite() => float_text(number + 0.0).into(),
            other => other.text(),
        }
    }

    fn length(&self, text: &str) -> usize {
        text.encode_utf16().count()
    }
}
