//! The labels by which the list of workflows is filtered and grouped.

use crate::Json;
use crate::edit::spelt;
use crate::plan::same_name;

/// Where a definition lists its tags.
pub const PATH: &str = "/metadata/millrace/tags";

/// The tags of the definition at a pointer into `file`, each once. Letter case doesn't tell tags apart.
pub fn of(file: &Json, definition: &str) -> Vec<String> {
    let written = file.get(&spelt(file, definition, PATH)).into_iter().flat_map(Json::items);
    let mut tags: Vec<String> = Vec::new();
    for tag in written.filter_map(Json::as_str).map(str::trim) {
        if !tag.is_empty() && !tags.iter().any(|known| same_name(known, tag)) {
            tags.push(tag.to_owned());
        }
    }
    tags
}
