//! The first page: how things are going, and what needs a person.

mod activity;
mod failures;
mod workers;

use std::sync::Arc;

use api::filter::Filter;
use api::monitor::Overview;
use api::path;
use jiff::Timestamp;
use leptos::prelude::*;

use self::activity::{Activity, Waiting};
use self::failures::Failures;
use self::workers::{CutShort, NoActiveWorker};
use crate::client::Query;
use crate::queues::UnreceivedMessages;
use crate::url::{use_params, with_query};
use crate::widgets::{Clock, HistogramChart, PageHeader, Select, options};
use crate::{format, period, runs};

const DEFAULT_PERIOD: &str = "24h";

#[component]
pub fn OverviewPage() -> impl IntoView {
    let (params, clock) = (use_params(), Clock::expect());
    let last = Memo::new(move |_| params.get(period::PARAMETER).unwrap_or_else(|| DEFAULT_PERIOD.into()));
    let overview = Query::<Overview>::live(move || {
        path::overview(None, period::start(&last.read(), clock.now().unwrap_or_else(Timestamp::now)))
    });
    let on_change = move |last: String| params.set(&[(period::PARAMETER, &last)]);
    let on_pick = move |(since, until)| {
        params.go(&runs::href(&Filter { since: Some(since), until: Some(until), ..Filter::default() }))
    };

    let content = overview.view(move |overview| {
        let histogram = Signal::derive(move || Arc::new(overview.read().histogram.clone()));
        let unreceived = Memo::new(move |_| overview.read().unreceived.clone());
        view! {
            <UnreceivedMessages queues=unreceived />
            <div class="figures">{move || figures(&overview.get(), &last.get())}</div>
            <div class="panel chart"><HistogramChart histogram on_pick /></div>
            <CutShort overview />
            <Failures overview />
            <div class="columns uneven"><Activity overview last /><Waiting overview /></div>
        }
        .into_any()
    });
    view! {
        <PageHeader title="Overview">
            <div class="actions"><Select label="Period" options=options(period::choices()) value=last on_change /></div>
        </PageHeader>
        <div class="page-body"><NoActiveWorker />{content}</div>
    }
}

fn figures(overview: &Overview, last: &str) -> AnyView {
    let totals = overview.totals;
    let waiting = overview.waiting.iter().map(|group| group.count).sum();
    let alarm = if overview.attention > 0 { "failed" } else { "" };
    let in_period = (period::PARAMETER, last);
    let figures = [
        ("Needs attention", format::number(overview.attention), alarm, vec![("attention", "true")]),
        ("Runs", format::number(totals.total()), "", vec![in_period]),
        ("Failure rate", format::rate(totals.failure_rate()), "", vec![("status", "Failed,TimedOut"), in_period]),
        ("Waiting", format::number(waiting), "", vec![("status", "Waiting")]),
    ];
    let figure = |(label, value, tone, filter): (&'static str, String, &str, Vec<(&str, &str)>)| {
        let (class, href) = (format!("panel figure {tone}"), with_query("/runs", &filter));
        view! { <a class=class href=href><span>{label}</span><strong>{value}</strong></a> }
    };
    figures.map(figure).into_any()
}
