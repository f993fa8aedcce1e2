//! An expression prints as text that parses to the same thing, and evaluating it never panics.

#![no_main]

use expr::Context;
use jiff::Timestamp;

struct Epoch;

impl Context for Epoch {
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(parsed) = wdl::syntax::parse(text) {
        let printed = parsed.to_string();
        assert_eq!(wdl::syntax::parse(&printed).map(|again| again.to_string()).ok(), Some(printed));
    }
    for template in [text.to_owned(), format!("@{text}")] {
        _ = expr::evaluate(&template.into(), &Epoch).map(|value| value.to_json());
    }
});
