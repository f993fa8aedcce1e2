//! The list of workflows with their tags, recent runs and dependencies, searched by content.
//!
//! A role's [`Profile`] of a workflow is made only from what that role may read, so no search can confirm a guess at
//! anything else.

mod dependencies;
mod passage;
mod profile;
mod scope;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, Weak};

use api::inventory::{DependencyKind, Entry, Inventory, LastRun, Runs};
use api::workflow::Workflow;
use api::{Role, path};
use axum::Json;
use axum::extract::{Query, State};
use engine::Registry;
use engine::sync::locked;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use store::{Origin, RecentRuns, Window, WorkflowId};

use self::passage::fold;
use self::profile::Profile;
use self::scope::Scope;
use super::workflows;
use crate::http::permission::View;
use crate::http::{ApiError, ApiResult, Base, Caller, Route, Shared};

const RECENT: SignedDuration = SignedDuration::from_hours(24);
const MATCHES_SHOWN: usize = 3;

type Profiles = HashMap<WorkflowId, Arc<Profile>>;

/// A profile, and the workflow that it was made of. The registry replaces that when its version or any setting changes.
type Cached = (Weak<engine::Workflow>, Arc<Profile>);

#[derive(Default)]
struct Cache(Mutex<BTreeMap<Role, HashMap<WorkflowId, Cached>>>);

impl Cache {
    fn profiles(&self, registry: &Registry, role: Role) -> Profiles {
        let mut by_role = locked(&self.0);
        let (known, settings) = (by_role.entry(role).or_default(), &registry.settings);
        let of_connections = LazyCell::new(|| Scope::of_connections(settings, role));
        let current = |workflow: &Arc<engine::Workflow>| {
            let kept = known.remove(&workflow.id).filter(|(of, _)| of.as_ptr() == Arc::as_ptr(workflow));
            let make = || Arc::new(Profile::of(&workflow.version, settings, &of_connections, role));
            (workflow.id, kept.unwrap_or_else(|| (Arc::downgrade(workflow), make())))
        };
        *known = registry.iter().map(current).collect();
        known.iter().map(|(workflow, (_, profile))| (*workflow, profile.clone())).collect()
    }
}

pub fn routes() -> Vec<Route> {
    let read = (Arc::new(Cache::default()), read);
    vec![Route::get(path::INVENTORY, View, "Search the workflows, with their runs and dependencies", read)]
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Text in a name, a definition, or a parameter, connection or host that it uses.
    #[serde(default)]
    q: String,
}

async fn read(
    cache: Arc<Cache>,
    State(server): State<Shared>,
    caller: Caller,
    base: Base,
    Query(search): Query<Search>,
) -> ApiResult<Json<Inventory>> {
    let window = Window::covering(Timestamp::now() - RECENT, None);
    let recent_runs = server.store.recent_runs(window).await?;
    let Json(listed) = workflows::list(State(server.clone()), base).await;
    let registry = server.engine.registry();
    let gather = move || {
        let profiles = cache.profiles(&registry, caller.role);
        Json(inventory(listed, &registry, &profiles, recent_runs, &fold(search.q.trim()), window.since()))
    };
    tokio::task::spawn_blocking(gather).await.map_err(ApiError::internal)
}

fn inventory(
    listed: Vec<Workflow>,
    registry: &Registry,
    profiles: &Profiles,
    mut recent_runs: HashMap<WorkflowId, RecentRuns>,
    wanted: &str,
    since: Timestamp,
) -> Inventory {
    let (mut callers, never_loaded) = (callers(registry, profiles), Profile::default());
    let names = listed.iter().map(|workflow| workflow.name.clone()).collect();
    let (mut value, mut tags, mut uncertain) = (Vec::new(), BTreeMap::new(), 0);
    for workflow in listed {
        let id = registry.get(&workflow.name).map(|known| known.id);
        let profile = id.and_then(|id| profiles.get(&id)).map_or(&never_loaded, Arc::as_ref);
        for tag in &profile.tags {
            tags.entry(tag.to_lowercase()).or_insert_with(|| tag.clone());
        }
        let searched = profile.passages.iter().filter(|_| !wanted.is_empty());
        let matches: Vec<_> = searched.filter_map(|passage| passage.find(wanted)).take(MATCHES_SHOWN).collect();
        if matches.is_empty() && !fold(&workflow.name).contains(wanted) {
            uncertain += u64::from(profile.unknown_addresses > 0);
            continue;
        }
        value.push(Entry {
            workflow: Workflow { problems: Vec::new(), ..workflow },
            tags: profile.tags.clone(),
            triggers: profile.triggers.clone(),
            runs: id.and_then(|id| recent_runs.remove(&id)).map(runs).unwrap_or_default(),
            called_by: id.and_then(|id| callers.remove(&id)).unwrap_or_default(),
            uses: profile.uses.clone(),
            unknown_addresses: profile.unknown_addresses,
            matches,
        });
    }
    Inventory { value, names, tags: tags.into_values().collect(), uncertain, since }
}

/// The names of each child's parents.
fn callers(registry: &Registry, profiles: &Profiles) -> HashMap<WorkflowId, Vec<String>> {
    let mut callers: HashMap<_, Vec<_>> = HashMap::new();
    for parent in registry.iter().filter(|workflow| workflow.origin != Origin::Removed) {
        let children = profiles[&parent.id].uses.iter().filter(|used| used.kind == DependencyKind::Workflow);
        for child in children.filter_map(|child| registry.get(&child.name)) {
            callers.entry(child.id).or_default().push(parent.name.to_string());
        }
    }
    callers
}

fn runs(RecentRuns { last_run, ended, failed, attention }: RecentRuns) -> Runs {
    let last = last_run.map(|store::LastRun { id, status, started_at }| LastRun {
        name: id.map(|id| id.to_string()),
        status,
        start_time: started_at,
    });
    Runs { last, ended, failed, attention }
}
