//! Windows time zones.

use std::sync::LazyLock;

use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};

use super::{Kind, Moment};
use crate::Error;
use crate::error::{Result, fail, quoted};

/// Names that Windows still takes, though it no longer offers them.
const RETIRED: [(&str, &str); 2] =
    [("Kamchatka Standard Time", "Asia/Kamchatka"), ("Mid-Atlantic Standard Time", "Etc/GMT+2")];

static RULES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

/// The zone with this Windows or IANA name, in any letter case. The host's own zone files play no part.
pub fn zone(name: &str) -> Option<TimeZone> {
    let windows = windows_zones().find(|(known, _)| known.eq_ignore_ascii_case(name));
    RULES.get(windows.map_or(name, |(_, iana)| iana)).ok().filter(|zone| !zone.is_unknown())
}

/// Every name that [`zone`] knows.
pub fn zone_names() -> &'static [String] {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let windows = windows_zones().map(|(name, _)| name.to_owned());
        windows.chain(RULES.available().map(|name| name.to_string())).collect()
    });
    &NAMES
}

/// Each Windows name with its IANA name.
fn windows_zones() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../../data/zones.tsv").lines().filter_map(|line| line.split_once('\t')).chain(RETIRED)
}

fn required(name: &str) -> Result<TimeZone> {
    zone(name).ok_or_else(|| {
        Error::new(format!("{} is not a time zone; write one such as 'W. Europe Standard Time'", quoted(name)))
    })
}

fn is_utc(name: &str) -> bool {
    name.eq_ignore_ascii_case("UTC")
}

impl Moment {
    /// What the clocks of a zone show at this moment in UTC.
    pub fn in_zone(self, name: &str) -> Result<Self> {
        let zone = required(name)?;
        // Timestamps end a day before dates do, and no zone changes its offset on that day.
        let instant = Offset::UTC.to_timestamp(self.clock).unwrap_or(jiff::Timestamp::MAX);
        let kind = if is_utc(name) { Kind::Utc } else { Kind::Unspecified };
        Self::new(self.clock.checked_add(zone.to_offset(instant).duration_since(Offset::UTC)), kind)
    }

    /// The moment in UTC at which the clocks of a zone show this.
    pub fn into_utc(self, name: &str) -> Result<Self> {
        let zone = required(name)?;
        if self.kind != Kind::Unspecified && !is_utc(name) {
            fail!("the timestamp has a zone of its own, so it can't also be in {}", quoted(name));
        }
        let offset = match zone.to_ambiguous_timestamp(self.clock).offset() {
            // A time that occurs twice is taken as standard time, which is the second.
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { after: offset, .. } => offset,
            AmbiguousOffset::Gap { .. } => fail!("the clocks of {} skip that time", quoted(name)),
        };
        Self::new(self.clock.checked_sub(offset.duration_since(Offset::UTC)), Kind::Utc)
    }
}
