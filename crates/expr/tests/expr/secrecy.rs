//! What an operator is shown of an expression's result.

use expr::secrecy::{Payload, Secrets, Sight, Trace};
use expr::{Compiled, Context, Value};
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use wdl::Template;

const KEY: &str = "@{appsetting('KEY')}";
const MASK: &str = "*sanitized*";
const SETTINGS: [(&str, &str); 4] = [
    ("KEY", "k3y/with+odd&letters"),
    ("ONE", "1"),
    ("STAGE", "prod"),
    ("URL", "https://erp7/api?code=0123456789abcdefghijklmnopqrstuvwxyz"),
];

/// Its trigger's body is `{"card": hidden, "name": "Ada"}`.
#[derive(Default)]
struct Run(Trace);

impl Context for Run {
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn trace(&self) -> Option<&Trace> {
        Some(&self.0)
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.0.read(Payload::setting(name, SETTINGS.iter().find(|(known, _)| *known == name)?.1))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        let text = |text: &str| Payload::clear(text.into());
        let body = Payload::object([("card", text("4111-1111").hidden_if(true)), ("name", text("Ada"))]);
        self.0.read(Payload::object([("body", body)]))
    }
}

fn compile(template: impl Into<Json>) -> Compiled {
    Compiled::new(&Template::parse(&template.into()).unwrap(), None)
}

fn shown(payload: &Payload) -> Json {
    (&payload.secrecy.masked(&payload.value, Sight::Names)).into()
}

#[track_caller]
fn check(template: impl Into<Json>, expected: impl Into<Json>) {
    let (compiled, run) = (compile(template), Run::default());
    let payload = compiled.trace(&run).unwrap();
    assert_eq!(payload.value, compiled.evaluate(&run).unwrap());
    assert_eq!(shown(&payload), expected.into());
}

#[test]
fn a_setting_goes_by_its_name_and_the_rest_stays_readable() {
    check("https://a/?key=@{appsetting('KEY')}&x=1", format!("https://a/?key={KEY}&x=1"));
    check("@concat('Zoë ', encodeUriComponent(appsetting('KEY')), '!')", format!("Zoë {KEY}!"));
    check("@toUpper(concat('key ', appsetting('KEY')))", format!("KEY {KEY}"));
    check("@replace('a {k} b', '{k}', appsetting('KEY'))", format!("a {KEY} b"));
    check("@json(concat('{\"a\":\"', appsetting('KEY'), '\",\"b\":2}'))", json!({"a": KEY, "b": 2}));
    check("@split(concat('left,', appsetting('KEY')), ',')[0]", "left");
    check("@base64(appsetting('KEY'))", KEY);
    check("@substring(concat('x', appsetting('KEY')), 3, 6)", KEY);
    check("@if(equals(appsetting('STAGE'), 'prod'), 'live', 'test')", "live");
    check("@length(appsetting('KEY'))", 20);
    check("@string(xml(concat('<a>', appsetting('STAGE'), '</a>')))", "<a>@{appsetting('STAGE')}</a>");
}

#[test]
fn a_short_setting_garbles_nothing_else() {
    check("1 of @{appsetting('ONE')} in 1001", "1 of @{appsetting('ONE')} in 1001");
    check(json!({"a": "@appsetting('STAGE')", "b": "prod"}), json!({"a": "@{appsetting('STAGE')}", "b": "prod"}));
    check("@union(createArray(appsetting('ONE')), createArray('100'))", json!(["@{appsetting('ONE')}", "100"]));
}

#[test]
fn secured_data_hides_only_the_fields_made_from_it() {
    check(json!({"a": "No. @{triggerBody().card}", "b": "@triggerBody().name"}), json!({"a": MASK, "b": "Ada"}));
    check("@triggerOutputs()?['body/CARD']", MASK);
    check("@setProperty(triggerBody(), 'age', 36)", json!({"card": MASK, "name": "Ada", "age": 36}));
    check("@last(createArray(triggerBody().card, 'x'))", "x");
    check("@reverse(createArray(triggerBody().card, 'x'))", json!(["x", MASK]));
    for made_from_it in [
        "startsWith(triggerBody().card, '4')",
        "string(triggerBody())",
        "take('abcdefghijk', length(triggerBody().card))",
    ] {
        check(format!("@{made_from_it}"), MASK);
    }
}

#[test]
fn an_error_quotes_no_secret() {
    let failed = |text: &str| compile(text).trace(&Run::default()).unwrap_err();
    let cut_off = failed("@int(appsetting('URL'))");
    let message = cut_off.secrets.scrub(&cut_off.error.to_string()).into_owned();
    assert!(message.contains("'@{appsetting('URL')}…'"), "{message}");
    assert!(failed("@int(triggerBody().card)").secrets.conceal_messages());
    assert!(failed("@triggerBody().missing").secrets.is_empty());
}

#[test]
fn an_echo_is_found_in_the_forms_that_it_may_take() {
    let sent =
        compile(json!(["@appsetting('KEY')", "@appsetting('STAGE')", "@appsetting('URL')", "@appsetting('ONE')"]));
    let secrets = Secrets::of([&sent.trace(&Run::default()).unwrap()]);
    let echoed = |value: Value| shown(&Payload { secrecy: secrets.search(&value), value });
    assert_eq!(echoed("bad k3y%2fwith%2bodd%26letters!".into()), format!("bad {KEY}!"));
    assert_eq!(echoed("1 product in prod".into()), "1 product in @{appsetting('STAGE')}");
    assert_eq!(echoed("no route to erp7".into()), "no route to @{appsetting('URL')}");
    for before in ["", "a", "ab"] {
        let content = |text: &str| expr::content::envelope("text/csv", format!("{before}{text};b").as_bytes());
        assert_eq!(echoed(content("k3y/with+odd&amp;letters")), Json::from(&content(KEY)));
        let base64 = content(SETTINGS[0].1).get("$content").unwrap().clone();
        assert!(echoed(base64).as_str().unwrap().contains(KEY));
    }
}

