//! The icon, colour and one-line summary of a card.

use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Json;
use wdl::edit::Node;

use crate::widgets::Icon;

const SUMMARY_LENGTH: usize = 120;

/// What sums up each type of trigger and action. The parts that a node has are joined.
const DETAILS: &[(&str, &[&str])] = &[
    ("Request", &["/inputs/method", "/inputs/relativePath"]),
    ("Recurrence", &["/recurrence/interval", "/recurrence/frequency"]),
    ("Http", &["/inputs/method", "/inputs/uri"]),
    ("Response", &["/inputs/statusCode"]),
    ("Compose", &["/inputs"]),
    ("InitializeVariable", &["/inputs/variables/0/name"]),
    ("Foreach", &["/foreach"]),
    ("Wait", &["/inputs/interval/count", "/inputs/interval/unit", "/inputs/until/timestamp"]),
    ("Terminate", &["/inputs/runStatus"]),
    ("Workflow", &["/inputs/host/workflow/id"]),
    ("ServiceProvider", &["/inputs/serviceProviderConfiguration/operationId"]),
    ("ApiConnection", &["/inputs/host/connection/referenceName", "/inputs/path"]),
];
const OTHER_DETAILS: &[&str] = &["/expression", "/inputs/name", "/inputs/from", "/inputs/content"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Look {
    icon: &'static str,
    hue: &'static str,
}

impl Look {
    pub fn of(node: &Node) -> Self {
        Self { icon: "", hue: if node.is_trigger { "teal" } else { "slate" } }
    }

    pub fn tile(self) -> AnyView {
        let icon = match self.icon {
            "zap" => icons::LuZap,
            _ => icons::LuPuzzle,
        };
        view! { <span class="tile" data-hue=self.hue><Icon icon /></span> }.into_any()
    }
}

pub fn type_title(node: &Node) -> &str {
    &node.type_name
}

pub fn summary(node: &Node) -> String {
    let paths = DETAILS.iter().find(|(type_name, _)| node.is(type_name)).map_or(OTHER_DETAILS, |details| details.1);
    let details: Vec<String> = paths.iter().filter_map(|path| detail(node.get(path)?)).collect();
    let is_checkpoint = node.get("/metadata/millrace/checkpoint").and_then(Json::as_scalar) == Some(&true.into());
    let parts = [if is_checkpoint { "Checkpoint" } else { "" }, type_title(node), &details.join(" ")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

fn detail(value: &Json) -> Option<String> {
    let text = match value.as_scalar()? {
        serde_json::Value::String(text) => text.strip_prefix('@').filter(|rest| !rest.starts_with('{')).unwrap_or(text),
        _ => &value.to_string(),
    };
    Some(text.chars().take(SUMMARY_LENGTH).collect()).filter(|text: &String| !text.is_empty())
}
