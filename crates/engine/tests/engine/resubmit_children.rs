//! What resubmits, retries and cancellations do to child runs, and what the preview says of it.

use engine::operator::{BulkAction, Selection};
use engine::{Configuration, Resubmit, ResumeFrom, VersionChoice};
use serde_json::{Value as Json, json};
use store::{RunFilter, RunId};
use wdl::Status::{Cancelled, Failed, Succeeded};

use crate::fixture::*;
use crate::resubmit::{from, listed, on};
use crate::simulator::key;

fn resume() -> Resubmit {
    from(ResumeFrom::Failure)
}

fn charging(last: Json) -> Json {
    workflow(chain(
        json!({"Charge": http("charge"), "Ship": with(http("ship"), "inputs/body", json!("@triggerBody()")), "Last": last}),
    ))
}

fn calling(call: Json) -> Json {
    workflow(chain(json!({"Call": call, "Reply": respond("done")})))
}

fn with_body(child: &str, body: Json) -> Json {
    with(call_child(child), "inputs/body", body)
}

fn retried(call: Json) -> Json {
    with(call, "inputs/retryPolicy", json!({"type": "fixed", "count": 1, "interval": "PT1S"}))
}

impl Fixture {
    async fn with_quick_retries() -> Self {
        let fixture = Self::new().await;
        let host = json!({"extensions": {"workflow": {"settings": {"Runtime.Backend.Operation.MinimumRetryInterval": "00:00:01"}}}});
        fixture.configure(Configuration { host: Some(host.to_string()), ..Configuration::default() }).await;
        fixture
    }

    async fn runs_of(&self, workflow: &str) -> Vec<RunId> {
        self.matching(RunFilter { workflow: Some(workflow.into()), ..RunFilter::default() }).await
    }

    async fn cancelled(&self, run: RunId) {
        self.engine.worker.cancel(run, "ada", Some("Wrong customer")).await.unwrap();
        self.idle().await;
    }

    fn count(&self, uri: &str) -> usize {
        self.backend.calls_to(uri).len()
    }
}

#[tokio::test]
async fn a_resumed_child_keeps_its_body_until_the_calling_action_changes() {
    let fixture = Fixture::new().await;
    fixture.publish("child", &charging(respond("ok"))).await;
    fixture.publish("orders", &calling(with_body("child", json!({"at": "@utcNow()", "id": "@guid()"})))).await;
    let failed = fixture.failed_at("ship", Rule::Status(503), json!({})).await;
    assert_eq!(listed(&fixture.preview(failed, resume()).await), [""; 0]);
    let resumed = fixture.resubmitted(failed, resume(), Succeeded).await.id;
    let [first, second] = &fixture.backend.calls_to("ship")[..] else { panic!() };
    assert_eq!((fixture.count("charge"), first.inputs.get("body")), (1, second.inputs.get("body")));
    assert_eq!(fixture.action(resumed, "Call", &[]).await.inputs.unwrap().value.get("body"), first.inputs.get("body"));

    let failed = fixture.failed_at("ship", Rule::Status(503), json!({})).await;
    fixture.publish("orders", &calling(with_body("child", json!("mended")))).await;
    let latest = || on(VersionChoice::Latest, ResumeFrom::Failure);
    assert_eq!(listed(&fixture.preview(failed, latest()).await), ["Call > Charge"]);
    fixture.resubmitted(failed, latest(), Succeeded).await;
    assert_eq!(
        (fixture.count("charge"), fixture.backend.calls_to("ship")[3].inputs.get("body")),
        (3, Some(&"mended".into()))
    );
}

#[tokio::test]
async fn a_child_that_is_given_freshly_fetched_data_starts_again_and_is_listed() {
    let fixture = Fixture::new().await;
    fixture.publish("child", &charging(respond("ok"))).await;
    let token = with(http("token"), "inputs/body", json!("@guid()"));
    fixture
        .publish(
            "orders",
            &workflow(chain(json!({"Token": token, "Call": with_body("child", json!("@body('Token')"))}))),
        )
        .await;
    let failed = fixture.failed_at("ship", Rule::Status(401), json!({})).await;
    let start = || from(ResumeFrom::Actions(vec!["Token".into()]));
    assert_eq!(listed(&fixture.preview(failed, start()).await), ["Token", "Call > Charge"]);
    fixture.resubmitted(failed, start(), Succeeded).await;
    assert_eq!(
        fixture.backend.calls_to("ship")[1].inputs.get("body"),
        fixture.backend.calls_to("token")[1].inputs.get("body")
    );
}

