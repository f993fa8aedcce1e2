use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{
    Millrace, Mock, Sendable, compose, eventually, respond, sequence, triggered_by, wait_seconds, workflow,
};

fn request(settings: Value) -> Value {
    let mut trigger = json!({"type": "Request", "kind": "Http"});
    trigger.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    trigger
}

fn echo(settings: Value) -> Value {
    triggered_by(request(settings), sequence([("Reply", respond("@triggerOutputs()"))]))
}

async fn run_count(server: &Millrace) -> usize {
    server.list(&path::runs("w")).await.len()
}

#[tokio::test]
async fn a_call_needs_this_triggers_unexpired_signature() {
    let server = Millrace::start().await;
    server.publish("w", &echo(json!({}))).await;
    server.publish("other", &echo(json!({}))).await;
    let url = server.trigger_url("w").await;
    let call = async |url: &str| server.http.post(url).reply().await;
    let signed = async |choice: Value| {
        let callback = server.post(&path::callback_url("w", "manual"), &choice).await.expect(200);
        callback.json()["value"].as_str().unwrap().to_owned()
    };

    call(url.split('?').next().unwrap()).await.expect_error(401, "DirectApiAuthorizationRequired");
    let expired = signed(json!({"NotAfter": "2020-01-01T00:00:00Z"})).await;
    for wrong in [format!("{url}A"), url.replace("/w/", "/other/"), expired.replace("2020", "2999"), expired] {
        call(&wrong).await.expect_error(401, "AuthorizationFailed");
    }
    assert_eq!(run_count(&server).await, 0);

    // An address that has worked vouches for no other.
    call(&url).await.expect(200);
    for wrong in [format!("{url}A"), url.replace("/manual/", "/other/"), url.replace("/w/", "/other/")] {
        call(&wrong).await.expect_error(401, "AuthorizationFailed");
    }

    let secondary = signed(json!({"KeyType": "Secondary", "NotAfter": "2999-01-01T00:00:00Z"})).await;
    server.post("/workflows/w/regenerateAccessKey", &json!({"keyType": "Primary"})).await.expect(200);
    call(&url).await.expect_error(401, "AuthorizationFailed");
    call(&secondary).await.expect(200);
    call(&server.trigger_url("w").await).await.expect(200);
}

#[tokio::test]
async fn the_trigger_sees_the_request_less_its_credentials() {
    let server = Millrace::start().await;
    let inputs = json!({"method": "PUT", "relativePath": "files/{folder}/{name}.{format}"});
    server.publish("w", &echo(json!({"inputs": inputs}))).await;
    let callback = server.manage(Method::POST, &path::callback_url("w", "manual")).reply().await.json();
    assert_eq!(callback["relativePathParameters"], json!(["folder", "name", "format"]));
    let url = |path: &str| {
        let signature = callback["value"].as_str().unwrap().split_once('?').unwrap().1;
        format!("{}/{path}?tag=a+b&{signature}&tag=%C3%A9", callback["basePath"].as_str().unwrap())
    };

    let request = server
        .http
        .put(url("Files/in%2Fout/a.b.json"))
        .bearer_auth("secret")
        .header("x-functions-key", "secret")
        .json(&json!([1]));
    let outputs = request.header("cookie", "millrace-session-1=secret; theme=dark").reply().await.expect(200).json();
    assert_eq!(outputs["relativePathParameters"], json!({"folder": "in/out", "name": "a.b", "format": "json"}));
    assert_eq!(json!([outputs["queries"], outputs["body"]]), json!([{"tag": "a b,é"}, [1]]));
    assert_eq!(outputs["headers"]["Cookie"], "theme=dark");
    assert!(!outputs.to_string().contains("secret"));

    server.http.post(url("files/a/b.c")).reply().await.expect_error(400, "TriggerRequestMethodNotValid");
    for wrong in ["", "files/a", "files/a/b", "files/a/.c", "files/a/b.c/d", "filez/a/b.c"] {
        server.http.put(url(wrong)).reply().await.expect_error(404, "TriggerRelativePathNotValid");
    }
    assert_eq!(run_count(&server).await, 1);
}

