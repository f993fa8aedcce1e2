//! `rotate-key`. If it is cut short, running it again finishes it.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use engine::Keyring;
use jiff::Timestamp;

use super::data::{DataArgs, NEW_KEY, SECRET_KEY};
use super::output;

const PATIENCE: Duration = Duration::from_mins(1);

pub async fn run(data: DataArgs) -> Result<()> {
    let key_check = data.key_check().await?.context("there is no store here; give --data or --database")?;
    let is_given = |variable: &str| std::env::var_os(variable).is_some();
    let in_variables = is_given(SECRET_KEY.0);
    ensure!(is_given(NEW_KEY.0) == in_variables, "set both {} and {}, or neither", SECRET_KEY.0, NEW_KEY.0);

    let store = data.open_store(PATIENCE).await?;
    // The new key is on disk before the store depends on it.
    let new_key = data.secret(NEW_KEY)?;
    let keyring = match Keyring::open(&new_key, &key_check) {
        Ok(half_rotated) => half_rotated,
        Err(_) => Keyring::open(&data.secret_key().await?, &key_check)?.rotated(&new_key),
    };
    engine::reseal_store(&keyring, &*store).await?;
    let advice = if in_variables {
        format!("Give it to every worker as {}. Earlier backups still need the old one.", SECRET_KEY.0)
    } else {
        replace_key_file(&data).context("the store has its new key, but the key file is as it was: run this again")?
    };
    output::print([format!("Only the new key opens the store now. {advice}")])
}

fn replace_key_file(data: &DataArgs) -> Result<String> {
    let file = data.key_file()?;
    let old =
        file.with_file_name(format!("{}-until-{}", SECRET_KEY.1, Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
    if file.exists() {
        fs::rename(&file, &old)?;
    }
    fs::rename(file.with_file_name(NEW_KEY.1), &file)?;
    Ok(format!(
        "It is in {}: keep a copy elsewhere.\nEarlier backups need the old one: move {} away from here.",
        file.display(),
        old.display()
    ))
}
