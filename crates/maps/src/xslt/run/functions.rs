//! The functions that XSLT adds to XPath's.

use std::rc::Rc;

use foldhash::HashMap;
use xpath::{Axis, Builder, Focus, Kind, Node, Object, Text};

use super::{Lazy, Run, read};
use crate::xslt::compile::vocabulary;
use crate::xslt::decimal::Symbols;
use crate::xslt::model::{CallSite, Function, Key};
use crate::xslt::{XSLT, library};
use crate::{Error, Result, fail};

const MAX_INDEXES: usize = 256;

/// A key's nodes in one tree, by value.
pub type Index = Rc<HashMap<Text, Rc<Vec<Node>>>>;

impl Run<'_> {
    pub fn call(&self, site: &CallSite, arguments: Vec<Object>, node: &Node, current: &Node) -> Result<Object> {
        let text = |index: usize| arguments[index].clone().text();
        Ok(match site.function.clone()? {
            Function::Current => current.clone().into(),
            Function::Document => self.documents(site, &arguments)?,
            Function::ElementAvailable => {
                let name = text(0);
                let (namespace, local) = site.prefixes.expand(&name)?;
                Object::Boolean(namespace == XSLT && vocabulary::is_instruction(local))
            }
            Function::IsAvailable => {
                let name = text(0);
                let (namespace, local) = site.prefixes.expand(&name)?;
                Object::Boolean(xpath::is_core_function(&name) || vocabulary::function(namespace, local).is_some())
            }
            Function::FormatNumber => {
                let name = if arguments.len() == 3 { site.prefixes.key(&text(2))? } else { Key::new() };
                let format = |symbols: &Symbols| symbols.format(arguments[0].number(), &text(1));
                match self.sheet.decimal_formats.get(&name) {
                    Some(symbols) => format(symbols)?.into(),
                    None if name.is_empty() => format(&Symbols::default())?.into(),
                    None => fail!("there is no decimal format named '{name}'"),
                }
            }
            Function::GenerateId => {
                let nodes = arguments.first().cloned().unwrap_or_else(|| node.clone().into()).nodes()?;
                let id = nodes.first().map(Node::id).map(|(tree, index, part)| format!("id{tree}n{index}p{part}"));
                id.unwrap_or_default().into()
            }
            Function::Key => {
                let index = self.index(site.prefixes.key(&text(0))?, node.root())?;
                let found: Vec<_> = arguments[1].clone().into_texts().iter().filter_map(|it| index.get(it)).collect();
                match found[..] {
                    [nodes] => Object::Nodes(nodes.clone()),
                    _ => {
                        let unique: HashMap<_, _> = found.into_iter().map(|it| (Rc::as_ptr(it), it)).collect();
                        Object::set(unique.into_values().flat_map(|nodes| nodes.iter().cloned()).collect())
                    }
                }
            }
            Function::Microsoft(function) => self.call_microsoft(function, &arguments, current)?,
            // A result tree fragment is a node-set from the start.
            Function::NodeSet if matches!(arguments[0], Object::Nodes(_)) => arguments[0].clone(),
            Function::NodeSet => {
                let mut tree = Builder::default();
                tree.text(&text(0), false);
                Object::set(self.finish(tree).children().collect())
            }
            Function::ObjectType => Object::Text(Text::from(match &arguments[0] {
                Object::Nodes(nodes) if matches!(&nodes[..], [root] if self.is_fragment(root)) => "RTF",
                Object::Nodes(_) => "node-set",
                Object::Boolean(_) => "boolean",
                Object::Number(_) => "number",
                Object::Text(_) => "string",
            })),
            Function::SystemProperty => match site.prefixes.expand(&text(0))? {
                (XSLT, "version") => Object::Number(1.0),
                (XSLT, "vendor") => Object::Text("Millrace".into()),
                _ => Object::Text(Text::default()),
            },
            Function::UnparsedEntityUri => Object::Text(node.unparsed_entity_uri(&text(0)).unwrap_or_default().into()),
        })
    }

    fn is_fragment(&self, node: &Node) -> bool {
        node.kind() == Kind::Root && *node != self.source && self.name_of_document(node).is_none()
    }

    fn index(&self, name: Key, root: Node) -> Result<Index> {
        let id = (name, root.id().0);
        match self.indexes.borrow().get(&id) {
            Some(Lazy::Known(index)) => return Ok(index.clone()),
            Some(_) => fail!("the key '{}' depends on itself", id.0),
            None => {}
        }
        let Some(definitions) = self.sheet.keys.get(&id.0) else { fail!("there is no key named '{}'", id.0) };
        self.stack.check()?;
        self.indexes.borrow_mut().insert(id.clone(), Lazy::Pending);
        let (mut index, mut bytes) = (HashMap::<Text, Rc<Vec<Node>>>::default(), 0);
        for holder in root.along(Axis::DescendantOrSelf) {
            for node in [holder.clone()].into_iter().chain(holder.along(Axis::Attribute)) {
                for definition in definitions {
                    if !self.matches(&definition.patterns, &node, &[])? {
                        continue;
                    }
                    for value in self.evaluate(&definition.value, Focus::on(&node), &[])?.into_texts() {
                        bytes += size_of::<Node>() + value.len();
                        let nodes = Rc::make_mut(index.entry(value).or_default());
                        nodes.extend((nodes.last() != Some(&node)).then(|| node.clone()));
                    }
                    self.request.limits.check_memory(bytes)?;
                }
            }
        }
        let index = Rc::new(index);
        let mut indexes = self.indexes.borrow_mut();
        // An index keeps its tree alive, and a loop may make a new tree each time round.
        if indexes.len() >= MAX_INDEXES {
            indexes.retain(|(_, tree), index| *tree == 0 || matches!(index, Lazy::Pending));
        }
        indexes.insert(id, Lazy::Known(index.clone()));
        Ok(index)
    }

    fn documents(&self, site: &CallSite, arguments: &[Object]) -> Result<Object> {
        // The content has no name, so what it refers to is looked for beside the stylesheet.
        let base_of = |node: Option<&Node>| {
            node.and_then(|node| self.name_of_document(node)).unwrap_or_else(|| self.sheet.files[site.file].clone())
        };
        let given = arguments.get(1).map(|base| base.clone().nodes().map(|it| base_of(it.first()))).transpose()?;
        let load = |href: Text, node: Option<&Node>| {
            self.document(library::resolve(&given.clone().unwrap_or_else(|| base_of(node)), &href)?)
        };
        Ok(match &arguments[0] {
            Object::Nodes(nodes) => {
                Object::set(nodes.iter().map(|it| load(it.text(), Some(it))).collect::<Result<_>>()?)
            }
            href => load(href.clone().text(), None)?.into(),
        })
    }

    fn name_of_document(&self, node: &Node) -> Option<String> {
        self.documents.borrow().iter().find(|(_, root)| **root == node.root()).map(|(name, _)| name.clone())
    }

    fn document(&self, name: String) -> Result<Node> {
        if let Some((_, root)) = self.documents.borrow().iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)) {
            return Ok(root.clone());
        }
        let tree = read(self.sheet, &library::read(self.request.library, &name)?.into());
        let tree = tree.map_err(|error| Error::new(format!("'{name}' is not valid XML: {error}")))?;
        let root = tree.root(self.next_tree_number());
        self.documents.borrow_mut().insert(name, root.clone());
        Ok(root)
    }
}