#[tokio::test]
async fn a_bad_body_starts_no_run() {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    let settings = json!({"Runtime.Backend.HttpOperation.MaxContentSize": "5000"});
    server.write("project/host.json", json!({"extensions": {"workflow": {"settings": settings}}}));
    let schema = json!({"type": "object", "required": ["id"]});
    server.write(
        "project/w/workflow.json",
        echo(json!({"inputs": {"schema": schema}, "operationOptions": "EnableSchemaValidation"})),
    );
    let server = server.launched().await;
    let url = server.trigger_url("w").await;
    let send =
        async |body: String| server.http.post(&url).header("content-type", "application/json").body(body).reply().await;

    send("{\"id\": ".into()).await.expect_error(400, "InvalidRequestContent");
    send("[".repeat(2000) + &"]".repeat(2000)).await.expect_error(400, "InvalidRequestContent");
    assert!(send("{}".into()).await.expect_error(400, "TriggerInputSchemaMismatch").contains("id"));
    let sized = |length: usize| format!("{{\"id\":\"{}\"}}", "x".repeat(length - 9));
    let too_large = send(sized(5001)).await;
    assert!(
        too_large.headers.contains_key("x-ms-workflow-id") && !too_large.headers.contains_key("x-ms-workflow-run-id")
    );
    too_large.expect_error(413, "RequestEntityTooLarge");
    send(sized(10_000_000)).await.expect(413);
    assert_eq!(run_count(&server).await, 0);
    send(sized(5000)).await.expect(200);
}

#[tokio::test]
async fn an_answer_carries_azures_headers_unless_they_are_suppressed() {
    let server = Millrace::start().await;
    server.publish("w", &workflow(json!({}))).await;
    let url = server.trigger_url("w").await;
    let reply = server.http.post(&url).header("x-ms-client-tracking-id", "order-7").reply().await.expect(202);
    let header = |name: &str| reply.header(&format!("x-ms-{name}"));
    assert_eq!(
        [header("workflow-name"), header("workflow-version"), header("client-tracking-id")],
        ["w", "1", "order-7"]
    );
    assert_eq!(header("trigger-history-name"), reply.run());
    assert_eq!(header("workflow-system-id"), format!("/scaleunits/prod-00/workflows/{}", header("workflow-id")));
    assert_eq!([header("correlation-id"), &header("request-id")[1..]], [header("tracking-id"); 2]);
    assert_eq!(reply.text, "");

    server.publish("w", &echo(json!({"operationOptions": "SuppressWorkflowHeadersOnResponse"}))).await;
    let reply = server.http.post(&url).reply().await.expect(200);
    assert!(!reply.headers.keys().any(|name| name.as_str().starts_with("x-ms-")));
}

#[tokio::test]
async fn a_response_cannot_set_cookies_split_headers_or_script_this_origin() {
    let server = Millrace::start().await;
    let headers =
        json!({"Content-Type": "text/html", "Set-Cookie": "a=b", "Content-Length": "1", "X-Note": "@triggerBody()"});
    let response = json!({"type": "Response", "inputs": {"statusCode": 201, "headers": headers, "body": "<p>é</p>"}});
    server.publish("w", &workflow(sequence([("Reply", response)]))).await;

    let reply = server.invoke("w", &json!("fine")).await.expect(201);
    assert_eq!([&reply.text, reply.header("x-note"), reply.header("content-type")], ["<p>é</p>", "fine", "text/html"]);
    assert!(reply.header("content-security-policy").starts_with("sandbox"));
    assert!(!reply.headers.contains_key("set-cookie"));

    let split = server.invoke("w", &json!("a\r\nSet-Cookie: b=c")).await;
    assert!(split.status == 502 && !split.headers.contains_key("set-cookie"), "{split:?}");
}

#[tokio::test]
async fn a_response_that_its_charset_cannot_express_fails() {
    let server = Millrace::start().await;
    let headers = json!({"Content-Type": "text/plain; charset=@{triggerBody()}"});
    let response = json!({"type": "Response", "inputs": {"statusCode": 200, "headers": headers, "body": "€"}});
    server.publish("w", &workflow(sequence([("Reply", response)]))).await;
    for (charset, status) in [("utf-8", "Succeeded"), ("koi8-r", "Failed"), ("ibm850", "Failed")] {
        let run = server.invoke("w", &json!(charset)).await.run();
        assert_eq!(server.ended("w", &run).await["status"], status, "{charset}");
    }
    let asking = server.http.request("PROPFIND".parse().unwrap(), server.trigger_url("w").await);
    asking.reply().await.expect(405);
}

