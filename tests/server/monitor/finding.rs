use api::filter::Filter;
use api::monitor::Overview;
use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Outage, idle, names, text};
use crate::harness::{Millrace, Mock, Sendable, compose, eventually, respond, sequence, wait_seconds, workflow};

async fn overview(server: &Millrace) -> Overview {
    serde_json::from_value(server.get("/overview").await).unwrap()
}

async fn listed_by(server: &Millrace, filter: &Filter) -> Vec<String> {
    names(server, path::search(filter, None, 100).trim_start_matches("/runs?")).await
}

#[tokio::test]
async fn runs_are_filtered_searched_and_paged() {
    let Outage { server, runs, .. } = Outage::of(3).await;
    let cases = [
        ("$top=2".to_owned(), &runs[..]),
        ("$top=1&attention=true&workflow=Orders&version=1&status=failed,TimedOut&q=".into(), &runs[..]),
        ("action=Reserve&code=ServiceUnavailable&disposition=None".into(), &runs[..]),
        ("status=Succeeded".into(), &[]),
        (format!("q={}", runs[0]), &runs[..1]),
        (format!("q={}", &runs[0][7..]), &runs[..1]),
        ("q=a-10481".into(), &runs[1..2]),
        ("q=customer+2".into(), &runs[2..]),
        ("q=unavailable".into(), &runs[..]),
    ];
    for (query, expected) in cases {
        assert_eq!(names(&server, &query).await, expected, "{query}");
    }
    let second = text(&server.ended("orders", &runs[1]).await["startTime"]);
    assert_eq!(names(&server, &format!("since={second}")).await, runs[1..]);
    assert_eq!(names(&server, &format!("until={second}")).await, runs[..1]);
}

#[tokio::test]
async fn a_wrong_filter_is_refused_by_name() {
    let server = Millrace::start().await;
    let cases = [
        ("/runs?stauts=Failed", "'stauts'"),
        ("/runs?since=yesterday", "'since'"),
        ("/runs/histogram?version=2", "'version' needs 'workflow'"),
        ("/overview?q=order", "only the filters workflow, since and until"),
    ];
    for (path, expected) in cases {
        let message = server.manage(Method::GET, path).reply().await.expect_error(400, "InvalidFilter");
        assert!(message.contains(expected), "{message}");
    }
}

#[tokio::test]
async fn each_group_of_the_overview_leads_to_its_runs() {
    let Outage { server, runs, .. } = Outage::of(2).await;
    server.publish("reminder", &workflow(sequence([("Pause", wait_seconds(3600))]))).await;
    let waiting = server.invoke("reminder", &json!({})).await.run();
    server.run_when("reminder", &waiting, |run| run.get("waitingFor").is_some()).await;

    let found = overview(&server).await;
    assert_eq!((found.attention, found.totals.failed, found.totals.open), (2, 2, 1));
    assert_eq!(found.histogram.buckets.iter().map(|bucket| bucket.counts.total()).sum::<u64>(), 3);
    assert_eq!(listed_by(&server, &found.waiting[0].filter).await, [&*waiting]);
    assert_eq!(names(&server, "status=Waiting").await, [&*waiting]);
    assert_eq!(server.list("/runs?status=Waiting").await[0]["properties"]["status"], "Running");
    assert_eq!(server.list("/workflows/reminder/runs?$filter=status eq 'Waiting'").await.len(), 0);
    assert_eq!(found.failures[0].action.as_deref(), Some("Reserve"));
    assert_eq!(listed_by(&server, &found.failures[0].filter).await, runs);

    for run in &runs {
        server.post(&path::dismiss("orders", run), &json!({})).await.expect(204);
    }
    let group = overview(&server).await.failures.remove(0);
    assert_eq!((group.count, group.attention), (2, 0));
    assert_eq!(listed_by(&server, &group.filter).await, runs);
}

#[tokio::test]
async fn stateless_runs_are_counted_but_not_listed() {
    let server = Millrace::start().await;
    let mut quote = workflow(sequence([("Divide", compose("@div(1, triggerBody())")), ("Answer", respond("ok"))]));
    quote["kind"] = "Stateless".into();
    server.publish("quote", &quote).await;
    for divisor in [1, 1, 0] {
        server.invoke("quote", &json!(divisor)).await;
    }
    let counted = async || Some(overview(&server).await).filter(|overview| overview.totals.total() == 3);
    let found = eventually("the counts", counted).await;
    let quote = &found.workflows[0];
    assert_eq!((quote.counts.succeeded, quote.counts.failed, quote.unrecorded), (2, 1, 3));
    assert!(quote.mean_duration_micros.is_some_and(|mean| Some(mean) <= quote.longest_duration_micros));
    assert_eq!(found.failures[0].action.as_deref(), Some("Divide"));
    assert_eq!((found.failures[0].count, found.failures[0].unrecorded), (1, 1));
    assert_eq!(names(&server, "").await, [""; 0]);
}

