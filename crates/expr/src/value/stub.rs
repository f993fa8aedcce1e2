//! Stand-ins for large values that are not in memory.

use std::any::Any;
use std::sync::Arc;

use super::{Object, Text, Value};

/// What is shown for a stub.
pub(super) const STUB_TEXT: &str = "(stored apart)";

/// Stands for a value that is stored elsewhere. Only its maker knows where, and a [`crate::Context`] gives it back.
#[derive(Debug, Clone)]
pub struct Stub(Arc<dyn Any + Send + Sync>);

impl Stub {
    pub fn new(location: impl Any + Send + Sync) -> Self {
        Self(Arc::new(location))
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn location<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

impl PartialEq for Stub {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Value {
    pub fn is_stub(&self) -> bool {
        matches!(self, Self::Stub(_))
    }

    /// The names and values of an object. Any other value has none.
    pub fn members(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.as_object().into_iter().flat_map(Object::iter)
    }

    /// The elements of an array, or the values of an object.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.as_array().unwrap_or_default().iter().chain(self.members().map(|(_, member)| member))
    }

    /// A copy with some children replaced. None if `replace` gives none.
    pub fn with_children(&self, mut replace: impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
        let replaced = self.children().enumerate().filter_map(|(position, child)| Some((position, replace(child)?)));
        let mut replaced = replaced.collect::<Vec<_>>().into_iter().peekable();
        replaced.peek()?;
        let children = self.children().enumerate().map(|(position, child)| {
            replaced.next_if(|(at, _)| *at == position).map_or_else(|| child.clone(), |(_, child)| child)
        });
        Some(match self {
            Self::Object(object) => Self::object(object.iter().map(|(key, _)| key.clone()).zip(children)),
            _ => Self::array(children),
        })
    }

    pub fn has_stubs(&self) -> bool {
        let mut has_stubs = false;
        self.with_stubs_loaded(&mut |_| {
            has_stubs = true;
            None
        });
        has_stubs
    }

    /// [`Self::with_children`] for swapping values and their stubs, which changes nothing and so keeps the original.
    pub fn with_children_swapped(&self, swap: impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
        Some(self.with_children(swap)?.with_original(self.original().cloned()))
    }

    /// A copy with each stub replaced by what `load` gives for it, at any depth. None if there is none to replace.
    pub fn with_stubs_loaded(&self, load: &mut dyn FnMut(&Stub) -> Option<Value>) -> Option<Value> {
        match self {
            Self::Stub(stub) => load(stub).map(|loaded| loaded.with_stubs_loaded(load).unwrap_or(loaded)),
            // Only what has no stubs is ever measured.
            Self::Object(object) if object.extent.get().is_some() => None,
            Self::Object(_) | Self::Array(_) => self.with_children_swapped(|child| child.with_stubs_loaded(load)),
            _ => None,
        }
    }
}
