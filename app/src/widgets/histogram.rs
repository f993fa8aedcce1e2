//! Runs over time, as stacked bars.

use std::sync::Arc;

use api::monitor::{Bucket, Counts, Histogram};
use jiff::{SignedDuration, Timestamp};
use leptos::prelude::*;

use super::Clock;
use crate::format;

const AXIS_STEPS: usize = 4;
/// A young history is drawn at the right of this many bars, so that a lone bar doesn't fill the chart.
const FEWEST_BARS: usize = 24;

#[component]
pub fn HistogramChart(
    histogram: Signal<Arc<Histogram>>,
    /// Called with the start and end of a bar that is clicked.
    #[prop(into)]
    on_pick: Callback<(Timestamp, Timestamp)>,
) -> impl IntoView {
    let clock = Clock::expect();
    let histogram = Memo::new(move |_| widened(&histogram.read()));
    let totals = Memo::new(move |_| {
        let mut totals = series(Counts::default());
        for bucket in &histogram.read().buckets {
            totals.iter_mut().zip(series(bucket.counts)).for_each(|(total, part)| total.count += part.count);
        }
        totals
    });
    let bars = move || {
        let histogram = histogram.get();
        let tallest = histogram.buckets.iter().map(|bucket| bucket.counts.total()).max().unwrap_or(0).max(1);
        let width = bar_width(&histogram);
        histogram.buckets.iter().map(|bucket| bar(*bucket, width, tallest, clock, on_pick)).collect_view()
    };
    let legend = move || {
        let entry = |Series { label, tone, count }| {
            view! { <span><i class=tone></i>{format!("{} {label}", format::number(count))}</span> }
        };
        totals.get().into_iter().filter(|series| series.count > 0).map(entry).collect_view()
    };
    view! {
        <figure class="histogram">
            <figcaption>
                {legend}
                {move || histogram.read().partial.then_some("Only the newest runs are counted")}
            </figcaption>
            <div class="bars" role="img" aria-label="Runs by start time">{bars}</div>
            <div class="axis" aria-hidden="true">{move || axis(&histogram.get(), clock)}</div>
        </figure>
    }
}

fn widened(histogram: &Histogram) -> Histogram {
    let mut histogram = histogram.clone();
    while histogram.buckets.len() < FEWEST_BARS
        && let Ok(start) = histogram.since.checked_sub(bar_width(&histogram))
    {
        histogram.since = start;
        histogram.buckets.insert(0, Bucket { start, counts: Counts::default() });
    }
    histogram
}

fn bar_width(histogram: &Histogram) -> SignedDuration {
    SignedDuration::from_secs(histogram.bucket_seconds as i64)
}

#[derive(Clone, Copy, PartialEq)]
struct Series {
    label: &'static str,
    tone: &'static str,
    count: u64,
}

/// From the bottom of a bar to its top.
fn series(counts: Counts) -> [Series; 4] {
    [
        Series { label: "succeeded", tone: "succeeded", count: counts.succeeded },
        Series { label: "cancelled", tone: "neutral", count: counts.cancelled },
        Series { label: "active", tone: "running", count: counts.open },
        Series { label: "failed", tone: "failed", count: counts.failed },
    ]
}

fn bar(
    Bucket { start, counts }: Bucket,
    width: SignedDuration,
    tallest: u64,
    clock: Clock,
    on_pick: Callback<(Timestamp, Timestamp)>,
) -> AnyView {
    let parts = series(counts).into_iter().filter(|series| series.count > 0);
    let lines = parts.clone().map(|series| format!("\n{} {}", format::number(series.count), series.label));
    let title = clock.moment(start) + &lines.collect::<String>();
    let part =
        |series: Series| view! { <i class=series.tone style=format!("height: {}%", series.count * 100 / tallest)></i> };
    let pick = move |_| on_pick.run((start, start.checked_add(width).unwrap_or(start)));
    view! { <div title=title on:click=pick>{parts.map(part).collect_view()}</div> }.into_any()
}

fn axis(histogram: &Histogram, clock: Clock) -> AnyView {
    let starts: Vec<_> = histogram.buckets.iter().map(|bucket| bucket.start).collect();
    time_axis(&starts, histogram.until, clock)
}

/// The labels under bars that begin at `starts`, the last of which ends at `until`.
pub fn time_axis(starts: &[Timestamp], until: Timestamp, clock: Clock) -> AnyView {
    let span = until.duration_since(*starts.first().unwrap_or(&until));
    let label = |step: usize| {
        let time = clock.local(*starts.get(starts.len() * step / AXIS_STEPS).unwrap_or(&until));
        let text = match span.as_hours() {
            ..=25 => format::minute(time),
            26..=96 => format!("{} {}", format::day(time, Some(time)), format::minute(time)),
            _ => format::day(time, Some(time)),
        };
        view! { <span>{text}</span> }
    };
    (0..=AXIS_STEPS).map(label).collect_view().into_any()
}
