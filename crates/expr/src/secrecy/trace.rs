//! Follows secrets through an evaluation.
//!
//! An evaluation starts untraced, and so costs nothing more while it reads no secret. The first secret that it reads
//! stops it, and it is made again with each node noting its result on a stack, where its parent finds its operands.

use std::cell::{Cell, RefCell};

use super::{Deriver, Payload, Secrecy, Secrets, concatenated};
use crate::compile::Node;
use crate::content::Envelope;
use crate::error::Result;
use crate::evaluate::Scope;
use crate::{Compiled, Context, Error, Value};

/// A [`Context`] that has secrets keeps one of these, and gives all its values through [`Self::read`].
#[derive(Default)]
pub struct Trace {
    mode: Cell<Mode>,
    operands: RefCell<Vec<Payload>>,
    /// Of what the function at hand has read from the context.
    read: Cell<Option<Secrecy>>,
    /// Of the array that a data operation goes through, and which row it is at.
    pub(crate) rows: RefCell<Secrecy>,
    pub(crate) row: Cell<usize>,
    /// What the message of the node that failed may quote.
    quoted: RefCell<Option<Secrets>>,
    pub(crate) deriver: Deriver,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Mode {
    #[default]
    Idle,
    Untraced,
    Stopped,
    Traced,
}

/// An error, with the secrets that its message may quote.
#[derive(Debug)]
pub struct Failed {
    pub error: Error,
    pub secrets: Box<Secrets>,
}

impl Compiled {
    /// Evaluates, and tells which parts of the result are secret.
    pub fn trace(&self, context: &dyn Context) -> std::result::Result<Payload, Failed> {
        traced(context, || self.evaluate(context))
    }

    /// The same for [`Self::refer`].
    pub fn trace_reference(&self, context: &dyn Context) -> std::result::Result<Payload, Failed> {
        traced(context, || self.refer(context))
    }
}

fn traced(context: &dyn Context, evaluate: impl Fn() -> Result) -> std::result::Result<Payload, Failed> {
    match Trace::run(context, evaluate) {
        (Ok(value), mut results) => Ok(Payload { value, secrecy: results.pop().unwrap_or_default().secrecy }),
        (Err(error), _) => {
            Err(Failed { error, secrets: context.trace().map(Trace::take_quoted).unwrap_or_default().into() })
        }
    }
}

impl Trace {
    /// What the context gives for a payload. None stops an untraced evaluation.
    pub fn read(&self, Payload { value, secrecy }: Payload) -> Option<Value> {
        match self.mode.get() {
            Mode::Traced => self.read.set(Some(secrecy)),
            Mode::Untraced if !secrecy.is_clear() => {
                self.mode.set(Mode::Stopped);
                return None;
            }
            _ => {}
        }
        Some(value)
    }

    /// Gives what `work` does, and the result of each template that it evaluated. There is none if it read no secret.
    pub(crate) fn run<T>(context: &dyn Context, work: impl Fn() -> T) -> (T, Vec<Payload>) {
        let Some(trace) = context.trace() else { return (work(), Vec::new()) };
        trace.mode.set(Mode::Untraced);
        let untraced = work();
        if trace.mode.replace(Mode::Idle) == Mode::Untraced {
            return (untraced, Vec::new());
        }
        drop(untraced);
        trace.mode.set(Mode::Traced);
        let traced = work();
        trace.mode.set(Mode::Idle);
        (traced, trace.operands.take())
    }

    pub(crate) fn is_on(&self) -> bool {
        self.mode.get() == Mode::Traced
    }

    pub(crate) fn take_quoted(&self) -> Secrets {
        self.quoted.take().unwrap_or_default()
    }

    /// The secrecy of the template that was evaluated first.
    pub(crate) fn first_result(&self) -> Secrecy {
        self.operands.borrow().first().map(|result| result.secrecy.clone()).unwrap_or_default()
    }

    /// Notes the result of a node that makes a value of its own, or loads what another has referred to.
    pub(crate) fn evaluated(&self, node: &Node, evaluate: impl FnOnce() -> Result) -> Result {
        self.note(node, evaluate, |_, mut operands| match node {
            Node::Interpolation(_) => concatenated(&operands, &self.deriver),
            Node::Array(_) => Payload::array(operands).secrecy,
            Node::Object(_) => of_object(&operands),
            _ => operands.pop().unwrap_or_default().secrecy,
        })
    }

