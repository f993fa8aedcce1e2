//! Reading a long run takes little memory, whether it is open, has ended, or has no index that can be used.

use api::path;
use serde_json::{Value, json};
use store::{IndexHead, IndexWrite, JournalIndexes, SqliteStore};

use crate::harness::{Millrace, Mock, Sendable, compose, sequence, workflow};

const CAP: &str = "ulimit -d 400000";
const ITEMS: u32 = 1000;
/// With all its records in memory, a run of this many takes over 200 MiB.
const BATCHES: u32 = 40;
const MOST_GROWTH_KIB: u64 = 50 << 10;

/// In each batch, the items 499 and 999 fail.
fn long_workflow(subscribe_at: &str) -> Value {
    let each =
        |count, actions| json!({"type": "Foreach", "foreach": format!("@range(0, {count})"), "actions": actions});
    let steps = sequence([
        ("Name", compose("@concat('This is item ', item(), ' of the batch ', items('Batches'))")),
        ("Label", compose(json!({"name": "@outputs('Name')", "order": "@triggerBody()"}))),
        ("Count", compose("@length(outputs('Name'))")),
        ("Check", compose("@div(1, mod(add(item(), 1), 500))")),
    ]);
    workflow(json!({
        "Batches": each(BATCHES, json!({"Items": each(ITEMS, steps)})),
        "Approval": {"type": "HttpWebhook", "runAfter": {"Batches": ["Failed"]}, "inputs": {
            "subscribe": {"method": "POST", "uri": subscribe_at, "body": "@listCallbackUrl()"},
        }},
        "Stop": {"type": "Terminate", "runAfter": {"Approval": ["Succeeded"]}, "inputs": {"runStatus": "Failed"}},
    }))
}

fn peak_kib(server: &Millrace) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

fn names(page: &Value) -> Vec<&str> {
    page["value"].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

/// Asks a server that has just started all that the run's page and Azure's clients do. Gives the run's properties.
async fn read_everything(server: &mut Millrace, run: &str, order: &Value) -> Value {
    server.launch().await;
    let (before, last) = (peak_kib(server), BATCHES - 1);
    let get = async |below: &str| server.get(&(path::run("long", run) + below)).await;

    let properties = get("?$expand=properties/actions").await["properties"].take();
    let check = &properties["actions"]["Check"];
    assert_eq!((&check["status"], &check["repetitionCount"]), (&json!("Failed"), &json!(BATCHES * ITEMS)));
    assert_eq!(server.list(&path::runs("long")).await[0]["properties"]["status"], properties["status"]);

    let records = get("/records").await;
    assert_eq!(records["loops"]["Batches"], json!({"index": 0, "count": BATCHES, "failed": BATCHES}));
    assert_eq!(records["loops"]["Items"], json!({"index": 499, "count": ITEMS, "failed": 2}));
    let label = &get(&format!("/records?at=Batches:{last}&at=Items:700")).await["actions"]["Label"];
    let expected = json!({"name": format!("This is item 700 of the batch {last}"), "order": order});
    assert_eq!(label["outputsLink"]["contentSize"], expected.to_string().len());
    assert_eq!(server.content(&label["outputsLink"]).await, expected);

    let items = "/actions/Items/scopeRepetitions";
    let page = get(&format!("{items}?within=000007&$top=2&$skiptoken=998")).await;
    assert_eq!((names(&page), page.get("nextLink")), (vec!["000007-000998", "000007-000999"], None));
    let next_failed = get(&format!("{items}?within=000007&from=000007-000500&$filter=status eq 'Failed'")).await;
    assert_eq!(names(&next_failed), ["000007-000999"]);
    assert_eq!(get(&format!("{items}/000021-000499")).await["properties"]["status"], "Failed");

    let repetitions = path::repetitions("long", run, "Check");
    let failures = server.list(&format!("{repetitions}?$top=30&$filter=status eq 'Failed'")).await;
    assert_eq!(failures.len() as u32, 2 * BATCHES);
    assert_eq!(get("/actions/Count/repetitions/000021-000003").await["properties"]["status"], "Succeeded");
    assert_eq!(names(&get("/actions/Approval/requestHistories").await), ["0"]);

    let growth = peak_kib(server) - before;
    assert!(growth < MOST_GROWTH_KIB, "reading took {growth} KiB");
    properties
}

#[tokio::test]
async fn a_long_run_is_read_in_little_memory() {
    let (mock, mut server) = (Mock::start().await, Millrace::stopped().after(CAP).launched().await);
    server.publish("long", &long_workflow(&mock.url("/subscribe"))).await;
    let order = json!({"customer": "a name that is long enough to be shared"});
    let run = server.invoke("long", &order).await.run();
    server.run_when("long", &run, |run| run["waitingFor"]["action"] == "Approval").await;
    let callback = mock.called("/subscribe").await.body.replace(&server.base, "");

    server.kill();
    assert_eq!(read_everything(&mut server, &run, &order).await["status"], "Running");
    server.anonymous(reqwest::Method::POST, &callback).reply().await.expect(200);
    server.ended("long", &run).await;

    server.kill();
    let ended = read_everything(&mut server, &run, &order).await;
    let cause = json!([{"scopeName": "Batches", "itemIndex": 0}, {"scopeName": "Items", "itemIndex": 499}]);
    assert_eq!(ended["failure"]["repetitionIndexes"], cause);

    // As with a run of an earlier release, the first reader must work the index out from the whole journal.
    server.kill();
    let (store, id) = (SqliteStore::open(&server.path("data")).await.unwrap(), run.parse().unwrap());
    let builds_on = store.journal_extent(id).await.unwrap().index.unwrap().entries;
    let head = IndexHead { entries: 1, data: b"in another form".into() };
    let unusable = IndexWrite { builds_on, head, pages: Vec::new(), removed_pages: Vec::new() };
    assert!(store.save_index(id, &unusable).await.unwrap());
    drop(store);
    assert_eq!(read_everything(&mut server, &run, &order).await["failure"], ended["failure"]);
}

#[tokio::test]
async fn a_resubmit_of_a_run_that_is_too_long_for_the_budget_is_refused_and_the_server_lives() {
    let (server, approver) = (Millrace::stopped().after(CAP).flags(&["--memory-budget", "64MiB"]), Mock::start().await);
    let server = server.launched().await;
    approver.answer("/", 400);
    server.publish("long", &long_workflow(&approver.url("/"))).await;
    let run = server.invoke("long", &json!({})).await.run();
    assert_eq!(server.ended("long", &run).await["status"], "Failed");

    let before = peak_kib(&server);
    let preview = server.post(&path::resubmit("long", &run), &json!({"from": "failure", "dryRun": true})).await;
    assert!(preview.expect_error(413, "MemoryBudgetExceeded").contains("--memory-budget"));
    assert!(peak_kib(&server) - before < MOST_GROWTH_KIB);
}
