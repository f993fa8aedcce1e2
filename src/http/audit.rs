//! Writes the audit log. A handler may say what came of a request, with [`noting`], or that nothing did, with [`omit`].

use std::time::Duration;

use axum::Extension;
use axum::response::{IntoResponse, Response};
use store::Deed;

use super::{Caller, Server};

const KEPT_FOR: Duration = Duration::from_hours(400 * 24);
/// In bytes, for each of the texts that a caller chooses.
const LONGEST_TEXT: usize = 500;

#[derive(Clone)]
enum Remark {
    Detail(String),
    Omit,
}

/// `detail` must hold no secret and no payload.
pub fn noting(detail: impl Into<String>, reply: impl IntoResponse) -> Response {
    (Extension(Remark::Detail(detail.into())), reply).into_response()
}

/// For a dry run, or an answer that is given again.
pub fn omit(reply: impl IntoResponse) -> Response {
    (Extension(Remark::Omit), reply).into_response()
}

pub fn is_omitted(response: &Response) -> bool {
    matches!(response.extensions().get(), Some(Remark::Omit))
}

pub async fn record_answer(server: &Server, caller: Caller, action: &str, target: &str, response: &mut Response) {
    let detail = match response.extensions_mut().remove() {
        Some(Remark::Omit) => return,
        Some(Remark::Detail(detail)) => detail,
        None => String::new(),
    };
    let deed = Deed {
        actor: caller.name,
        credential: caller.credential.to_string(),
        action: action.to_owned(),
        target: shortened(target),
        detail: shortened(&detail),
        status: response.status().as_u16(),
    };
    record(server, &deed).await;
}

/// The deed is done by now, so a failure here goes to the log and not to the caller.
pub async fn record(server: &Server, deed: &Deed) {
    if let Err(error) = server.engine.store().add_audit_entry(deed, KEPT_FOR).await {
        tracing::error!(%error, ?deed, "cannot write to the audit log");
    }
}

fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_TEXT {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(LONGEST_TEXT)])
    }
}