    /// Notes the result of a node that may only pass on what it reads.
    pub(crate) fn referred(&self, node: &Node, scope: &Scope, refer: impl FnOnce() -> Result) -> Result {
        self.note(node, refer, |result, mut operands| match node {
            Node::Call(function, _) if function.name == "item" && scope.item.is_some() => {
                self.rows.borrow().element(self.row.get())
            }
            Node::Call(function, _) => self.of_call(function.name, result, operands),
            Node::Resolved { .. } => self.read.take().unwrap_or_default(),
            Node::Access(..) => selected(&operands),
            _ => operands.pop().unwrap_or_default().secrecy,
        })
    }

    fn note(
        &self,
        node: &Node,
        evaluate: impl FnOnce() -> Result,
        secrecy_of: impl FnOnce(&Value, Vec<Payload>) -> Secrecy,
    ) -> Result {
        let first = self.operands.borrow().len();
        let result = evaluate();
        let operands = self.operands.borrow_mut().split_off(first);
        match &result {
            Ok(value) => {
                let secrecy = secrecy_of(value, operands);
                self.operands.borrow_mut().push(Payload { value: value.clone(), secrecy });
            }
            Err(_) => {
                // A member that is missing is told with the names beside it, and none of their values.
                let spares_target = matches!(node, Node::Access(..)) && selected(&operands).is_clear();
                let quoted = || Secrets::of(operands.iter().skip(spares_target.into()));
                self.read.take();
                self.quoted.borrow_mut().get_or_insert_with(quoted);
            }
        }
        result
    }

    fn of_call(&self, function: &str, result: &Value, mut operands: Vec<Payload>) -> Secrecy {
        let hides = |operand: &Payload| operand.secrecy.has_hidden();
        if let Some(read) = self.read.take() {
            let read = match function {
                "triggerBody" => read.member("body"),
                "triggerFormDataValue" | "triggerFormDataMultiValues" | "triggerMultipartBody" => {
                    read.member("body").flattened()
                }
                "formDataValue" | "formDataMultiValues" | "multipartBody" => read.flattened(),
                _ => read,
            };
            return read.hidden_if(operands.iter().any(hides));
        }
        // How many children a value has, and their names, are not secret just because one of the children is.
        let has_clear_shape = operands
            .first()
            .is_some_and(|first| matches!(first.secrecy, Secrecy::Parts(_)) && Envelope::of(&first.value).is_none());
        match function {
            _ if operands.iter().all(|operand| operand.secrecy.is_clear()) => Secrecy::Clear,
            "if" => operands.pop().unwrap_or_default().secrecy.hidden_if(operands.iter().any(hides)),
            "coalesce" => operands.pop().unwrap_or_default().secrecy,
            "concat" if result.as_str().is_some() => concatenated(&operands, &self.deriver),
            "length" | "empty" if has_clear_shape => Secrecy::Clear,
            "contains" if has_clear_shape && operands[0].value.as_object().is_some() => {
                Secrecy::Clear.hidden_if(hides(&operands[1]))
            }
            "length" | "indexOf" | "lastIndexOf" | "nthIndexOf" => Secrecy::Clear.hidden_if(operands.iter().any(hides)),
            "createArray" => Payload::array(operands).secrecy,
            "concat" | "first" | "last" | "take" | "skip" | "chunk" | "union" | "reverse" | "sort" | "array"
            | "addProperty" | "setProperty" | "removeProperty" | "mergeObjects" => {
                self.deriver.reshaped(result, &operands)
            }
            _ => self.deriver.derive(result, &operands),
        }
    }
}

/// The operands are each member's name and value in turn.
fn of_object(operands: &[Payload]) -> Secrecy {
    if operands.iter().step_by(2).any(|name| !name.secrecy.is_clear()) {
        return Secrecy::of_all(operands.iter().map(|operand| operand.secrecy.flattened()));
    }
    let mut secrecy = Secrecy::Clear;
    for [name, member] in operands.as_chunks().0 {
        secrecy.add_to_member(&name.value.to_text(), member.secrecy.clone());
    }
    secrecy
}

/// The operands are a value and the keys that lead into it.
fn selected(operands: &[Payload]) -> Secrecy {
    let Some((target, keys)) = operands.split_first() else { return Secrecy::Clear };
    keys.iter().fold(target.secrecy.clone(), |secrecy, key| {
        let selected = match &key.value {
            Value::String(path) => along_path(&secrecy, path),
            index => secrecy.element(index.as_integer().and_then(|index| index.try_into().ok()).unwrap_or(usize::MAX)),
        };
        selected.hidden_if(key.secrecy.has_hidden())
    })
}

/// `['body/value']` may be one step or two.
fn along_path(secrecy: &Secrecy, path: &str) -> Secrecy {
    let inner = path.split_once('/').filter(|_| matches!(secrecy, Secrecy::Parts(_)));
    secrecy.member(path).joined(inner.map(|(first, rest)| along_path(&secrecy.member(first), rest)).unwrap_or_default())
}
