//! A failed call's reply, as the reason that lists show and search finds.

use serde_json::{Value, json};

use super::{idle, names, text};
use crate::harness::{Millrace, Mock, sequence, workflow};

/// Gives the name of a run of this one action, and its failure's message in the list.
async fn fail(server: &Millrace, action: Value) -> (String, String) {
    let mut file = workflow(sequence([("Reserve_stock", action)]));
    file["definition"]["parameters"] = json!({"key": {"type": "SecureString", "defaultValue": "hunter2"}});
    server.publish("orders", &file).await;
    let run = server.invoke("orders", &json!({})).await.run();
    idle(server).await;
    (run, text(&server.list("/runs").await[0]["properties"]["failure"]["message"]))
}

#[tokio::test]
async fn the_back_ends_words_are_listed_and_found() {
    let (server, back_end) = (Millrace::start().await, Mock::start().await);
    back_end.answer("/reserve", 409);
    let (long, cut) = ("ö".repeat(5000), format!(": {}…", "ö".repeat(800)));
    let cases: [(&str, &[u8], &str); 7] = [
        (
            "application/json",
            br#"{"ok": false, "error": {"code": "E17", "message": "Bin <7>\n is locked", "lines": [4, null]}}"#,
            ": Bin <7> is locked · E17 · 4",
        ),
        ("text/plain; charset=iso-8859-1", b"Lager K\xf6ln ist zu", ": Lager Köln ist zu"),
        (
            "application/soap+xml",
            b"<?xml version='1.0' encoding='latin1'?><s:Fault><faultcode>s:Client</faultcode>\
              <faultstring>M\xfcller &amp; Co is blocked</faultstring></s:Fault>",
            ": Müller & Co is blocked · s:Client",
        ),
        (
            "text/html",
            b"<!DOCTYPE html><html><title>Closed</title><style>p {}</style><h1>Closed</h1><hr>until&nbsp;noon</html>",
            ": Closed · until noon",
        ),
        ("text/plain", long.as_bytes(), &cut),
        ("image/png", b"PNG\0\0", ""),
        ("application/json", b"", ""),
    ];
    for (content_type, body, said) in cases {
        back_end.say("/reserve", content_type, body);
        let (run, message) = fail(&server, back_end.action("/reserve")).await;
        assert_eq!(message, format!("409 Conflict{said}"));
        let as_shown = api::path::escape(&format!("Reserve stock: {message}")).to_string();
        assert_eq!(names(&server, &format!("q={as_shown}")).await.last(), Some(&run), "{message}");
    }
    assert_eq!(names(&server, "q=is+locked").await.len(), 1);
}

#[tokio::test]
async fn a_reply_to_a_call_with_secured_data_is_neither_listed_nor_found() {
    let (server, back_end) = (Millrace::start().await, Mock::start().await);
    back_end.answer("/reserve", 401);
    back_end.say("/reserve", "text/plain", b"The key hunter2 is wrong");
    let mut actions = [(); 3].map(|()| back_end.action("/reserve"));
    actions[0]["runtimeConfiguration"] = json!({"secureData": {"properties": ["inputs"]}});
    actions[1]["runtimeConfiguration"] = json!({"secureData": {"properties": ["outputs"]}});
    actions[2]["inputs"]["body"] = "@parameters('key')".into();
    for action in actions {
        assert_eq!(fail(&server, action).await.1, "401 Unauthorized");
    }
    assert_eq!(names(&server, "q=hunter2").await, [""; 0]);
}
