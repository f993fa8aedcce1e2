//! Paths within a store.

use std::fmt;
use std::path::Path;

use expr::Value;

use super::error::{self, Result};
use super::stamp::digest;

/// How the names of Millrace's own short-lived files begin.
pub const SCRATCH: &str = ".millrace-";
const SEPARATORS: [char; 2] = ['/', '\\'];

/// A path below a connection's folder, in one spelling: `in/orders.csv`. The default is that folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FilePath(String);

impl FilePath {
    pub fn parse(text: &str) -> Result<Self> {
        Self::default().join(text)
    }

    /// Definitions come from Windows, so `\` separates too. Links are left to the store.
    pub fn join(&self, text: &str) -> Result<Self> {
        let mut path = if text.starts_with(SEPARATORS) { Self::default() } else { self.clone() };
        for part in text.split(SEPARATORS) {
            path = match part {
                "" | "." => path,
                ".." if path.is_root() => return Err(error::outside(text)),
                ".." => path.parent(),
                name => path.child(name),
            };
        }
        Ok(path)
    }

    pub fn child(&self, name: &str) -> Self {
        Self(if self.is_root() { name.to_owned() } else { format!("{}/{name}", self.0) })
    }

    pub fn parent(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned())
    }

    /// A hidden file beside this one, whose name depends only on this one's and on `purpose`.
    pub fn scratch(&self, purpose: &str) -> Self {
        self.parent().child(&format!("{SCRATCH}{:016x}.tmp", digest(&[self.name().as_bytes(), purpose.as_bytes()])))
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn content_type(&self) -> &'static str {
        match mime_guess::from_path(self).first_raw() {
            // As `xml()` gives it, since a document says for itself how it is encoded.
            Some("text/xml") => "application/xml",
            guess => guess.unwrap_or(expr::content::BINARY),
        }
    }

    /// An object with its `name` and `path`, and these.
    pub fn described<const N: usize>(&self, members: [(&str, Value); N]) -> Value {
        Value::object([("name", self.name().into()), ("path", self.to_string().into())].into_iter().chain(members))
    }
}

impl AsRef<Path> for FilePath {
    fn as_ref(&self) -> &Path {
        Path::new(if self.is_root() { "." } else { &self.0 })
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if self.is_root() { "/" } else { &self.0 })
    }
}
