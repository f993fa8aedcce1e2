//! Times in the viewer's zone. The server doesn't know that zone, so times are in UTC until the page is hydrated.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use leptos::prelude::*;

use crate::format;

const TICK: Duration = Duration::from_secs(15);

/// The viewer's clock.
#[derive(Clone, Copy)]
pub struct Clock(RwSignal<Option<Timestamp>>);

impl Clock {
    pub(crate) fn provide() {
        let now = RwSignal::new(None);
        provide_context(Self(now));
        Effect::new(move || {
            let tick = move || now.set(Some(Timestamp::now()));
            tick();
            set_interval(tick, TICK);
        });
    }

    pub fn expect() -> Self {
        expect_context()
    }

    /// Moves on every few seconds. Nothing until the page is hydrated.
    pub fn now(self) -> Option<Timestamp> {
        self.0.get()
    }

    pub fn today(self) -> Option<DateTime> {
        self.now().map(|now| self.local(now))
    }

    pub fn local(self, at: Timestamp) -> DateTime {
        self.now().and_then(|_| browser_offset(at)).unwrap_or(Offset::UTC).to_datetime(at)
    }

    /// `14:02:11`, with the day unless it is today.
    pub fn moment(self, at: Timestamp) -> String {
        let zone = if self.now().is_some() { "" } else { " UTC" };
        format::moment(self.local(at), self.today()) + zone
    }
}

fn browser_offset(at: Timestamp) -> Option<Offset> {
    let minutes_behind = js_sys::Date::new(&(at.as_millisecond() as f64).into()).get_timezone_offset();
    Offset::from_seconds(-(minutes_behind * 60.0) as i32).ok()
}

#[component]
pub fn Time(
    at: Timestamp,
    /// Says "3 min ago" for the last day.
    #[prop(optional)]
    relative: bool,
) -> impl IntoView {
    let clock = Clock::expect();
    let text = move || {
        let age = clock.now().filter(|_| relative).and_then(|now| format::age(now.duration_since(at)));
        age.unwrap_or_else(|| clock.moment(at))
    };
    let exact = move || format!("{}\n{at}", format::moment(clock.local(at), None));
    view! { <time datetime=at.to_string() title=exact>{text}</time> }
}
