//! Each user's unpublished work. It is the designer's text, which only its owner reads.

use api::draft::{DraftSummary, SavedDraft};
use api::{List, Permission, path};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::NoContent;
use store::{Draft, DraftKey, DraftQuota, Precondition};

use super::refusable;
use crate::http::media::{DraftText, RawBody};
use crate::http::permission::{Develop, View};
use crate::http::{ApiError, ApiResult, BodyLimit, Caller, Conditional, Route, Server, Shared};

/// In bytes.
const LARGEST: usize = 16 << 20;
const QUOTA: DraftQuota = DraftQuota { count: 500, bytes: 64 << 20 };

pub fn routes() -> Vec<Route> {
    let one = "/drafts/{workflow}";
    // The designer saves at every pause in typing, which would bury all else in the audit log.
    vec![
        Route::get(path::DRAFTS, View, "List who has a draft of what", list),
        Route::get(one, Develop, "Read one's own draft", read),
        Route::put(one, Develop, "Save one's own draft", save).audited(false),
        Route::delete(one, Develop, "Discard one's own draft", discard).audited(false),
    ]
}

/// Empty for those who can't have drafts.
async fn list(State(server): State<Shared>, caller: Caller) -> ApiResult<Json<List<DraftSummary>>> {
    let store = &server.store;
    let (drafts, users) = match caller.role.may(Permission::Develop) {
        true => (store.drafts().await?, store.users().await?),
        false => Default::default(),
    };
    let summary = |draft: Draft| {
        let owner = draft.user.map(|id| users.iter().find(|user| user.id == id).map(|user| user.name.as_str()));
        Some(present(draft, owner.unwrap_or(Some(Caller::ADMIN_NAME))?, &caller))
    };
    Ok(Json(List { value: drafts.into_iter().filter_map(summary).collect(), next_link: None }))
}

async fn read(
    State(server): State<Shared>,
    caller: Caller,
    Path(workflow): Path<String>,
    headers: HeaderMap,
) -> ApiResult<Json<SavedDraft>> {
    let Some((draft, sealed)) = server.store.draft(key(&caller, &workflow)).await? else {
        let absent = ApiError::not_found(api::error::NO_DRAFT, format!("You have no draft of '{workflow}'."));
        return refusable(&headers, Err(absent));
    };
    let content = String::from_utf8(server.engine.keyring.unseal(&sealed)?).map_err(ApiError::internal)?;
    Ok(Json(SavedDraft { content, etag: draft.etag }))
}

async fn save(
    State(server): State<Shared>,
    caller: Caller,
    Path(workflow): Path<String>,
    Conditional(precondition): Conditional,
    headers: HeaderMap,
    RawBody(_, body): RawBody<DraftText>,
) -> ApiResult<Json<DraftSummary>> {
    let content = server.callers.read_body(body, BodyLimit::fixed(LARGEST)).await?;
    refusable(&headers, put(&server, &caller, &workflow, &content, &precondition).await)
}

async fn put(
    server: &Server,
    caller: &Caller,
    workflow: &str,
    content: &[u8],
    precondition: &Precondition,
) -> ApiResult<DraftSummary> {
    if !wdl::is_workflow_name(workflow) {
        return Err(ApiError::bad_request("InvalidWorkflowName", wdl::WORKFLOW_NAME_RULE));
    }
    // Work that has begun is saved under any name. Only a new workflow's first draft must be one that can be published.
    if server.editable.is_some()
        && precondition.if_none_match.is_some()
        && server.engine.workflows.get(workflow).is_none()
    {
        crate::project::check_new_name(workflow)?;
    }
    str::from_utf8(content).map_err(|_| ApiError::invalid_content("A draft is UTF-8 text."))?;
    let sealed = server.engine.keyring.seal(content);
    let saved = server.store.put_draft(key(caller, workflow), &sealed, precondition, QUOTA).await?;
    let saved = saved.ok_or_else(|| {
        let (count, size) = (QUOTA.count, QUOTA.bytes >> 20);
        let message = format!("A user may keep {count} drafts, of {size} MiB in all. Publish or discard some.");
        ApiError::conflict("TooManyDrafts", message)
    })?;
    Ok(present(saved, caller.user.map_or(Caller::ADMIN_NAME, |_| &caller.name), caller))
}

async fn discard(
    State(server): State<Shared>,
    caller: Caller,
    Path(workflow): Path<String>,
    Conditional(precondition): Conditional,
    headers: HeaderMap,
) -> ApiResult<NoContent> {
    let removed = server.store.remove_draft(key(&caller, &workflow), &precondition).await;
    refusable(&headers, removed.map_err(Into::into)).map(|_| NoContent)
}

fn key<'a>(caller: &Caller, workflow: &'a str) -> DraftKey<'a> {
    DraftKey { user: caller.user, workflow }
}

fn present(draft: Draft, owner: &str, caller: &Caller) -> DraftSummary {
    let Draft { user, workflow, changed_at, etag } = draft;
    DraftSummary { workflow, user: owner.to_owned(), is_own: user == caller.user, changed_time: changed_at, etag }
}
