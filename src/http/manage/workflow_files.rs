//! A workflow's file in an editable project. These routes also reach one that doesn't load, to mend or delete it.

use api::workflow::FileText;
use axum::Json;
use axum::extract::{Path, State};
use axum::response::NoContent;
use store::Precondition;

use super::resources::{begin_edit, etag};
use crate::http::extract::TextBody;
use crate::http::permission::Develop;
use crate::http::{ApiError, ApiResult, Caller, Conditional, Route, Server, Shared};
use crate::project::Edit;

const PATH: &str = "/workflows/{workflow}/file";

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(PATH, Develop, "Read a workflow's file", read),
        Route::put(PATH, Develop, "Replace a workflow's file", replace),
        Route::delete(PATH, Develop, "Delete a workflow's file", delete),
    ]
}

async fn read(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Json<FileText>> {
    let mut edit = server.editable.as_ref().ok_or_else(not_editable)?.edit().await?;
    file_text(&server, &mut edit, &name).map(Json)
}

async fn replace(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
    TextBody(text): TextBody,
) -> ApiResult<NoContent> {
    let mut edit = begin_overwrite(&server, &name, &precondition).await?;
    edit.save_workflow(&name, text, true, None)?;
    edit.commit(&caller.name, None).await?;
    Ok(NoContent)
}

async fn delete(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
) -> ApiResult<NoContent> {
    begin_overwrite(&server, &name, &precondition).await?.delete_workflow(&name, &caller.name).await?;
    Ok(NoContent)
}

/// Begins an edit that may overwrite the file, which may hold the only copy of someone's work. So the caller must
/// have read it.
async fn begin_overwrite(server: &Server, name: &str, precondition: &Precondition) -> ApiResult<Edit> {
    let mut edit = begin_edit(server).await?.ok_or_else(not_editable)?;
    let file = file_text(server, &mut edit, name)?;
    if precondition.if_match.is_none() {
        return Err(ApiError::conflict("FileNotRead", "Read the file first, and send its 'etag' as If-Match."));
    }
    precondition.check(&format!("file of '{name}'"), Some(&file.etag))?;
    Ok(edit)
}

fn file_text(server: &Server, edit: &mut Edit, name: &str) -> ApiResult<FileText> {
    let text = edit.open_workflow_file(name)?;
    Ok(FileText { etag: etag(server, PATH, text.as_bytes(), &[]), text })
}

fn not_editable() -> ApiError {
    ApiError::conflict("NotInProject", "A workflow's file is reached only in a project that is served with --editable.")
}
