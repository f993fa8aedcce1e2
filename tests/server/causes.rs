//! What a run's page, the lists and search give as the cause of its failure, and the resumes of runs near the budget.

use api::path;
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, compose, sequence, wait_seconds, workflow};

const BUDGET: &str = "MILLRACE_MEMORY_BUDGET";

fn for_each(count: u32, at_once: u32, actions: Value) -> Value {
    let concurrency = json!({"concurrency": {"repetitions": at_once}});
    json!({"type": "Foreach", "foreach": format!("@range(0, {count})"), "actions": actions, "runtimeConfiguration": concurrency})
}

/// Fails in these items, with a message that quotes `item N`.
fn failing_at(items: &[u32]) -> Value {
    compose(format!("@int(if(contains(json('{items:?}'), item()), concat('item ', item()), '0'))"))
}

async fn run(server: &Millrace, actions: Value) -> (String, Value) {
    server.publish("w", &workflow(actions)).await;
    let run = server.invoke("w", &json!({})).await.run();
    assert_eq!(server.ended("w", &run).await["status"], "Failed");
    let page = server.get(&path::run("w", &run)).await["properties"].take();
    (run, page)
}

/// What lists show of the only run that a search finds.
async fn found(server: &Millrace, words: &str) -> Value {
    let mut runs = server.list(&format!("/runs?q={words}")).await;
    assert_eq!(runs.len(), 1, "{words}");
    runs.remove(0)["properties"].take()
}

#[tokio::test]
async fn a_failure_in_a_loop_has_the_action_the_index_and_the_message_of_one_item() {
    let server = Millrace::start().await;
    // When all run at once, the lowest item that fails is the last to end.
    let mut pause = wait_seconds(0);
    pause["inputs"]["interval"]["count"] = json!("@if(equals(item(), 1), 1, 0)");
    for (at_once, is_read_afterwards) in [(1, false), (20, false), (1, true)] {
        let steps = sequence([("Pause", pause.clone()), ("A", failing_at(&[3])), ("B", failing_at(&[1, 4]))]);
        let after = compose(if is_read_afterwards { "@outputs('A')" } else { "" });
        let (_, page) = run(&server, sequence([("Each", for_each(6, at_once, steps)), ("After", after)])).await;
        let failure = &page["failure"];
        assert_eq!((&failure["action"], &failure["repetitionIndexes"][0]["itemIndex"]), (&json!("B"), &json!(1)));
        assert!(failure["message"].as_str().unwrap().contains("item 1"), "{failure}");
    }
}

#[tokio::test]
async fn a_terminate_gives_the_error_and_what_it_caught_is_the_cause() {
    let server = Millrace::start().await;
    let inputs = json!({"runStatus": "Failed", "runError": {"code": "OutOfStock", "message": "Nothing is left."}});
    let stop = json!({"type": "Terminate", "inputs": inputs, "runAfter": {"Each": ["Failed"]}});
    let (_, page) = run(&server, json!({"Each": for_each(2, 1, json!({"A": failing_at(&[1])})), "Stop": stop})).await;
    assert_eq!((&page["error"]["code"], &page["failure"]["action"]), (&json!("OutOfStock"), &json!("A")));
}

/// Each item stays in memory, at about 2.5 KiB, since the last action reads them all. Item 5 fails.
fn remembering(items: u32, erp: &Mock) -> Value {
    let mut steps = json!({"Check": failing_at(&[5])});
    (0..5).for_each(|step| steps[format!("Step{step}")] = compose("@item()"));
    let mut report = erp.action("/report");
    report["inputs"]["body"] = json!("@{length(outputs('Step0'))} @{last(outputs('Step0'))} @{outputs('Check')[5]}");
    sequence([("Each", for_each(items, 1, steps)), ("Report", report)])
}

async fn assert_resumes_to_the_end(server: &Millrace, run: &str, items: u32, erp: &Mock) {
    let request = json!({"from": "failure", "results": {"Check": {"outputs": 42}}});
    let resumed = server.post(&path::resubmit("w", run), &request).await.expect(202).run();
    assert_eq!(server.ended("w", &resumed).await["status"], "Succeeded");
    assert_eq!(erp.called("/report").await.body, format!("{items} {} 42", items - 1));
}

#[tokio::test]
async fn the_budget_is_the_cause_of_a_run_that_outgrows_it_and_a_resume_does_the_remaining_items() {
    const ITEMS: u32 = 10_000;
    let (mut server, erp) = (Millrace::stopped().variable(BUDGET, Some("16MiB")).launched().await, Mock::start().await);
    let (run, page) = run(&server, remembering(ITEMS, &erp)).await;
    for shown in [page, found(&server, "MemoryBudgetExceeded").await] {
        assert_eq!((&shown["error"]["code"], shown.get("failure")), (&json!("MemoryBudgetExceeded"), None));
        assert!(shown["error"]["message"].as_str().unwrap().contains("--memory-budget"), "{shown}");
    }
    assert!(server.action("w", &run, "Step0").await["repetitionCount"].as_u64().unwrap() < ITEMS.into());

    server.kill();
    let server = server.variable(BUDGET, Some("128MiB")).launched().await;
    assert_resumes_to_the_end(&server, &run, ITEMS, &erp).await;
}

#[tokio::test]
async fn a_run_that_took_most_of_the_budget_resumes_under_it() {
    const ITEMS: u32 = 5600;
    let (server, erp) = (Millrace::stopped().variable(BUDGET, Some("16MiB")).launched().await, Mock::start().await);
    let (run, page) = run(&server, remembering(ITEMS, &erp)).await;
    assert_eq!(page["failure"]["action"], "Check");
    assert_resumes_to_the_end(&server, &run, ITEMS, &erp).await;
}
