//! Which maps and schemas an action can come to use. Where that can't be known, it is taken to use all that might fit.

use percent_encoding::percent_decode_str;
use wdl::catalogue::Named;
use wdl::plan::Action;
use wdl::{Part, Template};

use super::{Artifact, ArtifactKind, Artifacts};

/// How an action names its map or schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming<'a> {
    Fixed(&'a str),
    /// Computed, with this text at its start and its end.
    Between(&'a str, &'a str),
}

impl<'a> Naming<'a> {
    pub fn of(action: &'a Action) -> Option<(ArtifactKind, Self)> {
        let names = |named| action.settings.entry.is_some_and(|entry| entry.naming(named).next().is_some());
        let kinds = [(Named::Map, ArtifactKind::Map), (Named::Schema, ArtifactKind::Schema)];
        let (_, kind) = kinds.into_iter().find(|(named, _)| names(*named))?;
        let direct = follow(&action.inputs, &[kind.word(), "name"]);
        let name = direct.or_else(|| follow(&action.inputs, &["integrationAccount", kind.word(), "name"]))?;
        let text = |part: Option<&'a Part>| if let Some(Part::Text(text)) = part { text.as_str() } else { "" };
        let naming = match name {
            Template::Literal(name) => Self::Fixed(name.as_str()?),
            Template::Interpolation(parts) => Self::Between(text(parts.first()), text(parts.last())),
            _ => Self::Between("", ""),
        };
        Some((kind, naming))
    }
}

/// Stops early at an expression that stands for a whole object.
fn follow<'a>(template: &'a Template, keys: &[&str]) -> Option<&'a Template> {
    match (template, keys) {
        (Template::Expression(_), _) | (_, []) => Some(template),
        (_, [key, rest @ ..]) => follow(template.field(key)?, rest),
    }
}

impl Artifacts {
    /// Those that the actions name, and those that these include or import in their turn.
    pub fn used_by<'a>(&self, actions: impl IntoIterator<Item = &'a Action>) -> Self {
        let mut waiting = Vec::new();
        for (kind, naming) in actions.into_iter().filter_map(Naming::of) {
            match naming {
                Naming::Fixed(name) => waiting.extend(self.find(kind, name)),
                Naming::Between(start, end) => {
                    waiting.extend(self.iter().filter(|artifact| artifact.kind == kind && fits(artifact, start, end)))
                }
            }
        }
        let mut used: Vec<&Artifact> = Vec::new();
        while let Some(artifact) = waiting.pop() {
            if used.iter().any(|known| std::ptr::eq(*known, artifact)) {
                continue;
            }
            used.push(artifact);
            let files = files_named_in(artifact);
            waiting.extend(self.iter().filter(|other| match &files {
                Some(files) => files.iter().any(|file| is_file(other, file)),
                None => other.kind == artifact.kind,
            }));
        }
        used.into_iter().cloned().collect()
    }
}

impl Artifact {
    /// Whether it names the other's file, as an include or an import does.
    pub fn refers_to(&self, other: &Self) -> bool {
        files_named_in(self).is_some_and(|files| files.iter().any(|file| is_file(other, file)))
    }
}

fn fits(artifact: &Artifact, start: &str, end: &str) -> bool {
    let [name, start, end] = [artifact.name.as_str(), start, end].map(str::to_lowercase);
    name.starts_with(&start) && (name.ends_with(&end) || stem(&name).ends_with(&end))
}

/// Folders are left out, since a reference may be relative to the file that makes it or to the root.
fn is_file(artifact: &Artifact, wanted: &str) -> bool {
    let file = file_name(&artifact.name);
    [&file, stem(&file)].contains(&wanted)
}

fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase()
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// None when some reference is computed, or the text can't be read.
fn files_named_in(artifact: &Artifact) -> Option<Vec<String>> {
    let text = wdl::decode(&artifact.bytes).ok().filter(|text| !text.contains('\0'))?;
    let after = |mark: &'static str| text.split(mark).skip(1).map(str::trim_start);
    let attributes = after("href").chain(after("schemaLocation")).filter_map(|rest| quoted(rest.strip_prefix('=')?));
    let references = attributes.map(Some).chain(after("document(").map(quoted));
    references.map(|reference| Some(file_name(&percent_decode_str(reference?).decode_utf8_lossy()))).collect()
}

/// What is between the quotes that the text begins with.
fn quoted(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let quote = text.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    text[1..].split(quote).next()
}
