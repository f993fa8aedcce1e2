//! Locales: the names, patterns and separators that .NET has for each. `data/README.md` says where they come from.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::error::{Result, fail, quoted};

/// By name in lower case. A line is parsed when its locale is first asked for.
static LOCALES: LazyLock<HashMap<String, Locale>> = LazyLock::new(|| {
    let lines = include_str!("../data/cultures.tsv").lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(name, fields)| (name.to_ascii_lowercase(), Locale { fields, culture: OnceLock::new() })).collect()
});

struct Locale {
    /// A JSON object of what differs from the locale that this one extends.
    fields: &'static str,
    culture: OnceLock<Box<Culture>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Culture {
    pub months: [String; 12],
    pub short_months: [String; 12],
    /// Many languages inflect a month's name when it stands with a day.
    pub months_after_day: [String; 12],
    pub short_months_after_day: [String; 12],
    /// From Sunday.
    pub days: [String; 7],
    pub short_days: [String; 7],
    /// AM and PM.
    pub day_halves: [String; 2],
    pub era: String,
    pub date_separator: String,
    pub time_separator: String,
    pub short_date: String,
    pub long_date: String,
    pub short_time: String,
    pub long_time: String,
    pub month_day: String,
    pub year_month: String,
    pub minus: String,
    pub point: String,
    pub group: String,
    /// From the right. The last size repeats.
    pub group_sizes: Vec<usize>,
    pub percent_sign: String,
    /// A positive and a negative amount, with `1` where the digits go.
    pub percent: [String; 2],
    pub currency: [String; 2],
    pub currency_digits: usize,
    pub currency_point: String,
    pub currency_group: String,
}

impl Culture {
    pub fn invariant() -> &'static Self {
        Self::load("")
    }

    /// en-US, which Azure uses when an expression names no locale.
    pub fn english() -> &'static Self {
        Self::load("en-us")
    }

    /// A known language with an unknown region or variant gets the language's own conventions.
    pub fn named(name: &str) -> Result<&'static Self> {
        let lower = name.to_ascii_lowercase().replace('_', "-");
        let is_subtag =
            |tag: &str| (1..=8).contains(&tag.len()) && tag.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let known = lineage(&lower).next().unwrap_or_default();
        if !name.is_empty() && (known.is_empty() || !lower.split('-').all(is_subtag)) {
            fail!("{} is not a known locale; write one such as 'en-GB'", quoted(name));
        }
        Ok(Self::load(known))
    }

    fn load(name: &str) -> &'static Self {
        LOCALES[name].culture.get_or_init(|| {
            let mut fields = Map::new();
            for ancestor in lineage(name) {
                let own: Map<_, _> = serde_json::from_str(LOCALES[ancestor].fields).expect("the table holds JSON");
                own.into_iter().for_each(|(key, value)| _ = fields.entry(key).or_insert(value));
            }
            serde_json::from_value(Json::Object(fields)).expect("the invariant culture has every field")
        })
    }

    /// Every way to write each month, with its number.
    pub fn month_names(&self) -> impl Iterator<Item = (&str, i8)> {
        [&self.months, &self.months_after_day, &self.short_months, &self.short_months_after_day]
            .into_iter()
            .flat_map(|names| names.iter().map(String::as_str).zip(1..))
    }

    /// Every way to write each day, with its number from Sunday as 0.
    pub fn day_names(&self) -> impl Iterator<Item = (&str, i8)> {
        [&self.days, &self.short_days].into_iter().flat_map(|names| names.iter().map(String::as_str).zip(0..))
    }
}

/// The known locales that a name extends, from itself to the invariant one.
fn lineage(name: &str) -> impl Iterator<Item = &str> {
    let prefixes = name.rmatch_indices('-').map(|(end, _)| &name[..end]);
    [name].into_iter().chain(prefixes).chain([""]).filter(|name| LOCALES.contains_key(*name))
}