#[tokio::test]
async fn a_dismissal_keeps_its_note_and_can_be_undone_but_a_resubmit_cannot() {
    let Outage { server, runs, back_end: _back_end } = Outage::of(1).await;
    let dismiss = path::dismiss("orders", &runs[0]);
    let undo = async || server.manage(Method::DELETE, &dismiss).reply().await;
    for note in ["A duplicate order", "Clicked twice"] {
        server.post(&dismiss, &json!({"note": note})).await.expect(204);
    }
    let row = server.list("/runs").await[0]["properties"].take();
    assert_eq!(
        [&row["status"], &row["disposition"], &row["dismissal"]["note"]],
        ["Failed", "Dismissed", "A duplicate order"]
    );
    assert_eq!(server.get(path::ATTENTION).await, json!({"count": 0}));

    undo().await.expect(204);
    assert_eq!(server.get(path::ATTENTION).await, json!({"count": 1}));

    let resubmit = server.post(&path::resubmit("orders", &runs[0]), &json!({})).await.run();
    idle(&server).await;
    server.post(&dismiss, &json!({})).await.expect_error(409, "AlreadyResubmitted");
    undo().await.expect_error(409, "AlreadyResubmitted");
    assert_eq!(names(&server, "attention=true").await, [&*resubmit]);
    let original = server.list("/runs?disposition=Resubmitted").await[0]["properties"].take();
    assert_eq!(original["latestResubmit"], json!({"run": resubmit, "status": "Failed"}));
}

#[tokio::test]
async fn a_failed_child_is_one_problem_with_its_parent() {
    let (server, back_end) = (Millrace::start().await, Mock::start().await);
    back_end.answer("/ship", 503);
    server.publish("ship", &workflow(sequence([("Book", back_end.action("/ship")), ("Answer", respond("ok"))]))).await;
    let host = json!({"workflow": {"id": "ship"}});
    let call = json!({"type": "Workflow", "inputs": {"host": host, "retryPolicy": {"type": "none"}}});
    server.publish("order", &workflow(sequence([("Ship", call)]))).await;
    let parent = server.invoke("order", &json!({})).await.run();
    idle(&server).await;

    let problems = server.list("/runs?attention=true").await;
    assert_eq!(problems.iter().map(|run| &run["name"]).collect::<Vec<_>>(), [&parent]);
    let child = &problems[0]["properties"]["failedChildren"][0];
    assert_eq!([&child["workflow"], &child["action"]], ["ship", "Book"]);

    let tree = server.get(&path::process("ship", &text(&child["run"]))).await;
    let nodes: Vec<Value> =
        tree["nodes"].as_array().unwrap().iter().map(|node| json!([node["name"], node["depth"]])).collect();
    assert_eq!(nodes, [json!([parent, 0]), json!([child["run"], 1])]);

    let of_child = async || overview(&server).await.failures.into_iter().find(|it| it.workflow == "ship").unwrap();
    let group = of_child().await;
    assert_eq!((group.attention, group.with_caller), (0, 1));
    assert_eq!(listed_by(&server, &group.filter).await, [text(&child["run"])]);
    server.post(&path::dismiss("order", &parent), &json!({})).await.expect(204);
    assert_eq!(of_child().await.with_caller, 0);
}

#[tokio::test]
async fn events_say_what_changed_and_do_not_hold_up_a_stop() {
    let mut server = Millrace::start().await;
    let mut stream = server.manage(Method::GET, path::EVENTS).send().await.unwrap();
    let mut heard_until = async |kind: &str| {
        let mut heard = String::new();
        while !heard.contains(&format!("data: \"{kind}\"")) {
            heard += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
        }
        heard
    };
    assert!(heard_until("operations").await.contains("runs"));
    server.publish("plain", &workflow(sequence([("Note", compose(1))]))).await;
    assert!(!heard_until("workflows").await.contains("runs"));
    server.invoke("plain", &json!({})).await;
    heard_until("runs").await;

    server.terminate();
    assert!(server.exited().await.success());
}
