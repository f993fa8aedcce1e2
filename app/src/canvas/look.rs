//! The icon, colour and one-line summary of a card.

use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Json;
use wdl::catalogue::{self, Category, Entry};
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
    ("ApiConnectionWebhook", &["/inputs/host/connection/referenceName", "/inputs/path"]),
    ("Function", &["/inputs/function/connectionName"]),
    ("ApiManagement", &["/inputs/method", "/inputs/pathTemplate/template"]),
];
/// For the operations of a service provider whose title says what they do.
const PROVIDER_DETAILS: &[&str] = &[
    "/inputs/parameters/filePath",
    "/inputs/parameters/folderPath",
    "/inputs/parameters/destination",
    "/inputs/parameters/queueName",
    "/inputs/parameters/topicName",
    "/inputs/parameters/entityName",
];
const OTHER_DETAILS: &[&str] =
    &["/expression", "/inputs/name", "/inputs/from", "/inputs/map/name", "/inputs/schema/name", "/inputs/content"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Look {
    icon: &'static str,
    hue: &'static str,
}

impl Look {
    pub fn of(node: &Node) -> Self {
        let look = entry(node).map_or(Self { icon: "", hue: "slate" }, Self::of_entry);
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
        let icon = icon(self.icon).unwrap_or(icons::LuPuzzle);
        view! { <span class="tile" data-hue=self.hue><Icon icon /></span> }.into_any()
    }
}

/// The icons that the catalogue names. Listing them keeps all the others out of the download.
pub fn icon(name: &str) -> Option<icondata_core::Icon> {
    Some(match name {
        "bot" => icons::LuBot,
        "box" => icons::LuBox,
        "braces" => icons::LuBraces,
        "calendar-clock" => icons::LuCalendarClock,
        "calendar-minus" => icons::LuCalendarMinus,
        "calendar-plus" => icons::LuCalendarPlus,
        "clock" => icons::LuClock,
        "code" => icons::LuCode,
        "droplet" => icons::LuDroplet,
        "earth" => icons::LuEarth,
        "file-archive" => icons::LuFileArchive,
        "file-check" => icons::LuFileCheck,
        "file-code" => icons::LuFileCode,
        "file-json" => icons::LuFileJson,
        "file-pen" => icons::LuFilePen,
        "file-plus" => icons::LuFilePlus,
        "file-search" => icons::LuFileSearch,
        "file-spreadsheet" => icons::LuFileSpreadsheet,
        "file-text" => icons::LuFileText,
        "file-x" => icons::LuFileX,
        "files" => icons::LuFiles,
        "folder-input" => icons::LuFolderInput,
        "folder-open" => icons::LuFolderOpen,
        "funnel" => icons::LuFunnel,
        "git-branch" => icons::LuGitBranch,
        "globe" => icons::LuGlobe,
        "handshake" => icons::LuHandshake,
        "hourglass" => icons::LuHourglass,
        "inbox" => icons::LuInbox,
        "list-checks" => icons::LuListChecks,
        "list-plus" => icons::LuListPlus,
        "mail" => icons::LuMail,
        "mail-check" => icons::LuMailCheck,
        "mail-search" => icons::LuMailSearch,
        "mail-x" => icons::LuMailX,
        "merge" => icons::LuMerge,
        "minus" => icons::LuMinus,
        "network" => icons::LuNetwork,
        "octagon-x" => icons::LuOctagonX,
        "pencil-line" => icons::LuPencilLine,
        "plug" => icons::LuPlug,
        "plus" => icons::LuPlus,
        "rabbit" => icons::LuRabbit,
        "refresh-cw" => icons::LuRefreshCw,
        "repeat" => icons::LuRepeat,
        "reply" => icons::LuReply,
        "send" => icons::LuSend,
        "sparkles" => icons::LuSparkles,
        "split" => icons::LuSplit,
        "table" => icons::LuTable,
        "text-cursor-input" => icons::LuTextCursorInput,
        "timer" => icons::LuTimer,
        "undo-2" => icons::LuUndo2,
        "variable" => icons::LuVariable,
        "webhook" => icons::LuWebhook,
        "workflow" => icons::LuWorkflow,
        "zap" => icons::LuZap,
        _ => return None,
    })
}

pub fn entry(node: &Node) -> Option<&'static Entry> {
    let text = |path: &str| node.text(path);
    if node.is_trigger { catalogue::trigger(text) } else { catalogue::action(text) }
}

pub fn type_title(node: &Node) -> &str {
    entry(node).filter(|_| !node.is("Request")).map_or(&node.type_name, |entry| entry.title)
}

pub fn summary(node: &Node) -> String {
    let paths = match entry(node).and_then(|entry| entry.operation) {
        Some(_) => PROVIDER_DETAILS,
        None => DETAILS.iter().find(|(type_name, _)| node.is(type_name)).map_or(OTHER_DETAILS, |details| details.1),
    };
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
