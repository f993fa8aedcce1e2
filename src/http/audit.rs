//! Writes the audit log. The store adds a request's entry in the commit of its change, and the answer completes it.
//! A handler may add a detail, with [`note`].

use std::time::Duration;

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use store::{Deed, PendingEntry};

use super::Server;

const KEPT_FOR: Duration = Duration::from_hours(400 * 24);
/// In bytes, for each of the texts that a caller chooses.
const LONGEST_TEXT: usize = 500;

#[derive(Clone)]
struct Omitted;

/// Sets the entry's detail, which must hold no secret and no payload. One that is set before the change is in the
/// change's commit too.
pub fn note(detail: &str) {
    PendingEntry::current().inspect(|entry| entry.amend(|deed| deed.detail = shortened(detail)));
}

/// For a dry run, or an answer that is given again.
pub fn omit(reply: impl IntoResponse) -> Response {
    (Extension(Omitted), reply).into_response()
}

pub fn is_omitted(response: &Response) -> bool {
    response.extensions().get::<Omitted>().is_some()
}

pub fn entry(actor: &str, credential: &str, action: &str, target: &str) -> PendingEntry {
    let (actor, credential, action) = (actor.to_owned(), credential.to_owned(), action.to_owned());
    PendingEntry::new(Deed { actor, credential, action, target: shortened(target), ..Deed::default() })
}

/// For a change outside the store, which no commit can carry the entry with.
pub async fn record_ahead(server: &Server) -> store::Result<()> {
    let Some(entry) = PendingEntry::current() else { return Ok(()) };
    server.store.save_audit_entry(&entry, KEPT_FOR).await
}

pub async fn record_answer(server: &Server, entry: &PendingEntry, response: Response) -> Response {
    if !is_omitted(&response) || entry.id().is_some() {
        record(server, entry, response.status()).await;
    }
    response
}

/// Any change has been made by now, so a failure here goes to the log and not to the caller.
pub async fn record(server: &Server, entry: &PendingEntry, status: StatusCode) {
    entry.amend(|deed| deed.status = Some(status.as_u16()));
    if let Err(error) = server.store.save_audit_entry(entry, KEPT_FOR).await {
        tracing::error!(%error, deed = ?entry.deed(), "cannot write to the audit log");
    }
}

fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_TEXT {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(LONGEST_TEXT)])
    }
}
