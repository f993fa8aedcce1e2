use api::access::{AuditEntry, AuditProperties};
use api::{List, path};
use axum::Json;
use axum::extract::{Query, State};
use schemars::JsonSchema;
use serde::Deserialize;
use store::{AuditPage, Deed};

use crate::http::permission::Administer;
use crate::http::{ApiResult, Paging, Route, Shared};

pub fn routes() -> Vec<Route> {
    vec![Route::get(path::AUDIT, Administer, "Read the audit log", list)]
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// Only what was done under this name.
    actor: Option<String>,
    /// Part of any of an entry's texts.
    q: Option<String>,
}

async fn list(
    State(server): State<Shared>,
    Query(wanted): Query<Wanted>,
    paging: Paging,
) -> ApiResult<Json<List<AuditEntry>>> {
    let (actor, search) = (wanted.actor.as_deref(), wanted.q.as_deref());
    let page = AuditPage { actor, search, before: paging.token()?, limit: paging.top + 1 };
    let entries = server.store.audit_entries(page).await?.into_iter().map(resource).collect();
    Ok(Json(paging.page(entries, |last| last.name.clone())))
}

fn resource(entry: store::AuditEntry) -> AuditEntry {
    let Deed { actor, credential, action, target, detail, status } = entry.deed;
    let properties = AuditProperties { time: entry.recorded_at, actor, credential, action, target, detail, status };
    AuditEntry {
        id: format!("{}/{}", path::AUDIT, entry.id),
        name: entry.id.to_string(),
        kind: "audit".into(),
        properties,
    }
}
