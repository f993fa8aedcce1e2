//! The text that a search looks through.

use api::inventory::Match;
use wdl::Json;

/// Keys that every workflow has, or that only repeat the name of another action.
const UNSEARCHED: [&str; 3] = ["$schema", "contentVersion", "runAfter"];
const CHARACTERS_BEFORE: usize = 50;
const CHARACTERS_SHOWN: usize = 160;

/// The lines of one trigger or action, or of the rest of a workflow.
pub struct Passage {
    action: Option<String>,
    text: String,
    folded: String,
}

/// Letter case doesn't matter to a search, and an underscore is a space, as the designer shows it.
pub fn fold(text: &str) -> String {
    text.to_lowercase().replace('_', " ")
}

impl Passage {
    pub fn new(action: Option<&str>, lines: &[String]) -> Self {
        let text = lines.join("\n");
        Self { action: action.map(str::to_owned), folded: fold(&text), text }
    }

    /// `wanted` is [folded](fold).
    pub fn find(&self, wanted: &str) -> Option<Match> {
        let before = &self.folded[..self.folded.find(wanted)?];
        let line = self.text.split('\n').nth(before.matches('\n').count())?;
        let start = before.rsplit('\n').next()?.chars().count().saturating_sub(CHARACTERS_BEFORE);
        let mut rest = line.chars().skip(start);
        let shown: String = rest.by_ref().take(CHARACTERS_SHOWN).collect();
        let cut = |is_cut| if is_cut { "…" } else { "" };
        let text = format!("{}{}{}", cut(start > 0), shown.trim(), cut(rest.next().is_some()));
        Some(Match { action: self.action.clone(), text })
    }
}

/// A line for each key and value of `json`, which itself goes by `key`.
pub fn lines_of(key: &str, json: &Json) -> Vec<String> {
    match json.as_scalar() {
        Some(serde_json::Value::Null) => Vec::new(),
        Some(serde_json::Value::String(text)) => vec![format!("{key}: {text}")],
        Some(other) => vec![format!("{key}: {other}")],
        None => {
            let members = json.members().filter(|(key, _)| !UNSEARCHED.iter().any(|it| it.eq_ignore_ascii_case(key)));
            let inner = members.chain(json.items().map(|item| (key, item))).flat_map(|(key, it)| lines_of(key, it));
            json.is_object().then(|| key.to_owned()).into_iter().chain(inner).collect()
        }
    }
}
