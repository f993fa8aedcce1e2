use std::sync::Arc;

use expr::Value;

#[test]
fn json_keeps_key_order_and_number_kinds_and_the_last_duplicate() {
    let value = Value::from_json(br#"{"b": 2, "a": 2.0, "b": [1e21, 0.00001, null]}"#).unwrap();
    assert_eq!(value.to_json(), r#"{"b":[1E+21,1E-05,null],"a":2.0}"#);
    assert_eq!(Value::from(&serde_json::Value::from(&value)), value);
}

#[test]
fn rows_share_their_keys() {
    let rows = Value::parse(&format!("[{}]", [r#"{"id": 1}"#; 100].join(","))).unwrap();
    let key = |row: usize| rows.as_array().unwrap()[row].as_object().unwrap().iter().next().unwrap().0.clone();
    assert!(Arc::ptr_eq(&key(98), &key(99)));
}

#[test]
fn a_document_from_outside_is_at_most_a_hundred_deep() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(Value::parse(&nested(100)).is_ok());
    assert!(Value::parse(&nested(101)).unwrap_err().to_string().contains("nested more than 100"));
    assert!(Value::from_json(nested(100_000).as_bytes()).is_err());
}

#[test]
fn a_large_object_finds_members_after_a_removal() {
    let mut object: expr::Object = (0..100).map(|n| (format!("key{n}").into(), Value::Integer(n))).collect();
    assert_eq!(object.remove("KEY3"), Some(Value::Integer(3)));
    assert_eq!((object.get("key3"), object.get("key99")), (None, Some(&Value::Integer(99))));
}
