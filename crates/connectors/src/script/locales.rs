//! What `locales.js` needs from outside a script: its tables, time zones, and the order of text.

use jiff::Timestamp;
use maps::collation::Collator;
use rquickjs::{Ctx, Function, Object};

/// Lines of locales and their JSON. `data/README.md` says where they come from.
const TABLES: &str = include_str!("../../data/locales.tsv");

/// Replaces the methods that take a locale. That takes time, so a script that names none of them is spared it.
pub fn install(ctx: &Ctx<'_>, code: &str) -> rquickjs::Result<()> {
    if !code.contains("ocale") {
        return Ok(());
    }
    let host = Object::new(ctx.clone())?;
    host.set("table", Function::new(ctx.clone(), table)?)?;
    host.set("offset", Function::new(ctx.clone(), offset)?)?;
    host.set("compare", Function::new(ctx.clone(), compare)?)?;
    ctx.eval::<Function, _>(include_str!("locales.js"))?.call((host,))
}

fn table(locale: String) -> Option<&'static str> {
    let mut lines = TABLES.lines().filter_map(|line| line.split_once('\t'));
    lines.find(|(locales, _)| locales.split(' ').any(|known| known == locale)).map(|(_, json)| json)
}

/// In seconds ahead of UTC.
fn offset(zone: String, milliseconds: f64) -> Option<i32> {
    let instant = Timestamp::from_millisecond(milliseconds as i64).unwrap_or(Timestamp::MAX);
    Some(expr::time::zone(&zone)?.to_offset(instant).seconds())
}

/// None if the order of the locale is not known.
fn compare(one: String, other: String, settings: Object<'_>) -> rquickjs::Result<Option<i32>> {
    let Some(mut collator) = Collator::of(&settings.get::<_, String>("locale")?) else { return Ok(None) };
    collator.is_numeric = settings.get("isNumeric")?;
    collator.ignores_punctuation = settings.get("ignoresPunctuation")?;
    collator.ignores_accents = settings.get("ignoresAccents")?;
    collator.ignores_case = settings.get("ignoresCase")?;
    collator.is_upper_first = settings.get::<_, Option<bool>>("isUpperFirst")?.unwrap_or(collator.is_upper_first);
    Ok(Some(collator.key(&one).cmp(&collator.key(&other)) as i32))
}
