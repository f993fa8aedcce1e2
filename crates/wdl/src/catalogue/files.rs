//! The `FileSystem` service provider.

use super::fields::{
    FREQUENCY, INTERVAL, RETRY_POLICY, SCHEDULE, SPLIT_ON, START_TIME, TIME_ZONE, optional, output, required,
};
use super::provider::{CONNECTION, provided, repeatable};
use super::{Control, Entry, Field, Output, Role};

const FILE: Field = required("/inputs/parameters/filePath", "File", Control::Text).help("From the connection's root.");
const FOLDER: Field =
    required("/inputs/parameters/folderPath", "Folder", Control::Text).help("From the connection's root.");
const CONTENT: Field = optional("/inputs/parameters/body", "Content", Control::Any);
const READING: &[Field] = &[
    CONNECTION,
    FILE,
    optional("/inputs/parameters/inferContentType", "Infer the content type", Control::Any)
        .help("With `false`, the content is binary whatever the file's name."),
    RETRY_POLICY,
];

const NAME: Output = output("/body/name", "The file's name");
const PATH: Output = output("/body/path", "Its path from the connection's root");
const SIZE: Output = output("/body/size", "Its size in bytes");
const METADATA: &[Output] = &[
    NAME,
    PATH,
    SIZE,
    output("/body/contentType", "The media type that its name suggests"),
    output("/body/createdTime", "When it was made"),
    output("/body/lastUpdatedTime", "When it was last written"),
];

const fn watching(entry: Entry) -> Entry {
    Entry {
        role: Role::Polling,
        icon: "folder-input",
        fields: const {
            &[
                CONNECTION,
                FOLDER,
                FREQUENCY,
                INTERVAL,
                SPLIT_ON,
                optional("/inputs/parameters/maxFileCount", "Most files", Control::Integer)
                    .help("For one poll, from 1 to 100."),
                optional("/inputs/parameters/oldFileCutOffTimestamp", "Ignore files before", Control::Timestamp),
                START_TIME,
                TIME_ZONE,
                SCHEDULE,
            ]
        },
        outputs: METADATA,
        options: &["SingleInstance"],
        ..entry
    }
}

const fn reading(entry: Entry) -> Entry {
    Entry {
        help: "Reads a file. If it is the one that started the run, gives the content that the trigger saw.",
        icon: "file-text",
        fields: READING,
        outputs: const { &[output("/body", "The file's content")] },
        ..repeatable(entry)
    }
}

const fn writing(entry: Entry) -> Entry {
    Entry { fields: &[CONNECTION, FILE, CONTENT, RETRY_POLICY], outputs: &[NAME, PATH, SIZE], ..repeatable(entry) }
}

pub(super) const TRIGGERS: &[Entry] = &[
    Entry {
        help: "Looks in a folder for new files. The body lists them; with `splitOn`, each starts a run.",
        ..watching(provided!(
            "FileSystem",
            "whenFilesAreAdded",
            "When a file is added",
            r#""folderPath":"""#,
            r#""kind":"Polling","recurrence":{"frequency":"Second","interval":10},"splitOn":"@triggerOutputs()?['body']""#
        ))
    },
    Entry {
        help: "Looks in a folder for new and changed files. The body lists them; with `splitOn`, each starts a run.",
        ..watching(provided!(
            "FileSystem",
            "whenFilesAreAddedOrModified",
            "When a file is added or changed",
            r#""folderPath":"""#,
            r#""kind":"Polling","recurrence":{"frequency":"Second","interval":10},"splitOn":"@triggerOutputs()?['body']""#
        ))
    },
];

pub(super) const ACTIONS: &[Entry] = &[
    reading(provided!("FileSystem", "getFileContentV2", "Read file", r#""filePath":"""#)),
    Entry {
        superseded: true,
        ..reading(provided!("FileSystem", "getFileContent", "Get file content", r#""filePath":"""#))
    },
    Entry {
        help: "Gives a file's size and times.",
        icon: "file-search",
        fields: &[CONNECTION, FILE, RETRY_POLICY],
        outputs: METADATA,
        ..repeatable(provided!("FileSystem", "getFileMetadata", "Get file metadata", r#""filePath":"""#))
    },
    Entry {
        help: "Writes a file, in place of any of the same name.",
        icon: "file-plus",
        ..writing(provided!("FileSystem", "createFile", "Create file", r#""filePath":"","body":"""#))
    },
    Entry {
        help: "Replaces a file's content.",
        icon: "file-pen",
        ..writing(provided!("FileSystem", "updateFile", "Update file", r#""filePath":"","body":"""#))
    },
    Entry {
        help: "Adds to the end of a file.",
        icon: "file-pen",
        fields: &[
            CONNECTION,
            FILE,
            Field { required: true, ..CONTENT },
            optional("/inputs/parameters/createFileIfNotPresent", "Create the file if it is missing", Control::Boolean),
            RETRY_POLICY,
        ],
        ..provided!("FileSystem", "appendFile", "Append to file", r#""filePath":"","body":"""#)
    },
    Entry {
        help: "Deletes a file. On a resubmit it succeeds if the run's file has gone already.",
        icon: "file-x",
        fields: &[
            CONNECTION,
            FILE,
            optional("/inputs/parameters/skipIfFileNotPresent", "Succeed if the file is missing", Control::Boolean),
            RETRY_POLICY,
        ],
        ..repeatable(provided!("FileSystem", "deleteFile", "Delete file", r#""filePath":"""#))
    },
    Entry {
        help: "Copies a file to another path of the same connection.",
        icon: "files",
        fields: &[
            CONNECTION,
            required("/inputs/parameters/source", "From", Control::Text),
            required("/inputs/parameters/destination", "To", Control::Text),
            optional("/inputs/parameters/overwrite", "Replace a file that is there", Control::Boolean),
            RETRY_POLICY,
        ],
        ..provided!("FileSystem", "copyFile", "Copy file", r#""source":"","destination":"""#)
    },
    Entry {
        help: "Gives a file another name. On a resubmit it succeeds if the run's file has been renamed already.",
        icon: "file-pen",
        fields: &[CONNECTION, FILE, required("/inputs/parameters/newName", "New name", Control::Text), RETRY_POLICY],
        ..repeatable(provided!("FileSystem", "renameFile", "Rename file", r#""filePath":"","newName":"""#))
    },
    Entry {
        help: "Lists the files and folders in a folder.",
        icon: "folder-open",
        fields: &[
            CONNECTION,
            FOLDER,
            optional("/inputs/parameters/enableRecursiveListing", "Include subfolders", Control::Boolean),
            RETRY_POLICY,
        ],
        outputs: &[output("/body", "An array of `name`, `path`, `isFolder`, `createdTime` and `lastUpdatedTime`")],
        ..repeatable(provided!("FileSystem", "listFolder", "List folder", r#""folderPath":"""#))
    },
    Entry {
        help: "Unpacks a ZIP archive into a folder.",
        icon: "file-archive",
        fields: &[
            CONNECTION,
            FOLDER,
            optional("/inputs/parameters/filePath", "Archive", Control::Text).help("The path of the ZIP file."),
            CONTENT.help("The archive itself, in place of a path."),
            optional(
                "/inputs/parameters/overwrite",
                "If a file exists",
                Control::Choice(&["Fail", "Skip", "Overwrite"]),
            ),
            RETRY_POLICY,
        ],
        outputs: &[output("/body", "The files that were written")],
        ..provided!("FileSystem", "extractArchive", "Extract archive", r#""folderPath":"","filePath":"""#)
    },
];
