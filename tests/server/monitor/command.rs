use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Outage, idle, names, text};
use crate::harness::{Millrace, compose, sequence, triggered_by, workflow};

/// Gives what `millrace runs` printed, errors last.
async fn runs(server: &Millrace, arguments: &str, exit_code: i32) -> String {
    let output = server.cli(&["runs"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>()).await;
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(exit_code), "{printed}");
    printed
}

#[tokio::test]
async fn runs_are_listed_and_shown() {
    let Outage { server, runs: failed, .. } = Outage::of(2).await;
    let list = runs(&server, "list --attention --since 2h -n 1", 0).await;
    let [_headings, row, more] = list.lines().collect::<Vec<_>>()[..] else { panic!("{list}") };
    assert!(row.starts_with(&format!("{}  orders v1  Failed", failed[1])) && row.contains("A-10481  "), "{row}");
    assert!(more.contains("--limit"));
    assert_eq!(runs(&server, "list --status Succeeded", 0).await, "No runs match.\n");

    let line: Value = serde_json::from_str(&runs(&server, "list --json -q A-10480", 0).await).unwrap();
    assert_eq!(line["name"], failed[0]);

    let shown = runs(&server, &format!("show {}", failed[0]), 0).await;
    assert!(
        shown.contains("Kept until") && shown.contains("\nCharge   Succeeded") && shown.contains("\nReserve  Failed")
    );
    assert!(runs(&server, "show 0000000000001", 1).await.contains("there is no run"));
}

#[tokio::test]
async fn an_action_that_failed_in_some_items_says_in_how_many() {
    let server = Millrace::start().await;
    let steps = sequence([("Fine", compose(1)), ("Check", compose("@div(1, item())"))]);
    let each = json!({"type": "Foreach", "foreach": "@range(0, 9)", "actions": steps});
    server.publish("w", &workflow(sequence([("Each", each)]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    server.ended("w", &run).await;
    let shown = runs(&server, &format!("show {run}"), 0).await;
    let row = |action| shown.lines().find(|line| line.starts_with(action)).unwrap();
    assert!(row("Fine").ends_with("×9") && row("Check").contains("  in 1 of 9, "), "{shown}");
}

#[tokio::test]
async fn json_lists_every_run_or_says_that_there_are_more() {
    let server = Millrace::start().await;
    let trigger = json!({"type": "Request", "splitOn": "@triggerBody()"});
    server.publish("batch", &triggered_by(trigger, sequence([("Note", compose(1))]))).await;
    for _ in 0..11 {
        server.invoke("batch", &json!(vec![0; 91])).await.expect(202);
    }
    let all = runs(&server, "list --json", 0).await;
    let name = |line| text(&serde_json::from_str::<Value>(line).unwrap()["name"]);
    assert_eq!(all.lines().map(name).collect::<HashSet<_>>().len(), 1001);

    let some = server.cli(&["runs", "list", "--json", "--limit", "2"]).await;
    assert_eq!(String::from_utf8(some.stdout).unwrap().lines().count(), 2);
    assert!(String::from_utf8(some.stderr).unwrap().contains("raise --limit"));
}

#[tokio::test]
async fn a_runs_text_cannot_drive_the_terminal() {
    let Outage { server, runs: failed, .. } = Outage::of(1).await;
    runs(&server, &format!("dismiss {} --note \u{1b}[2Jgone", failed[0]), 0).await;
    let shown = runs(&server, &format!("show {}", failed[0]), 0).await;
    assert!(shown.contains("[2Jgone") && !shown.contains('\u{1b}'), "{shown}");
}

#[tokio::test]
async fn a_resubmit_by_filter_counts_first_and_needs_a_yes() {
    let outage = Outage::of(2).await;
    let Outage { server, back_end, runs: failed } = &outage;
    outage.mend();
    assert!(runs(server, "resubmit", 1).await.contains("either the names of runs, or filters"));
    assert!(runs(server, "resubmit --attention --workflow= --yes", 1).await.contains("'workflow' is empty"));
    assert_eq!(
        runs(server, "resubmit --attention --dry-run", 0).await,
        "2 of 2 selected would be resubmitted.\n0 from the trigger, 2 resumed.\nNo outside effect is repeated.\n"
    );
    assert!(
        runs(server, "resubmit --attention --from trigger --dry-run", 0)
            .await
            .ends_with("Repeats Charge ×2 in orders\n")
    );
    let but_one = runs(server, &format!("resubmit --attention --except {} --dry-run", failed[0]), 0).await;
    assert!(but_one.starts_with("1 of 1 selected"), "{but_one}");
    let one = runs(server, &format!("resubmit {} --dry-run", failed[0]), 0).await;
    assert!(one.contains("from the failure on version 1.\nRuns again: Reserve\nReused: Charge\n"), "{one}");
    assert!(runs(server, "resubmit --attention", 1).await.contains("add --yes"));
    assert!(runs(server, &format!("resubmit {} --version 7", failed[0]), 1).await.contains("refused: "));
    assert_eq!(names(server, "attention=true").await, *failed);

    let printed = runs(server, "resubmit --attention --yes --json", 0).await;
    let operation: Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();
    let progress = json!({"total": 2, "pending": 0, "done": 2, "skipped": 0, "refused": 0});
    assert_eq!(operation["properties"]["progress"], progress);
    idle(server).await;
    assert_eq!((back_end.calls("/charge").len(), back_end.calls("/reserve").len()), (2, 4));

    let cancelled = runs(server, &format!("cancel {}", failed[0]), 0).await;
    assert!(cancelled.ends_with("skipped: The run has already ended.\n0 cancelled, 1 skipped, 0 refused.\n"));
}
