//! No format string, locale, date or number makes a function panic. An input has one of each, on lines of their own.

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
    let mut lines = text.split('\n').map(|line| format!("'{}'", line.replace('\'', "''")));
    let [format, locale, date, number] = std::array::from_fn(|_| lines.next().unwrap_or("''".into()));
    for call in [
        format!("@formatDateTime({date}, {format}, {locale})"),
        format!("@parseDateTime({date}, {locale}, {format})"),
        format!("@parseDateTime({date}, {locale})"),
        format!("@convertFromUtc({date}, 'Pacific Standard Time', {format})"),
        format!("@formatNumber(float({number}, {locale}), {format}, {locale})"),
        format!("@formatNumber(decimal({number}), {format})"),
        format!("@formatNumber(int({number}), {format})"),
        format!("@formatTimeSpan({date}, {format}, {locale})"),
        format!("@guid({format})"),
    ] {
        _ = expr::evaluate(&call.into(), &Epoch);
    }
});
