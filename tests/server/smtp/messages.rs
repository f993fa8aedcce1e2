//! What arrives.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::mailpit::Mailpit;
use super::{assert_failed, assert_sent, email, project, run, send, send_email, serve, serve_through_relay};
use crate::harness::{noise, sequence, workflow};

fn mailbox(name: &str, address: &str) -> Value {
    json!({"Name": name, "Address": address})
}

#[tokio::test]
async fn every_parameter_arrives_in_any_script_and_bcc_is_in_no_header() {
    let (mailpit, relay, server) = serve_through_relay().await;
    let subject = "Заказ № 7 – 注文 ✓ ".repeat(8) + "end";
    let parameters = json!({
        "from": "Zoë's Café <shop@example.com>",
        "to": "山田 太郎 <taro@example.com>; \"Lee; Ann, PhD\" <ann@example.com>;",
        "cc": "bo@bücher.example, ann@example.com",
        "bcc": "audit@example.com",
        "subject": subject,
        "body": "Καλημέρα\n.\nQUIT\n.end",
        "importance": "high",
        "readReceipt": "read@example.com",
        "deliveryReceipt": true,
    });
    let action = send(&server, parameters).await;
    assert_sent(&action);

    let (message, headers) = (mailpit.get("message/latest").await, mailpit.get("message/latest/headers").await);
    assert_eq!(message["From"], mailbox("Zoë's Café", "shop@example.com"));
    let to = [mailbox("山田 太郎", "taro@example.com"), mailbox("Lee; Ann, PhD", "ann@example.com")];
    assert_eq!(message["To"], json!(to));
    assert_eq!(message["Cc"][0], mailbox("", "bo@xn--bcher-kva.example"));
    assert_eq!(message["Subject"], subject);
    assert_eq!(message["Text"].as_str().unwrap().trim_end(), "Καλημέρα\r\n.\r\nQUIT\r\n.end");
    assert_eq!([&headers["Importance"][0], &headers["X-Priority"][0]], ["high", "1"]);
    assert_eq!(headers["Disposition-Notification-To"][0], "read@example.com");
    assert!(headers["Return-Receipt-To"][0].as_str().unwrap().ends_with("<shop@example.com>"));
    let body = server.content(&action["outputsLink"]).await["body"].take();
    assert_eq!(body["messageId"], format!("<{}>", message["MessageID"].as_str().unwrap()));
    assert!(body["response"].as_str().unwrap().starts_with("250 "));

    let heard = relay.heard();
    let (commands, data) = heard.split_once("DATA\r\n").unwrap();
    assert_eq!(commands.matches("RCPT TO:").count(), 4, "{commands}");
    assert!(commands.contains("RCPT TO:<audit@example.com>") && !data.contains("audit"), "{heard}");
    assert!(heard.is_ascii());

    assert_sent(&send(&server, json!({"to": "иван@example.com"})).await);
    assert!(relay.heard().contains(" SMTPUTF8\r\nRCPT TO:<иван@example.com>"));
}

