//! Finding runs by text. Ended runs are in a trigram index; open runs, whose text still grows, are scanned.

use sqlx::{AssertSqlSafe, SqliteConnection};
use wdl::Status;

use super::bulk_insert::insert;
use super::id_list;
use super::matching::Scope;
use crate::{DispositionKind, Result, RunFilter, RunWrite};

/// How much of each value can be searched.
const MOST_CHARACTERS: usize = 1000;
const TRIGRAM: usize = 3;

/// A short word for each filter that could otherwise discard most of the matches of a common text, one look-up at a
/// time. [`fts_query`] asks for the same words.
const FACETS: &str =
    "format('w%dw v%dv %.3s%s', workflow_id, version_id, status, iif(disposition = 'Resubmitted', ' Res', ''))";

pub async fn index(connection: &mut SqliteConnection, writes: &[&RunWrite]) -> Result<()> {
    let texts: Vec<(&RunWrite, String)> = writes.iter().filter_map(|write| Some((*write, text_of(write)?))).collect();
    insert(connection, "INSERT INTO open_run_text (run_id, text) ", &texts, |row, (write, text)| {
        row.push_bind(write.run.0).push_bind(text);
    })
    .await?;

    let with_text = texts.iter().map(|(write, _)| *write);
    let with_past = writes.iter().copied().filter(|write| write.new_run().is_none());
    let ended = with_text.chain(with_past).filter(|write| write.ending().is_some());
    let move_text = format!(
        "INSERT INTO run_search (rowid, text, facets)
         SELECT run_id, group_concat(text, ''), {FACETS} FROM open_run_text CROSS JOIN runs USING (run_id)
         WHERE open_run_text.run_id IN (SELECT value FROM json_each(?1)) GROUP BY run_id;
         DELETE FROM open_run_text WHERE run_id IN (SELECT value FROM json_each(?1))"
    );
    execute_for(connection, move_text, ended.map(|write| write.run.0).collect()).await?;

    let resubmitted = writes.iter().filter_map(|write| Some(write.new_run()?.resubmission.as_ref()?.parent.0));
    let renew_facets = format!(
        "UPDATE run_search SET facets = (SELECT {FACETS} FROM runs WHERE run_id = run_search.rowid)
         WHERE rowid IN (SELECT value FROM json_each(?))"
    );
    execute_for(connection, renew_facets, resubmitted.collect()).await
}

async fn execute_for(connection: &mut SqliteConnection, statement: String, runs: Vec<i64>) -> Result<()> {
    if !runs.is_empty() {
        sqlx::query(AssertSqlSafe(statement)).bind(id_list(runs)).execute(connection).await?;
    }
    Ok(())
}

/// What a write adds to its run's text: each value between line breaks, so that no match spans two.
fn text_of(write: &RunWrite) -> Option<String> {
    let tracking_id = write.new_run().and_then(|new_run| new_run.tracking_id.as_ref());
    let cause = write.ending().and_then(|ending| ending.cause.as_ref());
    let cause = cause.into_iter().flat_map(|cause| cause.action.iter().chain([&cause.code, &cause.message]));
    let values = tracking_id.into_iter().chain(&write.tracked).chain(cause);
    let text = values.fold(String::new(), |text, value| text + "\n" + &fold(value));
    (!text.is_empty()).then(|| text + "\n")
}

fn fold(value: &str) -> String {
    let characters = value.trim().chars().take(MOST_CHARACTERS).flat_map(char::to_lowercase);
    characters.map(|character| if character.is_control() { ' ' } else { character }).collect()
}

/// What a run's text must contain. Less than a trigram can only be looked up as a whole value.
pub fn needle(search: &str) -> String {
    let folded = fold(search);
    if folded.chars().count() < TRIGRAM { format!("\n{folded}\n") } else { folded }
}

/// None when no ended run can match.
pub fn fts_query(needle: &str, filter: &RunFilter, scope: Scope) -> Option<String> {
    let ended = Status::ALL.into_iter().filter(|status| status.is_final() && filter.admits(*status));
    let statuses: Vec<&str> = ended.map(|status| &status.as_str()[..TRIGRAM]).collect();
    let resubmitted = filter.disposition == Some(Some(DispositionKind::Resubmitted));
    let facets = [
        scope.version.map(|version| format!("v{version}v")).or(scope.workflow.map(|workflow| format!("w{workflow}w"))),
        filter.narrows_status().then(|| format!("({})", statuses.join(" OR "))),
        resubmitted.then(|| "Res".to_owned()),
    ];
    let text = format!("text: \"{}\"", needle.replace('"', "\"\""));
    let query = facets.into_iter().flatten().fold(text, |query, facet| format!("{query} AND facets: {facet}"));
    (!statuses.is_empty()).then_some(query)
}
