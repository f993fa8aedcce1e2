//! The icon, colour and one-line summary of a card.

use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Json;
use wdl::catalogue::{Category, Entry, Role};
use wdl::edit::Node;

use crate::widgets::Icon;

const SUMMARY_LENGTH: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Look {
    icon: icondata_core::Icon,
    hue: &'static str,
}

impl Look {
    pub fn of(node: &Node) -> Self {
        let look = node.entry.map_or(Self { icon: icons::LuPuzzle, hue: "slate" }, Self::of_entry);
        if node.is_trigger { Self { hue: "teal", ..look } } else { look }
    }

    pub fn of_entry(entry: &Entry) -> Self {
        let hue = match entry.category {
            Category::Http => "blue",
            Category::Control | Category::Time => "slate",
            Category::Data | Category::Code | Category::Transforms => "violet",
            Category::Variables | Category::Ai => "plum",
            Category::Connectors | Category::BusinessToBusiness => "amber",
        };
        Self { icon: entry.icon, hue }
    }

    pub fn tile(self) -> AnyView {
        view! { <span class="tile" data-hue=self.hue><Icon icon=self.icon /></span> }.into_any()
    }
}

pub fn type_title(node: &Node) -> &str {
    node.entry.filter(|_| !node.is(Role::Request)).map_or(&node.type_name, |entry| entry.title)
}

pub fn summary(node: &Node) -> String {
    let paths = node.entry.map_or(&[][..], |entry| entry.summary);
    let mut details: Vec<String> = paths.iter().filter_map(|path| detail(node.get(path)?)).collect();
    details.extend(node.get("/expression").filter(|condition| condition.is_object()).map(condition));
    let is_checkpoint = node.get("/metadata/millrace/checkpoint").and_then(Json::as_scalar) == Some(&true.into());
    let parts = [
        if node.is_mocked() { "Mocked" } else { "" },
        if is_checkpoint { "Checkpoint" } else { "" },
        type_title(node),
        &details.join(" "),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// A condition in object form, written as calls.
fn condition(clause: &Json) -> String {
    let Some((function, operands)) = clause.members().next() else {
        return detail(clause).unwrap_or_else(|| "''".into());
    };
    let operands: Vec<String> =
        if operands.is_array() { operands.items().map(condition).collect() } else { vec![condition(operands)] };
    match (function, &operands[..]) {
        ("and" | "or", [only]) => only.clone(),
        _ => format!("{function}({})", operands.join(", ")),
    }
}

fn detail(value: &Json) -> Option<String> {
    let text = match value.as_scalar()? {
        serde_json::Value::String(text) => text.strip_prefix('@').filter(|rest| !rest.starts_with('{')).unwrap_or(text),
        _ => &value.to_string(),
    };
    Some(text.chars().take(SUMMARY_LENGTH).collect()).filter(|text: &String| !text.is_empty())
}
