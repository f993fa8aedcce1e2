use std::sync::Arc;

use expr::Value;

#[test]
fn json_keeps_key_order_and_number_kinds_and_the_last_duplicate() {
    let value = Value::parse(r#"{"b": 2, "a": 2.0, "b": [1e21, 0.00001, null]}"#).unwrap();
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
    assert!(Value::parse(&nested(100_000)).is_err());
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

#[test]
fn a_number_keeps_its_digits() {
    let long =
        "[-9223372036854775809,340282366920938463463374607431768211455,99999999999999.99,0.1234567890123456789,1e-400]";
    assert_eq!(Value::parse(long).unwrap().to_json(), long);
    assert_eq!(Value::parse("-.1234567890123456789").unwrap().to_json(), "-0.1234567890123456789");
    for float in [0.1 + 0.2, f64::MAX, f64::MIN_POSITIVE, -2.225_073_858_507_2e-300, 5e-324, 0.0] {
        assert_eq!(Value::parse(&format!("{float:e}")), Ok(Value::Float(float)));
    }
    assert_eq!(Value::parse("1.50000000000000000000"), Ok(Value::Float(1.5)));
}

#[test]
fn a_document_that_is_cut_short_anywhere_is_refused() {
    let whole = "{a: [1, -2.5e3, 'é\\'', \"\\ud83d\\ude00\", null, NaN, , {}], /* c */ \"b\": true // d\n}";
    assert!(Value::parse(whole).is_ok());
    for (end, _) in whole.char_indices() {
        assert!(Value::parse(&whole[..end]).is_err(), "{}", &whole[..end]);
    }
    assert_eq!(Value::parse("[1,\n é").unwrap_err().to_string(), "expected a value at line 2 column 2");
}

#[test]
fn strict_json_reads_as_it_does_elsewhere_and_nothing_else_panics() {
    let pieces =
        Vec::from_iter(r#"[ ] { } , : " "a" "k": ' \ \u \ud83d \ude00 \n 1 -2.5 e 7 é / * null true"#.split(' '));
    let (rng, mut strict) = (&mut fastrand::Rng::with_seed(1), 0);
    for _ in 0..200_000 {
        let text = String::from_iter((0..rng.usize(1..8)).map(|_| *rng.choice(&pieces).unwrap()));
        let read = Value::parse(&text);
        if let Ok(expected) = serde_json::from_str::<serde_json::Value>(&text) {
            assert_eq!(read.map(Value::rounded), Ok(Value::from(&expected)), "{text}");
            strict += 1;
        }
    }
    assert!(strict > 1000);
}
