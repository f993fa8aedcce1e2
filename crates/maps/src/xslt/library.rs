//! The only way in which a stylesheet reaches another document.

use percent_encoding::percent_decode_str;

use crate::{Error, Result, fail};

/// The maps of a project.
pub trait Library: Sync {
    /// `name` is a path below `Artifacts/Maps`, with `/` between folders. The error is a clause that says why not.
    fn read(&self, name: &str) -> std::result::Result<String, String>;
}

pub fn read(library: &dyn Library, name: &str) -> Result<String> {
    library.read(name).map_err(Error::new)
}

/// The name that `href` stands for in the document called `base`.
pub fn resolve(base: &str, href: &str) -> Result<String> {
    let path = percent_decode_str(href.trim()).decode_utf8_lossy().replace('\\', "/");
    if path.is_empty() {
        return Ok(base.to_owned());
    }
    let mut parts: Vec<&str> = base.split('/').collect();
    parts.pop();
    let mut is_inside = !path.starts_with('/') && !path.contains(':');
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => is_inside &= parts.pop().is_some(),
            name => parts.push(name),
        }
    }
    if !is_inside {
        fail!("'{href:.100}' is outside Artifacts/Maps, and a map can read nothing else");
    }
    Ok(parts.join("/"))
}