#[tokio::test]
async fn a_caller_waits_only_as_long_as_the_host_allows() {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    let settings = json!({"Runtime.Backend.HttpOperation.RequestTimeout": "00:00:01"});
    server.write("project/host.json", json!({"extensions": {"workflow": {"settings": settings}}}));
    let server = server.launched().await;
    server.publish("w", &workflow(sequence([("Pause", wait_seconds(3600)), ("Reply", respond("late"))]))).await;
    let reply = server.invoke("w", &json!({})).await;
    assert_eq!(server.get(&path::run("w", &reply.run())).await["properties"]["status"], "Running");
    reply.expect_error(504, "ResponseTimeout");
}

#[tokio::test]
async fn an_asynchronous_response_is_polled_for() {
    let (server, mock) = (Millrace::start().await, Mock::start().await);
    let mut reply = respond("@triggerBody()");
    reply["operationOptions"] = "Asynchronous".into();
    server.publish("w", &workflow(sequence([("Call", mock.action("/slow")), ("Reply", reply)]))).await;
    let hold = mock.hold().await;

    let accepted = server.invoke("w", &json!({"n": 1})).await.expect(202);
    let location = accepted.header("location");
    assert_eq!(accepted.header("retry-after"), "10");
    assert_eq!(server.http.get(location).reply().await.expect(202).header("location"), location);
    server.http.get(location.split('?').next().unwrap()).reply().await.expect(401);

    drop(hold);
    let poll = async || Some(server.http.get(location).reply().await).filter(|reply| reply.status != 202);
    assert_eq!(eventually("the Response", poll).await.expect(200).json(), json!({"n": 1}));
}

#[tokio::test]
async fn a_webhook_action_goes_on_when_its_address_is_called() {
    let (mut server, mock) = (Millrace::start().await, Mock::start().await);
    let subscribe = json!({"method": "POST", "uri": mock.url("/subscribe"), "body": "@listCallbackUrl()"});
    let hook = json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": {}}});
    let actions = sequence([("Ask (boss)", hook), ("Note", compose("@body('Ask (boss)')?['approved']"))]);
    let each = json!({"type": "Foreach", "foreach": "@createArray(1)", "actions": actions});
    server.publish("w", &workflow(sequence([("Each", each)]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    let callback = mock.called("/subscribe").await.body.replace(&server.base, "");
    server.run_when("w", &run, |run| run["waitingFor"].to_string().contains("callback")).await;

    server.kill();
    server.launch().await;
    server.anonymous(Method::POST, &callback.replacen("000000", "000001", 1)).reply().await.expect(401);
    server.anonymous(Method::POST, &callback).json(&json!({"approved": true})).reply().await.expect(200);
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
    let note = server.get(&format!("{}/000000", path::repetitions("w", &run, "Note"))).await;
    assert_eq!(server.content(&note["properties"]["outputsLink"]).await, true);
}

#[tokio::test]
async fn a_lenient_body_keeps_its_digits_through_a_run_and_in_its_history() {
    let server = Millrace::start().await;
    let script = json!({"type": "JavaScriptCode", "inputs": {"code": "return workflowContext.trigger.outputs.body"}});
    let actions = sequence([("Script", script), ("Reply", respond("@outputs('Script')"))]);
    server.publish("w", &workflow(actions)).await;
    let (id, amount) = ("340282366920938463463374607431768211455", "99999999999999.99");
    let body = format!("{{id: {id}, 'amount': {amount}, /* none */ note: ,}}");
    let request = server.http.post(server.trigger_url("w").await).header("content-type", "application/json");
    let reply = request.body(body).reply().await.expect(200);
    let expected = format!(r#"{{"id":{id},"amount":{amount},"note":null}}"#);
    assert_eq!(reply.text, expected);
    server.ended("w", &reply.run()).await;
    let link = server.action("w", &reply.run(), "Script").await["outputsLink"]["uri"].take();
    assert_eq!(server.http.get(link.as_str().unwrap()).reply().await.expect(200).text, expected);
}
