//! No `$filter` makes its parser panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(filter) = text.parse::<api::odata::Filter>() {
        filter.matches(wdl::Status::Failed, filter.since);
    }
});
