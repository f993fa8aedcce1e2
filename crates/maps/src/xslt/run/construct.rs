//! The instructions that make nodes.

use std::sync::Arc;

use xpath::{Axis, Builder, Edge, Focus, Kind, Node, Object, QName, XML_NAMESPACE};

use super::{Context, Frame, Run};
use crate::xslt::model::{Body, ComputedName, Key, Literal, Pieces, split_name};
use crate::{Result, fail};

impl Run<'_> {
    pub fn literal(&self, literal: &Literal, context: Context, frame: &mut Frame, out: &mut Builder) -> Result {
        out.open(literal.name.clone());
        for (prefix, uri) in &literal.namespaces {
            out.namespace(prefix, uri)?;
        }
        self.use_sets(&literal.sets, context, out)?;
        for (name, value) in &literal.attributes {
            out.attribute(name.clone(), &self.join(value, context.focus, frame)?)?;
        }
        self.fill(&[], &literal.body, context, frame, out)
    }

    /// Completes the element that is open.
    pub fn fill(&self, sets: &[Key], body: &Body, context: Context, frame: &mut Frame, out: &mut Builder) -> Result {
        self.use_sets(sets, context, out)?;
        self.body(body, context, frame, out).map(|()| out.close())
    }

    fn use_sets(&self, names: &[Key], context: Context, out: &mut Builder) -> Result {
        for set in names.iter().flat_map(|name| &self.sheet.attribute_sets[name]) {
            self.check(out)?;
            self.use_sets(&set.uses, context, out)?;
            self.body(&set.body, context, &mut Frame::new(), out)?;
        }
        Ok(())
    }

    /// Only an element's name takes the default namespace.
    pub fn name(&self, name: &ComputedName, is_element: bool, focus: Focus, frame: &Frame) -> Result<Arc<QName>> {
        let written = self.join(&name.name, focus, frame)?;
        let (prefix, local) = split_name(&written)?;
        let given = name.namespace.as_ref().map(|namespace| self.join(namespace, focus, frame)).transpose()?;
        let namespace = match &given {
            Some(namespace) => namespace.as_str(),
            None if prefix.is_empty() && !is_element => "",
            None => name.prefixes.uri(prefix)?,
        };
        if !is_element && (prefix, local) == ("", "xmlns") {
            fail!("an attribute can't be named xmlns");
        }
        let prefix = match (prefix, namespace) {
            (_, XML_NAMESPACE) => "xml",
            (_, "") | ("xml" | "xmlns", _) => "",
            _ => prefix,
        };
        Ok(QName::new(prefix, local, namespace))
    }

    pub fn attribute(
        &self,
        name: &ComputedName,
        body: &Body,
        context: Context,
        frame: &mut Frame,
        out: &mut Builder,
    ) -> Result {
        let (name, value) = (self.name(name, false, context.focus, frame)?, self.text_of(body, context, frame, out)?);
        Ok(out.attribute(name, &value)?)
    }

    pub fn comment(&self, body: &Body, context: Context, frame: &mut Frame, out: &mut Builder) -> Result {
        // Twice, as the first leaves two of three hyphens together.
        let text = self.text_of(body, context, frame, out)?.replace("--", "- -").replace("--", "- -");
        out.comment(&if text.ends_with('-') { text + " " } else { text });
        Ok(())
    }

    pub fn processing_instruction(
        &self,
        name: &Pieces,
        body: &Body,
        context: Context,
        frame: &mut Frame,
        out: &mut Builder,
    ) -> Result {
        let name = self.join(name, context.focus, frame)?;
        if !xpath::is_name(&name) || name.eq_ignore_ascii_case("xml") {
            fail!("a processing instruction can't be named '{:.40}'", name.as_str());
        }
        let text = self.text_of(body, context, frame, out)?.replace("?>", "? >");
        out.instruction(&name, &text);
        Ok(())
    }

    pub fn copy(&self, sets: &[Key], body: &Body, context: Context, frame: &mut Frame, out: &mut Builder) -> Result {
        let node = context.focus.node;
        copy_start(node, true, out)?;
        match node.kind() {
            Kind::Element => self.fill(sets, body, context, frame, out),
            Kind::Root => self.body(body, context, frame, out),
            _ => Ok(()),
        }
    }

    pub fn copy_of(&self, value: Object, out: &mut Builder) -> Result {
        let Object::Nodes(nodes) = value else {
            out.text(&value.text(), false);
            return Ok(());
        };
        for top in nodes.iter() {
            for edge in top.walk() {
                self.check(out)?;
                match edge {
                    Edge::Open(node) => {
                        copy_start(&node, node == *top, out)?;
                        node.along(Axis::Attribute).try_for_each(|attribute| copy_start(&attribute, false, out))?;
                    }
                    Edge::Close(element) => {
                        if element.is_marked() {
                            out.text("", false);
                        }
                        out.close();
                    }
                }
            }
        }
        Ok(())
    }
}

/// Copies a node without its attributes and children. An element that `stands_alone` takes along the namespaces that
/// it inherited.
fn copy_start(node: &Node, stands_alone: bool, out: &mut Builder) -> Result {
    match node.kind() {
        Kind::Root => {}
        Kind::Element => {
            out.open(node.shared_name());
            let copy = |namespace: Node| out.namespace(&namespace.name().local, namespace.as_str());
            match stands_alone {
                true => node.along(Axis::Namespace).try_for_each(copy)?,
                false => node.declarations().try_for_each(copy)?,
            }
        }
        Kind::Attribute => out.attribute(node.shared_name(), node.as_str())?,
        Kind::Namespace => out.namespace(&node.name().local, node.as_str())?,
        Kind::Text => out.text(node.as_str(), node.is_marked()),
        Kind::Comment => out.comment(node.as_str()),
        Kind::Instruction => out.instruction(&node.name().local, node.as_str()),
    }
    Ok(())
}
