//! The `FileSystem` service provider.

use icondata_lu as icons;

use super::connection_fields::field;
use super::fields::{FREQUENCY, INTERVAL, SCHEDULE, SPLIT_ON_BODY, START_TIME, TIME_ZONE, optional, output, required};
use super::provider::{operation, repeatable, superseded};
use super::{Control, Entry, Field, Holds, Output, Provider, Role};

pub(super) const PROVIDER: Provider = Provider {
    connection: &[
        field("/parameterValues/mountPath", "Root folder", Holds::Text).help("On the server. No path can leave it.")
    ],
    summary: &[FILE.path, FOLDER.path, "/inputs/parameters/destination"],
    triggers: TRIGGERS,
    actions: ACTIONS,
    ..Provider::service("FileSystem", "File system", icons::LuFilePen)
};

const FILE: Field = required("/inputs/parameters/filePath", "File", Control::Text).help("From the connection's root.");
const FOLDER: Field =
    required("/inputs/parameters/folderPath", "Folder", Control::Text).help("From the connection's root.");
const CONTENT: Field = optional("/inputs/parameters/body", "Content", Control::Any);
const WRITING: &[Field] = &[FILE, CONTENT.initially(r#""""#)];
const READING: &[Field] = &[
    FILE,
    optional("/inputs/parameters/inferContentType", "Infer the content type", Control::Any)
        .help("With `false`, the content is binary whatever the file's name."),
];
const WATCHING: &[Field] = &[
    FOLDER,
    FREQUENCY.initially(r#""Second""#),
    INTERVAL.initially("10"),
    SPLIT_ON_BODY,
    optional("/inputs/parameters/maxFileCount", "Most files", Control::Integer).help("For one poll, from 1 to 100."),
    optional("/inputs/parameters/oldFileCutOffTimestamp", "Ignore files before", Control::Timestamp),
    START_TIME,
    TIME_ZONE,
    SCHEDULE,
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
    Entry { role: Role::Polling, icon: icons::LuFolderInput, outputs: METADATA, options: &["SingleInstance"], ..entry }
}

const fn reading(entry: Entry) -> Entry {
    Entry {
        help: "Reads a file. If it is the one that started the run, gives the content that the trigger saw.",
        icon: icons::LuFileText,
        outputs: const { &[output("/body", "The file's content")] },
        ..repeatable(entry)
    }
}

const fn writing(entry: Entry) -> Entry {
    Entry { outputs: &[NAME, PATH, SIZE], ..repeatable(entry) }
}

const TRIGGERS: &[Entry] = &[
    Entry {
        help: "Looks in a folder for new files. The body lists them; with `splitOn`, each starts a run.",
        ..watching(operation("whenFilesAreAdded", "When a file is added", WATCHING))
    },
    Entry {
        help: "Looks in a folder for new and changed files. The body lists them; with `splitOn`, each starts a run.",
        ..watching(operation("whenFilesAreAddedOrModified", "When a file is added or changed", WATCHING))
    },
];

const ACTIONS: &[Entry] = &[
    reading(operation("getFileContentV2", "Read file", READING)),
    superseded(reading(operation("getFileContent", "Get file content", READING))),
    Entry {
        help: "Gives a file's size and times.",
        icon: icons::LuFileSearch,
        outputs: METADATA,
        ..repeatable(operation("getFileMetadata", "Get file metadata", &[FILE]))
    },
    Entry {
        help: "Writes a file, in place of any of the same name.",
        icon: icons::LuFilePlus,
        ..writing(operation("createFile", "Create file", WRITING))
    },
    Entry { help: "Replaces a file's content.", ..writing(operation("updateFile", "Update file", WRITING)) },
    Entry {
        help: "Adds to the end of a file.",
        ..operation(
            "appendFile",
            "Append to file",
            &[
                FILE,
                Field { required: true, ..CONTENT },
                optional(
                    "/inputs/parameters/createFileIfNotPresent",
                    "Create the file if it is missing",
                    Control::Boolean,
                ),
            ],
        )
    },
    Entry {
        help: "Deletes a file. On a resubmit it succeeds if the run's file has gone already.",
        icon: icons::LuFileX,
        ..repeatable(operation(
            "deleteFile",
            "Delete file",
            &[
                FILE,
                optional("/inputs/parameters/skipIfFileNotPresent", "Succeed if the file is missing", Control::Boolean),
            ],
        ))
    },
    Entry {
        help: "Copies a file to another path of the same connection.",
        icon: icons::LuFiles,
        ..operation(
            "copyFile",
            "Copy file",
            &[
                required("/inputs/parameters/source", "From", Control::Text),
                required("/inputs/parameters/destination", "To", Control::Text),
                optional("/inputs/parameters/overwrite", "Replace a file that is there", Control::Boolean),
            ],
        )
    },
    Entry {
        help: "Gives a file another name. On a resubmit it succeeds if the run's file has been renamed already.",
        ..repeatable(operation(
            "renameFile",
            "Rename file",
            &[FILE, required("/inputs/parameters/newName", "New name", Control::Text)],
        ))
    },
    Entry {
        help: "Lists the files and folders in a folder.",
        icon: icons::LuFolderOpen,
        outputs: &[output("/body", "An array of `name`, `path`, `isFolder`, `createdTime` and `lastUpdatedTime`")],
        ..repeatable(operation(
            "listFolder",
            "List folder",
            &[FOLDER, optional("/inputs/parameters/enableRecursiveListing", "Include subfolders", Control::Boolean)],
        ))
    },
    Entry {
        help: "Unpacks a ZIP archive into a folder.",
        icon: icons::LuFileArchive,
        outputs: &[output("/body", "The files that were written")],
        ..operation(
            "extractArchive",
            "Extract archive",
            &[
                FOLDER,
                optional("/inputs/parameters/filePath", "Archive", Control::Text)
                    .help("The path of the ZIP file.")
                    .initially(r#""""#),
                CONTENT.help("The archive itself, in place of a path."),
                optional(
                    "/inputs/parameters/overwrite",
                    "If a file exists",
                    Control::Choice(&["Fail", "Skip", "Overwrite"]),
                ),
            ],
        )
    },
];
