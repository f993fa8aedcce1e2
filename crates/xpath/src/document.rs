//! A document's text, which keeps the trees that were read from it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{ReadOptions, Tree, XmlError};

/// XML that is parsed when it is first needed, and again only for options that would give another tree.
pub struct Document {
    text: String,
    trees: Mutex<Vec<Arc<Tree>>>,
}

impl<T: Into<String>> From<T> for Document {
    fn from(text: T) -> Self {
        Self { text: text.into(), trees: Mutex::default() }
    }
}

impl Document {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn tree(&self, options: ReadOptions) -> Result<Arc<Tree>, XmlError> {
        let find = |trees: &[Arc<Tree>]| trees.iter().find(|tree| tree.parsed.traits.allow(options)).cloned();
        if let Some(tree) = find(&self.trees()) {
            return Ok(tree);
        }
        // No lock is held while it is parsed, so another thread may finish the same tree first.
        let tree = Arc::new(Tree::read(&self.text, options)?);
        let mut trees = self.trees();
        Ok(find(&trees).unwrap_or_else(|| {
            trees.push(tree.clone());
            tree
        }))
    }

    /// Roughly the memory that its trees take. It is 0 until one has been read.
    pub fn trees_size(&self) -> usize {
        self.trees().iter().map(|tree| tree.size()).sum()
    }

    fn trees(&self) -> MutexGuard<'_, Vec<Arc<Tree>>> {
        self.trees.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
