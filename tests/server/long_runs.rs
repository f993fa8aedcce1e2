//! Reading or resubmitting a long run takes little memory, whether it is open, has ended, or has no index that can be used.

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

const ORDERS: u32 = 5000;
const STEPS: u32 = 20;
/// One order in so many makes a call.
const CALL_EVERY: u32 = 100;

/// Whole, its history is over three times the budget.
fn orders_workflow(erp: &Mock) -> Value {
    let mut send = erp.action("/orders/@{item()}");
    send["inputs"]["retryPolicy"] = json!({"type": "none"});
    let is_due = format!("@equals(mod(item(), {CALL_EVERY}), 0)");
    let mut steps = sequence([
        ("Label", compose("@concat('This is order ', item(), ' of ', triggerBody().customer)")),
        ("Due", json!({"type": "If", "expression": is_due, "actions": {"Send": send}})),
        ("Count", json!({"type": "IncrementVariable", "inputs": {"name": "count", "value": 1}})),
    ]);
    (0..STEPS).for_each(|step| steps[format!("Step{step}")] = compose("@item()"));
    let variables = json!([{"name": "count", "type": "integer", "value": 0}]);
    let mut report = erp.action("/report");
    report["inputs"]["body"] = json!("@{variables('count')}");
    workflow(sequence([
        ("Start", json!({"type": "InitializeVariable", "inputs": {"variables": variables}})),
        ("Each", json!({"type": "Foreach", "foreach": format!("@range(0, {ORDERS})"), "actions": steps})),
        ("Report", report),
    ]))
}

fn count_of(listed: &Value, action: &str) -> u32 {
    let found = listed.as_array().unwrap().iter().find(|it| it["name"] == action);
    found.map_or(0, |it| it["count"].as_u64().unwrap() as u32)
}

#[tokio::test]
async fn a_run_that_is_longer_than_the_budget_is_previewed_tried_and_resumed() {
    let (server, erp) = (Millrace::stopped().after(CAP).flags(&["--memory-budget", "64MiB"]), Mock::start().await);
    let mut server = server.launched().await;
    ["/orders/300", "/orders/4200", "/report"].iter().for_each(|path| erp.answer(path, 400));
    server.publish("long", &orders_workflow(&erp)).await;
    let run = server.invoke("long", &json!({"customer": "Ada"})).await.run();
    assert_eq!(server.ended("long", &run).await["status"], "Failed");
    server.kill();
    server.launch().await;
    let (server, before, calls) = (&server, peak_kib(&server), ORDERS / CALL_EVERY);

    let preview = async |run: &str, from: &str| {
        let request = json!({"from": from, "dryRun": true});
        server.post(&path::resubmit("long", run), &request).await.expect(200).json()
    };
    let (restart, resume) = (preview(&run, "trigger").await, preview(&run, "failure").await);
    assert_eq!(restart["repeatedEffects"], json!([{"name": "Send", "count": calls - 2}]));
    assert_eq!((count_of(&restart["rerun"], "Label"), &restart["suggestedFrom"]), (ORDERS, &json!("failure")));
    assert_eq!(resume["repeatedEffects"], json!([]));
    assert_eq!([count_of(&resume["reused"], "Label"), count_of(&resume["reused"], "Count")], [ORDERS, ORDERS - 2]);
    assert_eq!([count_of(&resume["reused"], "Send"), count_of(&resume["rerun"], "Send")], [calls - 2, 2]);
    let send = server.action("long", &run, "Send").await;
    assert_eq!([&send["repetitionCount"], &send["failedRepetitionCount"]], [ORDERS, 2]);

    let draft = workflow(sequence([("Name", compose("@triggerBody().customer"))]));
    let test = json!({"source": draft.to_string(), "triggerOfRun": run});
    let tried = server.post(&path::test("long"), &test).await.expect(200).json()["runs"][0].take();
    server.ended("long", tried.as_str().unwrap()).await;
    let name = server.action("long", tried.as_str().unwrap(), "Name").await;
    assert_eq!(server.content(&name["outputsLink"]).await, "Ada");

    let evaluate = async |request: Value| {
        server.post(&format!("{}/evaluate", path::run("long", &run)), &request).await.expect(200).json()["value"].take()
    };
    let within = json!({
        "expression": "@concat(outputs('Label'), ', ', item(), ', ', variables('count'))",
        "action": "Count",
        "repetitionIndexes": [{"scopeName": "Each", "itemIndex": 1234}],
    });
    assert_eq!(evaluate(within).await, format!("This is order 1234 of Ada, 1234, {}", ORDERS - 2));
    assert_eq!(evaluate(json!({"expression": "@outputs('Step7')[4321]"})).await, 4321);

    // Of two items that failed alike, one is given its result.
    let results = json!({"Send": {"outputs": {"statusCode": 200}, "indexes": [4200]}});
    let given = server.post(&path::resubmit("long", &run), &json!({"results": results, "dryRun": true})).await;
    assert_eq!(count_of(&given.expect(200).json()["rerun"], "Send"), 1);

    // First the two items go on, and then the step after the loop.
    ["/orders/300", "/orders/4200"].iter().for_each(|path| erp.answer(path, 200));
    let resume = async |run: &str| {
        let resumed = server.post(&path::resubmit("long", run), &json!({"from": "failure"})).await.expect(202).run();
        (server.ended("long", &resumed).await, resumed)
    };
    let (ended, second) = resume(&run).await;
    assert_eq!(ended["failure"]["action"], "Report");
    let began = |properties: &Value| properties["startTime"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(began(&server.action("long", &second, "Each").await) >= began(&ended));
    erp.answer("/report", 200);
    let (ended, third) = resume(&second).await;
    assert_eq!(ended["status"], "Succeeded");
    let made = |path| erp.calls(path).len();
    assert_eq!([made("/orders/200"), made("/orders/300"), made("/orders/4200")], [1, 2, 2]);
    assert_eq!(erp.calls("/report")[1].body, ORDERS.to_string());

    let label =
        server.get(&format!("{}/001234", path::repetitions("long", &third, "Label"))).await["properties"].take();
    assert_eq!(label["reused"], true);
    assert_eq!(server.content(&label["outputsLink"]).await, "This is order 1234 of Ada");
    // A call that several runs of the lineage have counts once.
    let all = json!([{"name": "Report", "count": 1}, {"name": "Send", "count": calls}]);
    assert_eq!(preview(&run, "trigger").await["repeatedEffects"], all);
    let since = json!([{"name": "Report", "count": 1}, {"name": "Send", "count": 2}]);
    assert_eq!(preview(&run, "failure").await["repeatedEffects"], since);
    let corrected = json!({"from": "trigger", "dryRun": true, "triggerBody": {"customer": "Eve"}});
    server.post(&path::resubmit("long", &run), &corrected).await.expect(200);
    let growth = peak_kib(server) - before;
    assert!(growth < 2 * MOST_GROWTH_KIB, "it took {growth} KiB");

    // For a resume, a corrected body is worked through the whole run.
    let corrected = json!({"from": "failure", "dryRun": true, "triggerBody": {"customer": "Eve"}});
    let refusal =
        server.post(&path::resubmit("long", &run), &corrected).await.expect_error(413, "MemoryBudgetExceeded");
    assert!(refusal.contains("--memory-budget"), "{refusal}");
}
