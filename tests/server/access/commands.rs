use std::process::Output;

use super::{PASSWORD, Visitor};
use crate::harness::Millrace;

#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn users_are_managed_and_a_lost_password_replaced_on_the_servers_machine() {
    let server = Millrace::start().await;
    let add = ["users", "add", "ada", "--role", "admin"];
    for (input, cause) in [("", "no password"), ("short\n", "from 12 to 1000 characters")] {
        assert!(String::from_utf8(server.cli_reading(&add, input).await.stderr).unwrap().contains(cause));
    }
    printed(server.cli_reading(&add, "the one that gets lost\n").await);
    let lost = Visitor::signed_in(&server, "ada", "the one that gets lost").await;

    printed(server.cli_reading(&["users", "password", "ADA"], &format!("{PASSWORD}\r\n")).await);
    assert_eq!(lost.role(&server).await, None);
    let ada = Visitor::signed_in(&server, "ada", PASSWORD).await;
    printed(server.cli(&["users", "role", "ada", "viewer"]).await);
    assert!(printed(server.cli(&["users"]).await).contains("ada   viewer"));
    printed(server.cli(&["users", "remove", "ada"]).await);
    assert_eq!(ada.role(&server).await, None);

    let cut_short = server.cli(&["audit", "--json", "--limit", "1"]).await;
    assert!(String::from_utf8(cut_short.stderr).unwrap().contains("raise --limit"));
    let log = printed(server.cli(&["audit", "--search", "change a user", "--limit", "1"]).await);
    assert!(log.lines().count() == 2 && log.contains("local command") && log.contains("From admin to viewer"), "{log}");
}

#[tokio::test]
async fn a_token_is_printed_alone_listed_and_revoked() {
    let server = Millrace::start().await;
    let create =
        async |life| server.cli(&["tokens", "create", "nightly", "--role", "operator", "--expires-in", life]).await;
    assert_eq!(create("soon").await.status.code(), Some(2));
    let token = Visitor::with_token(printed(create("90d").await).trim_end());
    assert_eq!(token.role(&server).await.unwrap(), "operator");
    let listed = printed(server.cli(&["tokens"]).await);
    assert!(listed.contains("1       nightly  -     operator") && !listed.contains("never"), "{listed}");
    printed(server.cli(&["tokens", "revoke", "1"]).await);
    assert_eq!(token.role(&server).await, None);
}