#[tokio::test]
async fn a_child_that_charged_and_then_refused_is_listed_at_any_depth() {
    let fixture = Fixture::new().await;
    fixture.publish("child", &charging(with(respond("no"), "inputs/statusCode", json!(409)))).await;
    fixture.publish("middle", &calling(call_child("child"))).await;
    fixture.publish("orders", &calling(call_child("middle"))).await;
    let failed = fixture.run("orders", json!({}), Failed).await;
    assert_eq!(listed(&fixture.preview(failed, resume()).await), ["Call > Call > Charge", "Call > Call > Ship"]);
    fixture.resubmitted(failed, resume(), Failed).await;
    assert_eq!(fixture.count("charge"), 2);
}

#[tokio::test]
async fn a_stateless_child_has_no_history_so_all_that_it_can_do_is_listed() {
    let fixture = Fixture::new().await;
    fixture.publish("child", &with(charging(respond("ok")), "kind", json!("Stateless"))).await;
    fixture.publish("orders", &calling(call_child("child"))).await;
    let failed = fixture.failed_at("ship", Rule::Status(400), json!({})).await;
    assert_eq!(
        listed(&fixture.preview(failed, resume()).await),
        ["Call > Charge (Unrecorded)", "Call > Ship (Unrecorded)"]
    );
}

#[tokio::test]
async fn a_retry_of_a_resumed_child_resumes_it_again() {
    let fixture = Fixture::with_quick_retries().await;
    fixture.publish("child", &charging(respond("ok"))).await;
    fixture.publish("orders", &calling(retried(call_child("child")))).await;
    fixture.backend.set("ship", Rule::Status(400));
    let failed = fixture.run("orders", json!({}), Failed).await;
    assert_eq!((fixture.count("charge"), fixture.count("ship")), (2, 2));
    fixture.resubmitted(failed, resume(), Failed).await;
    assert_eq!((fixture.count("charge"), fixture.count("ship")), (2, 4));
}

#[tokio::test]
async fn a_child_whose_retry_succeeded_needs_no_attention() {
    let fixture = Fixture::with_quick_retries().await;
    fixture.publish("child", &charging(respond("ok"))).await;
    fixture.publish("orders", &calling(retried(call_child("child")))).await;
    fixture.backend.set("ship", Rule::Status(400));
    let parent = fixture.start("orders", json!({})).await;
    fixture.backend.reached("ship", 1).await;
    let first = fixture.ended(fixture.runs_of("child").await[0]).await.id;
    fixture.backend.heal();
    assert_eq!(fixture.ended(parent).await.status, Succeeded);
    assert_eq!(fixture.needing_attention().await, []);

    let preview = fixture.preview(first, resume()).await;
    assert_eq!(
        (listed(&preview), &*preview.resubmits[0].resubmission.as_ref().unwrap().from),
        (vec!["Ship".to_owned()], "retry")
    );
}