#[tokio::test]
async fn users_text_stays_text_and_no_line_grows_too_long() {
    let (mailpit, relay, server) = serve_through_relay().await;
    let injected = "\r\nBcc: eve@example.com";
    let file = |changes| json!({"attachment": [super::with(json!({"fileName": "a", "contentData": "x"}), changes)]});
    for (changes, words) in [
        (json!({"to": format!("ann@example.com{injected}")}), "'to' has"),
        (json!({"cc": "ann@example.com>\r\nRCPT TO:<eve@example.com"}), "'cc' has"),
        (json!({"from": format!("\"Shop{injected}\" <shop@example.com>")}), "'from' has"),
        (json!({"readReceipt": format!("ann@example.com{injected}")}), "'readReceipt' has"),
        (json!({"from": "a@example.com; b@example.com"}), "'from' must be one address"),
        (json!({"to": " ; "}), "'to' is required"),
        (json!({"importance": "Urgent"}), "must be one of Normal, High, Low"),
        (file(json!({"contentType": format!("text/plain{injected}")})), "'attachment.contentType' of 'a'"),
        (file(json!({"contentId": format!("1{injected}")})), "'attachment.contentId' of 'a'"),
        (file(json!({"contentData": {"$content-type": "a/b", "$content": "?"}})), "not valid base64"),
        (file(json!({"fileName": null})), "'attachment.fileName' is required"),
    ] {
        assert_failed(&send(&server, changes).await, "InvalidParameter", words);
    }
    assert_eq!(relay.sessions(), 0);

    let named = file(json!({"fileName": format!("a.txt{injected}")}));
    assert_sent(&send(&server, super::with(named, json!({"subject": format!("Hi{injected}")}))).await);
    let message = mailpit.get("message/latest").await;
    assert_eq!((&message["Subject"], &message["Bcc"]), (&json!("Hi Bcc: eve@example.com"), &json!([])));
    assert_eq!(message["Attachments"][0]["FileName"], "a.txt Bcc: eve@example.com");

    let many = Vec::from_iter((0..90).map(|n| format!("customer-{n}@example.com"))).join(";");
    for subject in ["=?utf-8?b?SGk=?=".to_owned(), noise(2000)] {
        assert_sent(&send(&server, json!({"to": many, "subject": subject, "body": noise(5000)})).await);
        let message = mailpit.get("message/latest").await;
        assert_eq!((&message["Subject"], message["To"].as_array().unwrap().len()), (&json!(subject), 90));
    }
    assert!(relay.heard().lines().all(|line| line.len() <= 998));
}

#[tokio::test]
async fn attachments_arrive_byte_for_byte_in_each_form() {
    let mailpit = Mailpit::start(&["starttls"]);
    let server = serve(mailpit.values()).await;
    let binary = |content_type| json!({"$content-type": content_type, "$content": "/wAKDQ=="});
    let attachment = json!([
        {"fileName": "Test.txt", "contentData": "[72,101,108,108,111]", "contentType": "text/plain", "contentId": "logo"},
        {"fileName": "Счёт 7.pdf", "contentData": binary("application/octet-stream")},
        {"fileName": "list.csv", "contentData": "é;1\nb;2\r\n"},
        {"fileName": "old.csv", "contentData": "é", "contentType": "text/csv; charset=windows-1252"},
        {"fileName": "list.json", "contentData": [1, 2]},
        {"fileName": "empty", "contentData": ""},
        {"fileName": "logo", "contentData": binary("image/png"), "contentId": "<logo2>"},
    ]);
    let html = "<p>Hello <img src=\"cid:logo2\"></p>";
    assert_sent(&send(&server, json!({"isHTML": true, "body": html, "attachment": attachment})).await);

    let message = mailpit.get("message/latest").await;
    assert_eq!(message["HTML"].as_str().unwrap().trim_end(), html);
    let files = ["Attachments", "Inline"].map(|kind| message[kind].as_array().unwrap().clone());
    assert_eq!((files[0].len(), &files[1][0]["ContentID"]), (6, &json!("logo2")));
    let expected: [(_, _, &[u8]); 7] = [
        ("Test.txt", "text/plain", b"Hello"),
        ("Счёт 7.pdf", "application/pdf", b"\xFF\0\n\r"),
        ("list.csv", "text/csv", "é;1\nb;2\r\n".as_bytes()),
        // Mailpit gives text as UTF-8, whatever charset it came in.
        ("old.csv", "text/csv", "é".as_bytes()),
        ("list.json", "application/json", b"[1,2]"),
        ("empty", "application/octet-stream", b""),
        ("logo", "image/png", b"\xFF\0\n\r"),
    ];
    for (file, (name, content_type, bytes)) in files.concat().iter().zip(expected) {
        assert_eq!([&file["FileName"], &file["ContentType"]], [name, content_type]);
        assert_eq!(mailpit.content(file).await, bytes, "{name}");
    }
    let source = mailpit.latest_source().await;
    assert!(source.contains("multipart/related") && source.contains("\r\n6Q==\r\n"), "{source}");
}

