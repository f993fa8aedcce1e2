//! The `FileSystem` service provider: a [file store](crate::file_store) in a folder of this machine.

mod append;
mod folders;
mod mount;
mod writers;

use std::sync::Arc;
use std::time::SystemTime;

use engine::Services;
use engine::connector::{Call, Outcome, Tested};
use expr::time::parse_timestamp;
use serde::Deserialize;

pub use self::folders::Folders;
use self::mount::Mount;
use crate::connector::{Clients, Connector, Result, TimeLimit};
use crate::file_store::archive::{self, Overwrite};
use crate::file_store::error::{self, classified};
use crate::file_store::path::FilePath;
use crate::file_store::store::FileStore;
use crate::file_store::trigger::{self, MOST_FILES, Watch};
use crate::file_store::{self, Client, Step, Task, growth, reading, removal, writing};
use crate::parameters::{Content, Invalid};
use crate::reach::Dialer;

#[derive(Clone)]
pub struct FileSystem {
    folders: Folders,
    services: Services,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    mount_path: String,
}

/// A connection's folder. Each call opens it anew, since a share may be mounted again at any time.
pub struct Folder {
    file_system: FileSystem,
    mount_path: String,
}

#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Trigger {
    #[serde(alias = "whenFilesAreAddedOrModified")]
    WhenFilesAreAdded { folder_path: String, max_file_count: Option<u64>, old_file_cut_off_timestamp: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Action {
    #[serde(rename = "getFileContent", alias = "getFileContentV2")]
    Read {
        file_path: String,
        infer_content_type: Option<bool>,
    },
    GetFileMetadata {
        file_path: String,
    },
    ListFolder {
        folder_path: String,
        enable_recursive_listing: Option<bool>,
    },
    CreateFile {
        file_path: String,
        body: Option<Content>,
    },
    UpdateFile {
        file_path: String,
        body: Option<Content>,
    },
    CopyFile {
        source: String,
        destination: String,
        overwrite: Option<bool>,
    },
    AppendFile {
        file_path: String,
        body: Content,
        create_file_if_not_present: Option<bool>,
    },
    DeleteFile {
        file_path: String,
        skip_if_file_not_present: Option<bool>,
    },
    RenameFile {
        file_path: String,
        new_name: String,
    },
    ExtractArchive {
        folder_path: String,
        file_path: Option<String>,
        body: Option<Content>,
        overwrite: Option<Overwrite>,
    },
}

impl FileSystem {
    pub fn new(folders: Folders, services: Services) -> Self {
        Self { folders, services }
    }
}

impl Connector for FileSystem {
    type Config = Config;
    type Client = Folder;
    type Action = Action;
    type Trigger = Trigger;

    /// A thread that a share has blocked can't be stopped, and giving it up would only add another.
    const TIME_LIMIT: Option<TimeLimit> = None;

    fn client(&self, Config { mount_path }: Config, _: Dialer) -> Result<Folder> {
        folders::check_is_local(&mount_path)?;
        Ok(Folder { file_system: self.clone(), mount_path })
    }

    async fn test(&self, folder: Arc<Folder>) -> Result<Tested> {
        let read = move || {
            let mount = folder.open()?;
            let entries = mount.entries(&FilePath::default())?.len();
            Ok(Tested::Works(format!("{} can be read. Files and folders in it: {entries}.", mount.root.display())))
        };
        Ok(file_store::blocking(read).await?)
    }

    async fn poll(&self, folder: Arc<Folder>, trigger: Trigger, call: Call) -> Result<Outcome> {
        let Trigger::WhenFilesAreAdded { folder_path, max_file_count, old_file_cut_off_timestamp } = trigger;
        let most_files = match max_file_count.unwrap_or(MOST_FILES) {
            count @ 1..=MOST_FILES => count as usize,
            _ => return Err(Invalid::new("maxFileCount", format_args!("must be 1 to {MOST_FILES}")).into()),
        };
        let parse = |text: String| {
            let time = parse_timestamp(&text).ok().and_then(|time| SystemTime::try_from(time).ok());
            time.ok_or_else(|| Invalid::new("oldFileCutOffTimestamp", "must be a time such as 2026-01-31T08:00:00"))
        };
        let cut_off = old_file_cut_off_timestamp.map(parse).transpose()?;
        trigger::poll(folder, Watch { folder: folder_path, most_files, cut_off }, call).await.map_err(classified)
    }

    async fn act(&self, folder: Arc<Folder>, action: Action, call: Call) -> Result<Outcome> {
        file_store::act(folder, call, move |task, mount| action.step(task, mount)).await.map_err(classified)
    }

    async fn confirm(&self, folders: Clients<'_, Folder>, call: Call) -> Result<Outcome> {
        Ok(growth::confirm(folders, self.services.clone(), call).await?)
    }
}

impl Client for Folder {
    type Store = Mount;

    fn open(&self) -> error::Result<Mount> {
        self.file_system.folders.open(&self.mount_path)
    }

    fn services(&self) -> &Services {
        &self.file_system.services
    }
}

impl Action {
    fn step(&self, task: &mut Task, mount: &Mount) -> error::Result<Step> {
        let (is_set, value) =
            (|flag: &Option<bool>| *flag == Some(true), |body: &Option<Content>| body.clone().map(|it| it.0));
        match self {
            Self::Read { file_path, infer_content_type } => {
                reading::content(task, file_path, infer_content_type.unwrap_or(true))
            }
            Self::GetFileMetadata { file_path } => reading::metadata(task, file_path),
            Self::ListFolder { folder_path, enable_recursive_listing } => {
                reading::list(task, folder_path, is_set(enable_recursive_listing))
            }
            Self::CreateFile { file_path, body } => writing::create(task, file_path, &value(body).unwrap_or_default()),
            Self::UpdateFile { file_path, body } => writing::update(task, file_path, &value(body).unwrap_or_default()),
            Self::CopyFile { source, destination, overwrite } => {
                writing::copy(task, source, destination, is_set(overwrite))
            }
            Self::AppendFile { file_path, body, create_file_if_not_present } => {
                append::append(task, mount, file_path, &body.0, is_set(create_file_if_not_present))
            }
            Self::DeleteFile { file_path, skip_if_file_not_present } => {
                removal::delete(task, file_path, is_set(skip_if_file_not_present))
            }
            Self::RenameFile { file_path, new_name } => removal::rename(task, file_path, new_name),
            Self::ExtractArchive { folder_path, file_path, body, overwrite } => {
                let overwrite = overwrite.unwrap_or(Overwrite::Fail);
                archive::extract(task, folder_path, file_path.as_deref(), value(body).as_ref(), overwrite)
            }
        }
    }
}