#[tokio::test]
async fn a_call_with_no_answer_is_listed_and_the_safe_start_keeps_its_key() {
    let fixture = Fixture::with_quick_retries().await;
    fixture.publish("orders", &workflow(json!({"Charge": retried(http("charge"))}))).await;
    fixture.backend.set("charge", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("charge", 1).await;
    fixture.backend.set("charge", Rule::NoReply);
    assert_eq!(fixture.ended(run).await.status, Failed);

    let preview = fixture.preview(run, from(ResumeFrom::Safe)).await;
    assert_eq!((listed(&preview), preview.from), (vec!["Charge (Unanswered)".to_owned()], ResumeFrom::Failure));
    // A refusal of a later try says nothing about the first.
    fixture.backend.set("charge", Rule::Status(503));
    let second = fixture.resubmitted(run, from(ResumeFrom::Safe), Failed).await.id;
    fixture.backend.heal();
    assert_eq!(listed(&fixture.preview(second, resume()).await), ["Charge (Unanswered)"]);
    fixture.resubmitted(second, from(ResumeFrom::Safe), Succeeded).await;
    let calls = fixture.backend.calls_to("charge");
    assert!(calls.len() == 5 && calls.iter().all(|call| key(call) == key(&calls[0])));
}

#[tokio::test]
async fn a_call_that_was_out_when_its_run_was_cancelled_is_in_doubt_and_a_handled_failure_stays() {
    let fixture = Fixture::new().await;
    let create = after(http("create"), "Find", &["Failed"]);
    fixture
        .publish("orders", &workflow(chain(json!({"Find": http("find"), "Create": create, "Charge": http("charge")}))))
        .await;
    fixture.backend.set("find", Rule::Status(404));
    fixture.backend.set("charge", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("charge", 1).await;
    fixture.cancelled(run).await;
    assert_eq!(listed(&fixture.preview(run, resume()).await), ["Charge (Unanswered)"]);
    fixture.backend.heal();
    fixture.resubmitted(run, resume(), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["find", "create", "charge", "charge"]);
}

/// `orders` has called `middle`, which has started the one-way `worker` and ended. Both others hang in a call.
async fn one_way_grandchild(middle: &str) -> (Fixture, RunId, RunId) {
    let fixture = Fixture::new().await;
    fixture.publish("worker", &charging(http("notify"))).await;
    fixture.publish("middle", &with(calling(call_child("worker")), "kind", json!(middle))).await;
    fixture.publish("orders", &workflow(chain(json!({"Call": call_child("middle"), "Finish": http("finish")})))).await;
    ["ship", "finish"].iter().for_each(|uri| fixture.backend.set(uri, Rule::Hang));
    let top = fixture.start("orders", json!({})).await;
    fixture.backend.reached("ship", 1).await;
    fixture.backend.reached("finish", 1).await;
    let worker = fixture.runs_of("worker").await[0];
    (fixture, top, worker)
}

#[tokio::test]
async fn a_cancellation_reaches_past_an_ended_child_and_a_resume_finishes_what_it_stopped() {
    for middle in ["Stateful", "Stateless"] {
        let (fixture, top, worker) = one_way_grandchild(middle).await;
        fixture.cancelled(top).await;
        let history = fixture.engine.archive.history(worker).await.unwrap();
        let cancellation = history.cancellation().unwrap();
        assert_eq!(
            (&*cancellation.by, cancellation.note.as_deref(), cancellation.run),
            ("ada", Some("Wrong customer"), top)
        );

        // The resume is cancelled too, and resumed in its turn.
        let second = fixture.engine.operator.resubmit(top, &resume()).await.unwrap();
        fixture.backend.reached("ship", 2).await;
        fixture.cancelled(second).await;
        fixture.backend.heal();
        fixture.resubmitted(second, resume(), Succeeded).await;
        fixture.idle().await;
        assert_eq!((fixture.count("charge"), fixture.count("notify")), (1, 1), "{middle}");
    }
}

#[tokio::test]
async fn a_one_way_child_that_was_cancelled_by_itself_stays_cancelled() {
    let (fixture, top, worker) = one_way_grandchild("Stateful").await;
    fixture.engine.worker.cancel(worker, "bob", None).await.unwrap();
    fixture.ended(worker).await;
    fixture.cancelled(top).await;
    fixture.backend.heal();
    fixture.resubmitted(top, resume(), Succeeded).await;
    assert_eq!(fixture.runs_of("worker").await, [worker]);
}

#[tokio::test]
async fn no_retry_starts_again_what_a_person_has_cancelled() {
    let fixture = Fixture::with_quick_retries().await;
    fixture.publish("child", &charging(respond("ok"))).await;
    fixture.publish("middle", &calling(retried(call_child("child")))).await;
    fixture.publish("orders", &calling(retried(call_child("middle")))).await;
    fixture.backend.set("ship", Rule::Hang);
    let top = fixture.start("orders", json!({})).await;
    fixture.backend.reached("ship", 1).await;
    let child = fixture.runs_of("child").await[0];
    fixture.cancelled(child).await;
    assert_eq!((fixture.ended(child).await.status, fixture.count("charge")), (Cancelled, 1));
    assert_eq!(fixture.ended(top).await.cause.unwrap().code, "NestedWorkflowCancelled");
}

#[tokio::test]
async fn a_bulk_resubmit_skips_just_the_children_that_a_selected_run_covers() {
    let action =
        BulkAction::Resubmit { from: ResumeFrom::Safe, version: None, include_handled: false, include_children: false };
    let (fixture, top, worker) = one_way_grandchild("Stateful").await;
    fixture.cancelled(top).await;
    let count = fixture.engine.operator.count_selection(&action, Selection::Runs(vec![top, worker])).await.unwrap();
    let skipped: Vec<_> = count.skipped.iter().map(|(reason, runs)| (&*reason.code, *runs)).collect();
    assert_eq!((count.acted_on, skipped), (1, vec![("ParentSelected", 1)]));

    // A resume of the parent leaves a one-way child that failed by itself.
    ["ship", "finish"].iter().for_each(|uri| fixture.backend.set(uri, Rule::Status(400)));
    fixture.run("orders", json!({}), Failed).await;
    fixture.idle().await;
    let both = Selection::Runs(fixture.needing_attention().await);
    assert_eq!(fixture.engine.operator.count_selection(&action, both).await.unwrap().acted_on, 2);
}

#[tokio::test]
async fn of_two_people_who_saw_the_same_preview_one_resubmits() {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &charging(compose(1))).await;
    let failed = fixture.failed_at("ship", Rule::Status(400), json!({})).await;
    let confirmed = Resubmit { revision: Some(fixture.preview(failed, resume()).await.revision), ..resume() };
    let (first, second) = tokio::join!(
        fixture.engine.operator.resubmit(failed, &confirmed),
        fixture.engine.operator.resubmit(failed, &confirmed)
    );
    let codes = [first, second].map(|outcome| outcome.map_or_else(|error| error.code(), |_| "done"));
    assert!(codes.contains(&"done") && codes.contains(&"PreviewOutdated"), "{codes:?}");
    fixture.idle().await;
    assert_eq!(listed(&fixture.preview(failed, resume()).await), ["Ship"]);
}

#[tokio::test]
async fn an_error_handler_is_listed_apart() {
    let fixture = Fixture::new().await;
    fixture
        .publish(
            "orders",
            &with(charging(compose(1)), "definition/actions/Alert", after(http("alert"), "Ship", &["Failed"])),
        )
        .await;
    let failed = fixture.failed_at("ship", Rule::Status(400), json!({})).await;
    assert_eq!(listed(&fixture.preview(failed, resume()).await), ["Alert if it fails"]);
}

#[tokio::test]
async fn what_follows_a_failure_that_may_be_expected_is_listed_as_repeated() {
    let stop = json!({"type": "Terminate", "inputs": {"runStatus": "Failed"}});
    let decided = json!({"type": "If", "expression": "@true", "actions": {"Stop": stop}});
    for (last, status, expected) in
        [(compose(1), Succeeded, "Create"), (decided, Failed, "Create"), (stop, Failed, "Create if it fails")]
    {
        let fixture = Fixture::new().await;
        let create = after(http("create"), "Find", &["Failed"]);
        fixture
            .publish("orders", &workflow(chain(json!({"Find": http("find"), "Create": create, "Last": last}))))
            .await;
        fixture.backend.set("find", Rule::Status(404));
        let run = fixture.run("orders", json!({}), status).await;
        assert_eq!(listed(&fixture.preview(run, resume()).await), [expected]);
    }
}

#[tokio::test]
async fn an_accepted_call_keeps_its_key_and_a_webhook_subscribes_with_a_new_one() {
    let subscribe = json!({"method": "POST", "uri": "job", "body": "@listCallbackUrl()"});
    let webhook = json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe}, "limit": {"timeout": "PT1S"}});
    for (action, keeps, expected) in [(http("job"), true, "Job (Unanswered)"), (webhook, false, "Job")] {
        let fixture = Fixture::new().await;
        fixture.publish("orders", &workflow(json!({"Job": action}))).await;
        fixture.backend.set("job", if keeps { Rule::Pending } else { Rule::Status(200) });
        let run = fixture.start("orders", json!({})).await;
        fixture.backend.reached("job", 1 + usize::from(keeps)).await;
        fixture.backend.set("job", Rule::Status(404));
        assert_eq!(fixture.ended(run).await.status, Failed);
        assert_eq!(listed(&fixture.preview(run, resume()).await), [expected]);
        fixture.resubmitted(run, resume(), Failed).await;
        let calls = fixture.backend.calls_to("job");
        assert_eq!(key(&calls[0]) == key(calls.last().unwrap()), keeps);
    }
}
