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

/// These results were computed by Node.js 20.
#[tokio::test]
async fn methods_that_take_a_locale_honour_their_arguments() {
    let start = "const date = new Date('2025-04-09T22:15:00Z'); const words = 'Ähre zebra Aachen Ångström öl Øre Éa eb a_b a-b a.b a1 a10 a2 A a á à ñu nube oz chata hora cena łza lz straße strasse æon af $5 @x'.split(' ');";
    for (call, expected) in [
        ("date.toLocaleDateString('en-GB', {timeZone: 'UTC'})", "09/04/2025"),
        ("date.toLocaleDateString('sv-SE', {timeZone: 'Asia/Tokyo'})", "2025-04-10"),
        ("date.toLocaleString('en-US', {timeZone: 'America/New_York'})", "4/9/2025, 6:15:00 PM"),
        ("date.toLocaleString(undefined, {timeZone: 'UTC', month: 'long'})", "April"),
        ("date.toLocaleTimeString('de-DE', {timeZone: 'Europe/Berlin', hour: '2-digit', minute: '2-digit'})", "00:15"),
        (
            "date.toLocaleString('fr', {timeZone: 'UTC', dateStyle: 'full', timeStyle: 'short'})",
            "mercredi 9 avril 2025 à 22:15",
        ),
        ("(1234567.891).toLocaleString()", "1,234,567.891"),
        ("(-1234.505).toLocaleString('de-DE', {style: 'currency', currency: 'EUR'})", "-1.234,51\u{a0}€"),
        ("(0.256).toLocaleString('en-IN', {style: 'percent', minimumFractionDigits: 1})", "25.6%"),
        ("[12345678901234567890n, null, 1.5].toLocaleString('nl-NL')", "12.345.678.901.234.567.890,,1,5"),
        ("'iI'.toLocaleUpperCase('tr') + 'iI'.toLocaleLowerCase('tr')", "İIiı"),
        (
            "words.sort((a, b) => a.localeCompare(b)).join(' ')",
            "@x $5 a A á à a_b a-b a.b a1 a10 a2 Aachen æon af Ähre Ångström cena chata Éa eb hora lz łza ñu nube öl Øre oz strasse straße zebra",
        ),
        (
            "words.sort((a, b) => a.localeCompare(b, 'sv')).join(' ')",
            "@x $5 a A á à a_b a-b a.b a1 a10 a2 Aachen af cena chata Éa eb hora lz łza ñu nube oz strasse straße zebra Ångström Ähre æon öl Øre",
        ),
        (
            "words.sort((a, b) => a.localeCompare(b, 'da')).join(' ')",
            "@x $5 A a á à a_b a-b a.b a1 a10 a2 af cena chata Éa eb hora lz łza ñu nube oz strasse straße zebra Ähre æon öl Øre Aachen Ångström",
        ),
        (
            "words.sort((a, b) => a.localeCompare(b, 'es')).join(' ')",
            "@x $5 a A á à a_b a-b a.b a1 a10 a2 Aachen æon af Ähre Ångström cena chata Éa eb hora lz łza nube ñu öl Øre oz strasse straße zebra",
        ),
        (
            "words.sort((a, b) => a.localeCompare(b, 'pl')).join(' ')",
            "@x $5 a A á à a_b a-b a.b a1 a10 a2 Aachen æon af Ähre Ångström cena chata Éa eb hora lz łza ñu nube öl Øre oz strasse straße zebra",
        ),
        (
            "words.sort((a, b) => a.localeCompare(b, 'cs')).join(' ')",
            "@x $5 a A á à a_b a-b a.b a1 a10 a2 Aachen æon af Ähre Ångström cena Éa eb hora chata lz łza ñu nube öl Øre oz strasse straße zebra",
        ),
        (
            "[['a10', 'a2', {numeric: true}], ['a', 'Á', {sensitivity: 'base'}], ['a', 'A', {sensitivity: 'accent'}], ['a', 'á', {sensitivity: 'case'}], ['a', 'A', {caseFirst: 'upper'}], ['a-b', 'ab', {ignorePunctuation: true}]].map(([a, b, options]) => a.localeCompare(b, 'en', options)).join()",
            "1,0,0,0,1,0",
        ),
    ] {
        assert_eq!(script(&format!("{start} return {call}")).succeeds().await, expected, "{call}");
    }
}

#[tokio::test]
async fn an_argument_that_cannot_be_honoured_throws() {
    for (call, named) in [
        ("new Date().toLocaleDateString('th-TH')", "the locale 'th-TH' is not supported in scripts (line 1)"),
        ("new Date().toLocaleString('en-US', {timeZone: 'Mars/Olympus'})", "Mars/Olympus"),
        ("new Date().toLocaleString('en-US', {timeZoneName: 'short'})", "timeZoneName"),
        ("(1).toLocaleString('en-US', {notation: 'compact'})", "notation"),
        ("'a'.localeCompare('b', 'de-u-co-phonebk')", "de-u-co-phonebk"),
    ] {
        let message = script(call).fails(FAILURE).await;
        assert!(message.contains(named), "{message}");
    }
}

#[tokio::test]
async fn long_numbers_pass_through_with_their_digits() {
    let rows = "[9007199254740993,1234567890123456789,1234567890123456788,340282366920938463463374607431768211455,0.1234567890123456789]";
    let run = async |code: &str| {
        let case = script(code).with(|call| call.context = Value::parse(rows).ok());
        case.succeeds().await.as_str().unwrap().to_owned()
    };
    assert_eq!(run("return JSON.stringify(workflowContext.map(id => ({id})).map(row => row.id))").await, rows);
    assert_eq!(run("return String(workflowContext[0] / 2 ** 52)").await, "2");
    let returned = script("return workflowContext.slice(0, 3)").with(|call| call.context = Value::parse(rows).ok());
    assert_eq!(
        returned.succeeds().await,
        json!([9007199254740993_i64, 1234567890123456789_i64, 1234567890123456788_i64])
    );
}
