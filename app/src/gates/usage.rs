//! A gate's use over time: how many calls passed, and how long they had waited.

use std::sync::Arc;

use api::gate::{Activity, Usage};
use jiff::SignedDuration;
use leptos::prelude::*;

use crate::format;
use crate::widgets::{Clock, time_axis};

#[derive(Clone, Copy)]
struct Chart {
    title: &'static str,
    tone: &'static str,
    height: fn(&Usage) -> u64,
    describe: fn(&Usage) -> String,
}

const PASSES: Chart = Chart {
    title: "Calls passed",
    tone: "running",
    height: |usage| usage.passes,
    describe: |usage| format!("{}, at most {} at once", format::count(usage.passes, "call"), usage.most_held),
};
const WAITS: Chart = Chart {
    title: "Longest wait",
    tone: "waiting",
    height: |usage| usage.longest_wait_millis,
    describe: |usage| {
        let (longest, mean) = (usage.longest_wait_millis, usage.mean_wait_millis());
        format!("{}, and {} on average", format::milliseconds(longest), format::milliseconds(mean))
    },
};

pub(super) fn charts(activity: Signal<Arc<Activity>>) -> AnyView {
    let buckets = Memo::new(move |_| (activity.read().buckets.clone(), activity.read().bucket_seconds));
    let clock = Clock::expect();
    let both = move || {
        let (buckets, seconds) = buckets.get();
        [PASSES, WAITS].map(|chart| draw(chart, &buckets, SignedDuration::from_secs(seconds as i64), clock))
    };
    view! { <div class="columns halves">{both}</div> }.into_any()
}

fn draw(chart: Chart, buckets: &[Usage], width: SignedDuration, clock: Clock) -> AnyView {
    let describe =
        |usage: &Usage| if usage.passes == 0 { "No call passed".to_owned() } else { (chart.describe)(usage) };
    let mut total = Usage::default();
    buckets.iter().for_each(|bucket| total.add(bucket));
    let tallest = buckets.iter().map(chart.height).max().unwrap_or(0).max(1);
    let bar = |bucket: &Usage| {
        let style = format!("height: {}%", (chart.height)(bucket) * 100 / tallest);
        let title = format!("{}\n{}", clock.moment(bucket.start), describe(bucket));
        view! { <div title=title>{(bucket.passes > 0).then(|| view! { <i class=chart.tone style=style></i> })}</div> }
    };
    let starts: Vec<_> = buckets.iter().map(|bucket| bucket.start).collect();
    let axis = starts.last().map(|last| time_axis(&starts, last.checked_add(width).unwrap_or(*last), clock));
    view! {
        <section class="panel usage" aria-label=chart.title>
            <header><h2>{chart.title}</h2><span class="dim">{describe(&total)}</span></header>
            <div class="histogram">
                <div class="bars" role="img" aria-label=format!("{} over time", chart.title)>
                    {buckets.iter().map(bar).collect_view()}
                </div>
                <div class="axis" aria-hidden="true">{axis}</div>
            </div>
        </section>
    }
    .into_any()
}
