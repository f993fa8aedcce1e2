use std::time::Duration;

use expr::Value;
use serde_json::json;
use tokio::time::timeout;

use crate::support::Case;

const FAILURE: &str = "InlineCodeScriptRuntimeFailure";

fn script(code: &str) -> Case {
    let context = json!({"trigger": {"outputs": {"body": {"rows": [1, 2]}}}, "actions": {"Rate": {"outputs": 1.5}}});
    Case::new("JavaScriptCode", json!({"code": code})).with(|call| call.context = Some(Value::from(&context)))
}

#[tokio::test]
async fn the_return_value_is_the_outputs() {
    for (code, expected) in [
        (
            "return workflowContext.trigger.outputs.body.rows.map(r => r * workflowContext.actions.Rate.outputs)",
            json!([1.5, 3]),
        ),
        ("sloppy = 1; console.log(sloppy); return sloppy // to the end", json!(1)),
        ("return {at: new Date(0), gone: undefined, nan: NaN}", json!({"at": "1970-01-01T00:00:00.000Z", "nan": null})),
        ("return Promise.resolve('é😀').then(text => text + '!')", json!("é😀!")),
        ("", json!(null)),
        ("return [typeof require, typeof process, typeof fetch, typeof std, typeof os]", json!(vec!["undefined"; 5])),
    ] {
        assert_eq!(script(code).succeeds().await, expected, "{code}");
    }
}

#[tokio::test]
async fn a_failure_says_what_was_thrown_and_where() {
    for (code, expected) in [
        ("const a = 1;\nthrow new Error('no luck');", "Error: no luck (line 2)"),
        ("\n\nreturn (;", "(line 3)"),
        ("throw 'text'", "text"),
        ("throw {code: 7}", r#"{"code":7}"#),
        ("const a = {}; a.a = a; return a", "circular"),
        ("return new Promise(() => {})", "never settles"),
        ("function f() { return f() + 1 } return f()", "stack"),
        ("let a = []; for (let i = 0; i < 500; i++) a = [a]; return a", "can't be kept"),
    ] {
        let message = script(code).fails(FAILURE).await;
        assert!(message.contains(expected), "{code}: {message}");
    }
}

#[tokio::test]
async fn scripts_share_nothing() {
    let case = script("const seen = [globalThis.left, [].left]; left = Array.prototype.left = 1; return seen");
    for _ in 0..3 {
        assert_eq!(case.succeeds().await, json!([null, null]));
    }
}

#[tokio::test]
async fn the_time_limit_is_named() {
    let message = script("for (;;);").app_setting("SCRIPT_TIME_LIMIT_SECONDS", "1").fails(FAILURE).await;
    assert!(message.contains("1 s (app setting SCRIPT_TIME_LIMIT_SECONDS)"), "{message}");
}

#[tokio::test]
async fn the_memory_limit_is_named() {
    for code in ["const all = []; for (;;) all.push({n: all.length})", "return new Array(1e8).fill(0).length"] {
        let message = script(code).app_setting("SCRIPT_MEMORY_LIMIT_MB", "4").fails(FAILURE).await;
        assert!(message.contains("4 MB"), "{code}: {message}");
    }
    script("").app_setting("SCRIPT_MEMORY_LIMIT_MB", "0").fails("InvalidAppSetting").await;
}

#[tokio::test]
async fn an_abandoned_script_gives_up_its_place_whatever_it_does() {
    let places = std::thread::available_parallelism().unwrap().get() * 2;
    for code in [
        "for (;;) try { for (;;); } catch {}",
        "return /(a+)+b/.test('a'.repeat(80))",
        "return (async () => { for (;;) await 0 })()",
        "for (;;) new Promise(() => { for (;;); })",
        "const spin = () => new Promise(() => { for (;;); }).catch(spin); return spin()",
    ] {
        let endless = script(code);
        for _ in 0..places {
            assert!(timeout(Duration::from_millis(5), endless.outcome()).await.is_err(), "{code}");
        }
        let next = endless.input("code", json!("return 1"));
        assert_eq!(timeout(Duration::from_secs(60), next.succeeds()).await.expect(code), json!(1));
    }
}
