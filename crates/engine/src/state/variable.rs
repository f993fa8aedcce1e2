use std::sync::{Arc, OnceLock};

use expr::Value;

use crate::record::{Change, ChangeKind, Payload, Secrecy};

/// A variable's value, kept so that appending to it costs only what is appended.
#[derive(Debug, Clone, Default)]
pub struct Variable {
    content: Content,
    pub secrecy: Secrecy,
    /// About the length of its JSON.
    pub size: usize,
    /// The changes that wait for a stub's value, while a run is being rebuilt.
    deferred: Vec<Change>,
}

#[derive(Debug, Clone)]
enum Content {
    Value(Value),
    /// A string that is being appended to, and the value that its last reader made of it.
    Text(String, OnceLock<Value>),
}

impl Default for Content {
    fn default() -> Self {
        Self::Value(Value::Null)
    }
}

impl Variable {
    pub fn value(&self) -> &Value {
        match &self.content {
            Content::Value(value) => value,
            Content::Text(text, shared) => shared.get_or_init(|| text.as_str().into()),
        }
    }

    pub fn set(&mut self, payload: Payload) {
        let Payload { value, secrecy } = payload;
        *self = Self { size: value.size(), content: Content::Value(value), secrecy, deferred: Vec::new() };
    }

    pub fn apply(&mut self, change: &Change) {
        let Payload { value: operand, secrecy } = &change.operand;
        match change.kind {
            ChangeKind::Set => self.set(change.operand.clone()),
            _ if !self.deferred.is_empty() || operand.is_stub() || self.is_stub() => self.deferred.push(change.clone()),
            ChangeKind::Add => {
                self.secrecy = self.secrecy.flattened().joined(secrecy.flattened());
                if let Some(sum) = self.plus(operand) {
                    self.content = Content::Value(sum);
                }
            }
            ChangeKind::AppendText => self.append_text(&change.operand),
            ChangeKind::AppendElement => {
                self.size += operand.size() + 1;
                let index = self.value().as_array().map_or(0, <[_]>::len);
                self.secrecy.add_to_element(index, secrecy.clone());
                match &mut self.content {
                    Content::Value(Value::Array(elements)) => Arc::make_mut(elements).push(operand.clone()),
                    other => *other = Content::Value(Value::array([operand.clone()])),
                }
            }
        }
    }

    fn is_stub(&self) -> bool {
        matches!(self.content, Content::Value(Value::Stub(_)))
    }

    pub(super) fn visit_values(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        match &mut self.content {
            Content::Value(value) => visit(value),
            Content::Text(_, shared) => _ = shared.take(),
        }
        self.deferred.iter_mut().for_each(|change| visit(&mut change.operand.value));
    }

    /// Once its stubs have been replaced.
    pub(super) fn apply_deferred(&mut self) {
        if let Content::Value(value) = &self.content {
            self.size = value.size();
        }
        std::mem::take(&mut self.deferred).iter().for_each(|change| self.apply(change));
    }

    pub(super) fn text_weight(&self) -> usize {
        if let Content::Text(text, _) = &self.content { text.len() } else { 0 }
    }

    /// `None` on overflow. Null counts as zero.
    pub fn plus(&self, step: &Value) -> Option<Value> {
        let float = |number: &Value| match number.clone().rounded() {
            Value::Float(number) => number,
            other => other.as_integer().unwrap_or(0) as f64,
        };
        match (self.value(), step) {
            (Value::Null, _) => Some(step.clone()),
            (Value::Integer(value), Value::Integer(step)) => value.checked_add(*step).map(Value::Integer),
            (value, _) => Some(float(value) + float(step)).filter(|sum| sum.is_finite()).map(Value::Float),
        }
    }

    fn append_text(&mut self, more: &Payload) {
        let mut text = match std::mem::take(&mut self.content) {
            Content::Text(text, _) => text,
            Content::Value(value) => value.as_str().unwrap_or_default().to_owned(),
        };
        self.secrecy.append(text.len(), more);
        text.push_str(more.value.as_str().unwrap_or_default());
        self.size = text.len();
        self.content = Content::Text(text, OnceLock::new());
    }
}
