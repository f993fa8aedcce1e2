//! Each user's unpublished work. It is the designer's text, which only its owner reads.

use api::Permission::{Develop, View};
use api::draft::{DraftSummary, SavedDraft};
use api::{List, path};
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use store::{Draft, DraftKey, DraftQuota, Precondition};

use super::{Content, refusable};
use crate::http::{ApiError, ApiResult, BodyLimit, Caller, Conditional, Route, Server, Shared};

/// In bytes.
const LARGEST: usize = 16 << 20;
const QUOTA: DraftQuota = DraftQuota { count: 500, bytes: 64 << 20 };

pub fn routes() -> Vec<Route> {
    let one = "/drafts/{workflow}";
    // The designer saves at every pause in typing, which would bury all else in the audit log.
    vec![
        Route::get(path::DRAFTS, View, "List who has a draft of what", list).gives::<List<DraftSummary>>(),
        Route::get(one, Develop, "Read one's own draft", read).gives::<SavedDraft>(),
        Route::put(one, Develop, "Save one's own draft", save)
            .conditional()
            .takes_content(Content::Other("text/plain"))
            .gives::<DraftSummary>()
            .audited(false),
        Route::delete(one, Develop, "Discard one's own draft", discard)
            .conditional()
            .answers(StatusCode::NO_CONTENT, None)
            .audited(false),
    ]
}

/// Empty for those who can't have drafts.
async fn list(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
) -> ApiResult<Json<List<DraftSummary>>> {
    let store = server.engine.store();
    let (drafts, users) = match caller.role.may(Develop) {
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
    Extension(caller): Extension<Caller>,
    Path(workflow): Path<String>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let Some((draft, sealed)) = server.engine.store().draft(key(&caller, &workflow)).await? else {
        let absent = ApiError::not_found(api::error::NO_DRAFT, format!("You have no draft of '{workflow}'."));
        return refusable(&headers, Err::<(), _>(absent));
    };
    let content = String::from_utf8(server.engine.keyring().unseal(&sealed)?).map_err(ApiError::internal)?;
    refusable(&headers, Ok(SavedDraft { content, etag: draft.etag }))
}

async fn save(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(workflow): Path<String>,
    Conditional(precondition): Conditional,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<Response> {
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
    str::from_utf8(content).map_err(|_| ApiError::invalid_content("A draft is UTF-8 text."))?;
    let sealed = server.engine.keyring().seal(content);
    let saved = server.engine.store().put_draft(key(caller, workflow), &sealed, precondition, QUOTA).await?;
    let saved = saved.ok_or_else(|| {
        let (count, size) = (QUOTA.count, QUOTA.bytes >> 20);
        let message = format!("A user may keep {count} drafts, of {size} MiB in all. Publish or discard some.");
        ApiError::conflict("TooManyDrafts", message)
    })?;
    Ok(present(saved, caller.user.map_or(Caller::ADMIN_NAME, |_| &caller.name), caller))
}

async fn discard(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(workflow): Path<String>,
    Conditional(precondition): Conditional,
    headers: HeaderMap,
) -> ApiResult<Response> {
    match server.engine.store().remove_draft(key(&caller, &workflow), &precondition).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT.into_response()),
        Err(refusal) => refusable(&headers, Err::<(), _>(refusal.into())),
    }
}

fn key<'a>(caller: &Caller, workflow: &'a str) -> DraftKey<'a> {
    DraftKey { user: caller.user, workflow }
}

fn present(draft: Draft, owner: &str, caller: &Caller) -> DraftSummary {
    let Draft { user, workflow, changed_at, etag } = draft;
    DraftSummary { workflow, user: owner.to_owned(), is_own: user == caller.user, changed_time: changed_at, etag }
}
