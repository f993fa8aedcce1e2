//! Evaluates a compiled tree.

use std::borrow::Cow;
use std::cell::RefCell;

use crate::compile::{Node, Step};
use crate::error::Result;
use crate::functions::{Arguments, Body, Function};
use crate::secrecy::Trace;
use crate::{Context, Object, Text, Value, access, content};

/// Calls with no more arguments than this, which is nearly all of them, allocate nothing to hold them.
const INLINE_ARGUMENTS: usize = 4;

pub(crate) struct Scope<'a> {
    pub context: &'a dyn Context,
    /// The element that a data operation is at, which hides that of a Foreach around it.
    pub item: Option<&'a Value>,
    trace: Option<&'a Trace>,
}

impl<'a> Scope<'a> {
    pub fn new(context: &'a dyn Context, item: Option<&'a Value>) -> Self {
        Self { context, item, trace: context.trace().filter(|trace| trace.is_on()) }
    }
}

impl Node {
    #[inline]
    pub(crate) fn evaluate(&self, scope: &Scope) -> Result {
        match scope.trace {
            None => self.build(scope),
            Some(trace) => trace.evaluated(self, || self.build(scope)),
        }
    }

    fn build(&self, scope: &Scope) -> Result {
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Source(text, node) => node.evaluate(scope).map_err(|error| error.in_expression(text)),
            Self::Interpolation(parts) => interpolate(parts, scope),
            Self::Array(elements) => Ok(evaluate_all(elements, scope)?.into()),
            Self::Object(members) => build_object(members, scope),
            Self::Call(..) | Self::Resolved { .. } | Self::Access(..) => scope.context.whole(self.refer(scope)?),
            Self::Invalid(error) => Err(error.clone()),
        }
    }

    /// Evaluates without loading what is only passed on, so the result may hold stubs.
    #[inline]
    pub(crate) fn refer(&self, scope: &Scope) -> Result {
        match scope.trace {
            None => self.look_up(scope),
            Some(trace) => trace.referred(self, scope, || self.look_up(scope)),
        }
    }

    fn look_up(&self, scope: &Scope) -> Result {
        match self {
            Self::Source(text, node) => node.refer(scope).map_err(|error| error.in_expression(text)),
            Self::Call(function, arguments) => call(function, arguments, scope),
            Self::Resolved { function, reference, index, name } => {
                reference.read(scope.context, *index, name).map_err(|error| error.in_function(function))
            }
            Self::Access(target, steps) => follow(&target.refer(scope)?, steps, scope),
            node => node.evaluate(scope),
        }
    }

    /// Constants are shared between threads, so even counting a reference to one has a cost.
    fn borrow_or_evaluate(&self, scope: &Scope) -> Result<Cow<'_, Value>> {
        match self {
            Self::Constant(value) if scope.trace.is_none() => Ok(Cow::Borrowed(value)),
            node => node.evaluate(scope).map(Cow::Owned),
        }
    }
}

fn evaluate_all(nodes: &[Node], scope: &Scope) -> Result<Vec<Value>> {
    let mut values = Vec::with_capacity(nodes.len());
    for node in nodes {
        values.push(node.evaluate(scope)?);
    }
    Ok(values)
}

fn interpolate(parts: &[Node], scope: &Scope) -> Result {
    let mut text = String::with_capacity(64);
    let mut original = None;
    for part in parts {
        let value = part.borrow_or_evaluate(scope)?;
        value.append_to(&mut text)?;
        // Azure's designer writes `@{body('Read')}` for a field that holds nothing but a file's content.
        if parts.len() == 1 {
            original = content::original_of_text(&value, &text);
        }
    }
    Ok(Value::from(text).with_original(original))
}

fn build_object(members: &[(Node, Node)], scope: &Scope) -> Result {
    let mut object = Object::with_capacity(members.len());
    for (key, value) in members {
        let key = match key.borrow_or_evaluate(scope)? {
            Cow::Borrowed(Value::String(constant)) => own_copy(constant),
            Cow::Owned(Value::String(key)) => Text::clone(&key),
            other => other.to_bounded_text()?.into(),
        };
        object.insert(key, value.evaluate(scope)?);
    }
    Ok(object.into())
}

/// This thread's copy of a constant key, so that threads don't contend for the constant's count of references.
fn own_copy(constant: &Text) -> Text {
    const SLOTS: usize = 509;
    thread_local!(static COPIES: RefCell<Vec<Option<Text>>> = RefCell::new(vec![None; SLOTS]));
    COPIES.with_borrow_mut(|copies| {
        let copy = &mut copies[constant.as_ptr().addr() % SLOTS];
        copy.take_if(|copy| **copy != **constant);
        copy.get_or_insert_with(|| Text::from(&**constant)).clone()
    })
}

fn follow(mut value: &Value, steps: &[Step], scope: &Scope) -> Result {
    if scope.context.has_stubs() {
        return steps.iter().try_fold(value.clone(), |value, step| {
            access::select_past_stubs(value, &*step.key.borrow_or_evaluate(scope)?, step.optional, scope.context)
        });
    }
    for step in steps {
        value = access::select(value, &*step.key.borrow_or_evaluate(scope)?, step.optional)?;
    }
    Ok(value.clone())
}

fn call(function: &Function, nodes: &[Node], scope: &Scope) -> Result {
    if let Body::Lazy(body) = function.body {
        return body(nodes, scope);
    }
    let argument = |node: &Node| match function.body {
        Body::Shallow(_) => scope.context.open(node.refer(scope)?),
        _ => node.evaluate(scope),
    };
    let mut inline = [const { Value::Null }; INLINE_ARGUMENTS];
    let spilled;
    let values = if nodes.len() <= INLINE_ARGUMENTS {
        for (slot, node) in inline.iter_mut().zip(nodes) {
            *slot = argument(node)?;
        }
        &inline[..nodes.len()]
    } else {
        spilled = evaluate_all(nodes, scope)?;
        &spilled[..]
    };
    function.apply(&Arguments { values, scope })
}
