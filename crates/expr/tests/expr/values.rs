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

#[test]
fn an_object_that_was_measured_counts_in_full_wherever_it_goes() {
    let wrapped = |value: &Value, levels| (0..levels).fold(value.clone(), |inner, _| Value::object([("in", inner)]));
    let deep = wrapped(&Value::Null, 100);
    deep.check_limits().unwrap();
    wrapped(&deep, 12).check_limits().unwrap();
    assert!(wrapped(&deep, 13).check_limits().unwrap_err().to_string().contains("nested more than 112"));

    let megabyte = Value::object([("text", "x".repeat(1 << 20).into())]);
    Value::array(vec![megabyte.clone(); 199]).check_limits().unwrap();
    assert!(Value::array(vec![megabyte; 200]).check_limits().unwrap_err().to_string().contains("larger than"));
}

#[test]
fn an_object_that_has_changed_is_measured_again() {
    let deepest = (0..112).fold(Value::Null, |inner, _| Value::array([inner]));
    let changed = |value: Value, change: &dyn Fn(&mut expr::Object)| {
        let Value::Object(mut object) = value else { panic!("not an object") };
        change(Arc::make_mut(&mut object));
        Value::Object(object)
    };
    let measured = |member: &Value| Some(Value::object([("a", member.clone())])).filter(|it| it.check_limits().is_ok());
    let small = || measured(&Value::Null).unwrap();
    assert!(changed(small(), &|object| object.insert("b", deepest.clone())).check_limits().is_err());
    assert!(changed(small(), &|object| object.set("A", deepest.clone())).check_limits().is_err());

    let emptied = changed(measured(&deepest.as_array().unwrap()[0]).unwrap(), &|object| _ = object.remove("a"));
    Value::array([emptied]).check_limits().unwrap();
}