#[test]
fn an_echo_is_found_though_it_was_changed_or_cut() {
    for (secret, echo) in [
        ("k9Xw2LpQ7+Zr4TnVb8Ys1==", "k9Xw2LpQ7 Zr4TnVb8Ys1=="),
        ("Grüße+Winter24", "Gr%C3%BC%C3%9Fe+Winter24"),
        ("Grüße+W4", "Gr&#252;&#xDF;e&#x2B;W4"),
        ("a'b/ü&7", "a&#39;b\\/\\u00fc&amp;7"),
        ("Winter24#7", "Winter24"),
        ("Alpha4%2BBeta%3D", "Alpha4+Beta="),
        ("3f9a7c1e5b2d48e6a0c4f8b1d7e3a9c5", "3F9A7C1E5B2D48E6A0C4F8B1D7E3"),
        ("3f9a7c1e5b2d48e6a0c4f8b1d7e3a9c5", "f8b1d7e3a9c5"),
        ("https://erp7.example.com/api?code=0123456789abcdefghij", "23456789abcdefg"),
        ("Basic c3ZjOkh1bnRlcjIy", "Hunter22"),
    ] {
        for (sent, expected) in [
            (Payload::setting("KEY", secret), format!("No%20key {KEY}...")),
            (Payload::clear(secret.into()).hidden_if(true), MASK.to_owned()),
        ] {
            let (secrets, message) = (Secrets::of([&sent]), format!("No%20key {echo}..."));
            let value = Value::from(message.as_str());
            assert_eq!(shown(&Payload { secrecy: secrets.search(&value), value }), expected, "{secret}");
            assert!(!secrets.scrub(&message).contains(echo), "{secret}");
        }
    }
    let address = Secrets::of([&Payload::setting("URL", "https://erp7.example.com/api?code=0123456789abcdefghij")]);
    assert!(address.search(&"ada@shop.example.com at https://erp7.example.org/".into()).is_clear());
}

#[test]
fn a_setting_is_found_once_its_base64_is_decoded() {
    for user in ["", "a", "ab"] {
        let sent = compile(format!("Basic @{{base64(concat('{user}:', appsetting('KEY'), '!'))}}"));
        let secrets = Secrets::of([&sent.trace(&Run::default()).unwrap()]);
        assert_eq!(secrets.scrub(&format!("bad login {}.", SETTINGS[0].1)), format!("bad login {KEY}."));
    }
}

/// Texts that start with `IBAN` are secured, and `*` in the edit is their mask.
fn edited(old: &Json, edit: Json) -> Result<Json, String> {
    fn secured(value: &Json) -> Payload {
        match value {
            Json::Array(elements) => Payload::array(elements.iter().map(secured)),
            Json::Object(members) => Payload::object(members.iter().map(|(name, it)| (name.as_str(), secured(it)))),
            _ => Payload::clear(value.into()).hidden_if(value.as_str().is_some_and(|text| text.starts_with("IBAN"))),
        }
    }
    let edit: Json = serde_json::from_str(&edit.to_string().replace('*', MASK)).unwrap();
    secured(old).edited(&(&edit).into()).map(|payload| Json::from(&payload.value))
}

#[test]
fn an_edit_keeps_each_secret_with_its_own_row_or_is_refused() {
    let row = |who: &str, sum: u32, iban: &str| json!({"who": who, "sum": sum, "iban": iban});
    let (alice, bob) = (row("alice", 1, "IBAN-A"), row("bob", 2, "IBAN-B"));
    let (masked_alice, masked_bob) = (row("alice", 1, "*"), row("bob", 2, "*"));
    let rows = json!([alice, bob]);
    assert_eq!(edited(&rows, json!([masked_bob])), Ok(json!([bob])));
    assert_eq!(edited(&rows, json!([masked_bob, masked_alice])), Ok(json!([bob, alice])));
    assert_eq!(edited(&rows, json!([masked_alice, row("bob", 9, "*")])), Ok(json!([alice, row("bob", 9, "IBAN-B")])));
    let added = row("eve", 3, "typed");
    assert_eq!(edited(&rows, json!([added, masked_alice, masked_bob])), Ok(json!([added, alice, bob])));

    for (old, edit) in [
        (rows.clone(), json!([row("bob", 9, "*")])),
        (rows.clone(), json!([row("bob", 8, "*"), row("alice", 9, "*")])),
        (rows.clone(), json!([row("Bob", 8, "*"), row("Alice", 9, "*")])),
        (rows.clone(), json!([masked_alice, masked_alice])),
        (rows.clone(), json!([masked_alice, masked_bob, row("eve", 3, "*")])),
        (json!({"from": alice, "to": bob}), json!({"from": masked_bob, "to": masked_alice})),
        (json!({"pay": [alice], "hold": [bob]}), json!({"pay": [masked_bob], "hold": [masked_alice]})),
        (json!({"pay": [alice], "hold": [bob]}), json!({"pay": [masked_bob], "hold": []})),
        (json!(["IBAN-A", "IBAN-B"]), json!(["*"])),
        (json!({"who": ["a", "b"], "to": ["IBAN-A", "IBAN-B"]}), json!({"who": ["b", "a"], "to": ["*", "*"]})),
        (json!({"note": "", "iban": "IBAN-A"}), json!({"note": "*", "iban": "*"})),
    ] {
        let result = edited(&old, edit.clone());
        assert!(
            result.as_ref().is_err_and(|why| why.starts_with("body") && !why.contains("IBAN")),
            "{edit}: {result:?}"
        );
    }
}
