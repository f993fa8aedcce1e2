//! Variables and parameters, and the memory that they hold.

use std::rc::Rc;

use arcstr::ArcStr;
use xpath::{Builder, Focus, Kind, Node, Object};

use super::{Context, Frame, Run};
use crate::xslt::model::{Binding, Body, Source};
use crate::{Result, fail};

pub type Argument<'a> = (&'a str, Object);

/// A value that is worked out when it is first needed.
#[derive(Clone)]
pub enum Lazy<T> {
    Unknown,
    Pending,
    Known(T),
}

impl Run<'_> {
    pub fn global(&self, number: usize) -> Result<Object> {
        let global = &self.sheet.globals[number];
        match &self.globals.borrow()[number] {
            Lazy::Known(value) => return Ok(value.clone()),
            Lazy::Pending => fail!("${} depends on itself", global.binding.name),
            Lazy::Unknown => {}
        }
        self.globals.borrow_mut()[number] = Lazy::Pending;
        let value = match self.request.parameters.iter().find(|(name, _)| *name == global.binding.name) {
            Some((_, text)) if global.is_parameter => text.clone().into(),
            _ => {
                let context = Context { focus: Focus::on(&self.source), rule: None };
                let value = self.bind(&global.binding.value, context, &mut Frame::new(), &Builder::default());
                value.map_err(|error| self.locate(error, global.place))?
            }
        };
        self.globals.borrow_mut()[number] = Lazy::Known(value.clone());
        Ok(value)
    }

    /// The value's memory counts until the end of the body that is being carried out.
    pub fn bind(&self, source: &Source, context: Context, frame: &mut Frame, out: &Builder) -> Result<Object> {
        self.check(out)?;
        let (value, bytes) = match source {
            Source::Content(body) => {
                let root = self.fragment(body, context, frame, out)?;
                let bytes = root.tree().size();
                (root.into(), bytes)
            }
            Source::Select(select) => {
                let value = self.evaluate(select, context.focus, frame)?;
                // What is shared has been counted, or is part of the content.
                let bytes = match &value {
                    Object::Text(text) if ArcStr::strong_count(text.parent()) == Some(1) => text.parent().len(),
                    Object::Nodes(nodes) if Rc::strong_count(nodes) == 1 => size_of_val(nodes.as_slice()),
                    _ => 0,
                };
                (value, bytes)
            }
        };
        self.hold(bytes);
        Ok(value)
    }

    pub fn hold(&self, bytes: usize) {
        self.held.set(self.held.get() + bytes);
    }

    pub fn arguments<'b>(
        &self,
        bindings: &'b [Binding],
        context: Context,
        frame: &mut Frame,
        out: &Builder,
    ) -> Result<Vec<Argument<'b>>> {
        bindings.iter().map(|it| Ok((it.name.as_str(), self.bind(&it.value, context, frame, out)?))).collect()
    }

    /// The root of what a body makes, while the result `waiting` is set aside.
    pub fn fragment(&self, body: &Body, context: Context, frame: &mut Frame, waiting: &Builder) -> Result<Node> {
        let (held, mut out) = (self.held.get(), Builder::default());
        self.hold(waiting.memory());
        self.body(body, context, frame, &mut out)?;
        self.held.set(held);
        Ok(self.finish(out))
    }

    /// The text that a body makes. Anything else that it makes is left out, with its content.
    pub fn text_of(&self, body: &Body, context: Context, frame: &mut Frame, waiting: &Builder) -> Result<String> {
        let root = self.fragment(body, context, frame, waiting)?;
        let texts: Vec<Node> = root.children().filter(|child| child.kind() == Kind::Text).collect();
        Ok(texts.iter().map(Node::as_str).collect())
    }
}
