//! The files that commands are given.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use expr::Value;
use wdl::{Loaded, Problem};

use crate::project::WORKFLOW;

#[derive(clap::Args)]
pub struct BodyArgs {
    /// The file that holds the trigger's body, or - for standard input
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,

    /// The body's type [default: by the extension for .xml, .csv and .txt, otherwise application/json]
    #[arg(long, value_name = "TYPE", requires = "body")]
    content_type: Option<String>,
}

impl BodyArgs {
    /// The outputs of a Request trigger that was sent the body.
    pub fn trigger_outputs(&self) -> Result<expr::Object> {
        let (mut headers, mut body) = (expr::Object::default(), None);
        if let Some(file) = &self.body {
            let content_type = self.content_type.as_deref().unwrap_or_else(|| usual_type(file));
            let bytes = read_or_stdin(file).with_context(|| format!("cannot read the body {}", file.display()))?;
            body = expr::content::decode(Some(content_type), &bytes).with_context(|| {
                format!("cannot read {} as {content_type} (--content-type names another)", file.display())
            })?;
            headers.insert("Content-Type", content_type.into());
        }
        let members = [("headers", Some(Value::from(headers))), ("body", body)];
        Ok(members.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect())
    }
}

fn usual_type(file: &Path) -> &'static str {
    match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("xml") => "application/xml",
        Some("csv") => "text/csv",
        Some("txt") => "text/plain",
        _ => "application/json",
    }
}

fn read_or_stdin(file: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file == "-" { io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { fs::read(file) }
}

pub fn read_text_or_stdin(file: &Path) -> Result<String> {
    let unreadable = || format!("cannot read {}", file.display());
    let bytes = read_or_stdin(file).with_context(unreadable)?;
    Ok(expr::content::decode_text("", &bytes).with_context(unreadable)?.into_owned())
}

pub fn read_text(file: &Path) -> Result<String, Problem> {
    wdl::decode(
        &fs::read(file).map_err(|error| Problem::error("UnreadableFile", "", format!("Can't read it: {error}.")))?,
    )
}

/// The workflows in a file of any shape.
pub fn load(file: &Path) -> Result<Vec<Loaded>, Problem> {
    wdl::load(&read_text(file)?, &default_name(file))
}

/// A `workflow.json` is named after its folder, and any other file after itself.
pub fn default_name(file: &Path) -> String {
    let name = match workflow_folder(file) {
        Some(folder) => folder.file_name().map(ToOwned::to_owned),
        None => file.file_stem().map(ToOwned::to_owned),
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

pub fn workflow_folder(file: &Path) -> Option<PathBuf> {
    file.file_name().filter(|name| name.eq_ignore_ascii_case(WORKFLOW))?;
    let folder = std::path::absolute(file).ok()?.parent()?.to_owned();
    folder.canonicalize().ok()
}