#[tokio::test]
async fn a_files_content_is_attached_as_it_is_on_disk() {
    let mailpit = Mailpit::start(&["starttls"]);
    let server = project(mailpit.values());
    let files = json!({"serviceProvider": {"id": "/serviceProviders/FileSystem"}, "parameterValues": {"mountPath": server.path("in")}});
    let connections = json!({"mail": super::connection(mailpit.values()), "files": files});
    server.write("project/connections.json", json!({"serviceProviderConnections": connections}));
    let names = json!({"connectionName": "files", "operationId": "getFileContent", "serviceProviderId": "/serviceProviders/FileSystem"});
    let inputs = json!({"parameters": {"filePath": "@triggerBody()"}, "serviceProviderConfiguration": names});
    let attachment = json!([{"fileName": "copy.bin", "contentData": "@body('Read')"}]);
    let sending = send_email(email(json!({"attachment": attachment})), 0);
    let steps = [("Read", json!({"type": "ServiceProvider", "inputs": inputs})), ("Send", sending)];
    server.write("project/file/workflow.json", workflow(sequence(steps)));
    server.write("in/a.txt", "");
    let server = server.launched().await;

    let cases: [(_, &[u8]); 4] = [
        ("a.json", b"{ \"a\": 1.10 }\n"),
        ("a.txt", b"\xFF\xFEa\0\n\0"),
        ("a.csv", b"\xE9;1\n"),
        ("a.png", b"\x89PNG\0"),
    ];
    for (name, bytes) in cases {
        std::fs::write(server.path("in").join(name), bytes).unwrap();
        assert_sent(&run(&server, "file", &json!(name)).await);
        assert_eq!(mailpit.content(&mailpit.get("message/latest").await["Attachments"][0]).await, bytes, "{name}");
    }
}

#[tokio::test]
async fn a_large_attachment_is_counted_in_the_memory_budget() {
    let mailpit = Mailpit::start(&["starttls"]);
    let content = noise(30_000_000);
    let changes = json!({"attachment": [{"fileName": "large.bin", "contentData": content}]});
    assert_sent(&send(&serve(mailpit.values()).await, changes).await);
    let received = mailpit.content(&mailpit.get("message/latest").await["Attachments"][0]).await;
    assert!(received == content.as_bytes());

    // The engine's own two copies of these inputs would fit.
    let server = project(mailpit.values()).flags(&["--memory-budget", "32MiB"]);
    let copies = json!({"attachment": vec![json!({"fileName": "a.bin", "contentData": "@triggerBody()"}); 12]});
    server.write("project/copies/workflow.json", workflow(sequence([("Send", send_email(email(copies), 0))])));
    let action = run(&server.launched().await, "copies", &json!(noise(1 << 20))).await;
    assert_failed(&action, "MemoryBudgetExceeded", "");
}

#[tokio::test]
async fn many_at_once_share_a_few_sessions_and_each_arrives_once() {
    let (mailpit, relay, server) = serve_through_relay().await;
    let each = json!({
        "type": "Foreach", "foreach": "@range(0, 100)", "runtimeConfiguration": {"concurrency": {"repetitions": 50}},
        "actions": sequence([("Send", send_email(email(json!({"subject": "@item()"})), 0))]),
    });
    server.publish("many", &workflow(sequence([("Each", each)]))).await;
    for run in [server.invoke("many", &json!({})).await.run(), server.invoke("many", &json!({})).await.run()] {
        assert_eq!(server.ended("many", &run).await["status"], "Succeeded");
    }
    let messages = mailpit.messages().await;
    let distinct = |key: &str| BTreeSet::from_iter(messages.iter().map(|message| message[key].to_string())).len();
    assert_eq!((messages.len(), distinct("MessageID"), distinct("Subject")), (200, 200, 100));
    assert!(relay.sessions() <= 3, "{} sessions", relay.sessions());
}
