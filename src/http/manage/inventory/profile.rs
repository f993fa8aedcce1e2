//! What the list shows of one version, and what a search finds it by.

use api::Role;
use api::inventory::Dependency;
use engine::{Settings, Version};
use wdl::edit::{Node, Outline, spelt};
use wdl::{Json, connection};

use super::dependencies::{Finder, Found, artifact_kind};
use super::passage::{Passage, lines_of};
use super::scope::{Scope, given, readable};
use crate::http::present::credentials;

#[derive(Default)]
pub struct Profile {
    pub tags: Vec<String>,
    pub triggers: Vec<String>,
    /// By kind and name, each once.
    pub uses: Vec<Dependency>,
    pub unknown_addresses: u64,
    pub passages: Vec<Passage>,
}

impl Profile {
    pub fn of(version: &Version, settings: &Settings, of_connections: &Scope, role: Role) -> Self {
        // Nobody searches a credential, since what is searched for stays in the browser's address and history.
        let Ok(file) = Json::parse(&credentials::source(version, Role::Viewer)) else { return Self::default() };
        let source = credentials::source(version, role);
        let masked = (source != version.source).then(|| wdl::plan_of(&source));
        let Ok(plan) = masked.as_ref().map_or(Ok(version.plan()), Result::as_ref) else { return Self::default() };
        let (outline, scope) = (Outline::of(&file), Scope::of_workflow(version, plan, settings, role));
        let finder = Finder { settings, scope: &scope, of_connections, role };
        let mut profile = Self {
            tags: wdl::tags::of(&file, &outline.definition),
            triggers: outline.triggers().map(|index| trigger_title(&outline.nodes[index])).collect(),
            ..Self::default()
        };
        for (index, node) in outline.nodes.iter().enumerate() {
            let found = match node.is_trigger {
                true => (plan.trigger_id(&node.name).map(|id| &plan.triggers[id]))
                    .map(|trigger| finder.of_call(&trigger.settings, &trigger.inputs)),
                false => plan.action_id(&node.name).map(|id| finder.of_action(&plan.actions[id], version)),
            };
            let mut lines = lines_of(&node.name, &outline.own_json(index));
            lines.extend(profile.triggers.get(index).cloned());
            profile.add(Some(&node.name), lines, found.unwrap_or_default());
        }
        profile.add_the_rest(version, file, &outline.definition, role);
        profile.uses.sort_by_cached_key(|used| (used.kind, used.name.to_lowercase()));
        profile.uses.dedup_by_key(|used| (used.kind, used.name.to_lowercase()));
        profile
    }

    fn add(&mut self, action: Option<&str>, lines: Vec<String>, found: Found) {
        self.passages.push(Passage::new(action, &[lines, found.lines].concat()));
        self.uses.extend(found.uses);
        self.unknown_addresses += found.unknown_addresses;
    }

    /// What is in no trigger or action: tags, parameters, and the maps and schemas that no action names outright.
    fn add_the_rest(&mut self, version: &Version, mut file: Json, definition: &str, role: Role) {
        for section in ["/triggers", "/actions"] {
            file.remove(&spelt(&file, definition, section));
        }
        let mut lines = lines_of("", &file);
        for declared in version.plan().parameters.iter().filter(|declared| !declared.secure) {
            let value = given(version, &declared.name).and_then(|entry| readable(entry, role));
            let own = value.into_iter().flat_map(|value| lines_of("value", &Json::from(value)));
            lines.extend(own.map(|line| format!("Parameter {}, {line}", declared.name)));
        }
        let mut found = Found::default();
        for artifact in version.artifacts.iter() {
            let kind = artifact_kind(artifact.kind);
            if !self.uses.iter().any(|used| used.kind == kind && used.name == artifact.name) {
                found.add(kind, &artifact.name);
            }
        }
        self.add(None, lines, found);
    }
}

/// The catalogue's title. For a connector that the catalogue has no entry of its own for, what tells it from others.
fn trigger_title(node: &Node) -> String {
    let Some(entry) = node.entry else { return node.type_name.clone() };
    let provided = |key: &str| node.text(&format!("/inputs/serviceProviderConfiguration/{key}"));
    let unknown = provided("operationId").zip(provided("serviceProviderId")).filter(|_| entry.operation.is_none());
    if let Some((operation, provider)) = unknown {
        return format!("{}: {operation}", connection::name_in(provider.trim_end_matches('/')));
    }
    let reference = connection::use_by(node).filter(|_| entry.operation.is_none()).and_then(|used| used.reference);
    match reference {
        Some(reference) => format!("{}: {}", connection::name_in(&reference), entry.title),
        None => entry.title.to_owned(),
    }
}
