//! The SQLite database of conversations and remembered notes.

use std::{
    fs::{File, OpenOptions, TryLockError},
    io,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use kodelet_host::files;
use parking_lot::Mutex;
use rusqlite::{Connection, Row, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::Message;

const FORMAT_VERSION: u32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE conversations (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, updated TEXT NOT NULL, header TEXT NOT NULL);
    CREATE INDEX by_workspace ON conversations (workspace, updated);
    CREATE TABLE messages (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        position INTEGER NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (conversation, position)
    );
    CREATE TABLE notes (workspace TEXT NOT NULL, note TEXT NOT NULL, UNIQUE (workspace, note));
    PRAGMA user_version = 1;
    COMMIT;";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use conversations.db: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("cannot use the folder of conversations: {0}")]
    Io(#[from] io::Error),
    #[error("a stored conversation is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("{} is from a newer kodelet", .0.display())]
    Newer(PathBuf),
    #[error("there is no conversation `{0}`; see `kodelet conversation list`")]
    Unknown(String),
    #[error("conversation `{0}` is in use by another kodelet; wait for that to end")]
    InUse(String),
}

/// What stays the same throughout a conversation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub id: String,
    pub title: String,
    pub workspace: String,
    /// Whatever the front end needs to choose the same model again. Never a key.
    pub model: serde_json::Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<Fork>,
    /// For grouping only: nothing is inherited from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fork {
    pub extension: String,
    pub tool: String,
    /// Set if it was forked as a child.
    pub parent: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub header: Header,
    pub updated: String,
    pub messages: u32,
}

/// Opens its file when first needed. Several processes may share it.
pub struct Store {
    folder: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Store {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), connection: Mutex::default() }
    }

    /// The newest first.
    pub fn list(&self, workspace: Option<&str>) -> Result<Vec<Listed>, StoreError> {
        let query = "SELECT header, updated, (SELECT count(*) FROM messages WHERE conversation = id) FROM conversations
            WHERE ?1 IS NULL OR workspace = ?1 ORDER BY updated DESC";
        self.rows(query, workspace, |row| {
            Ok(Listed {
                header: serde_json::from_str(&row.get::<_, String>(0)?)?,
                updated: row.get(1)?,
                messages: row.get(2)?,
            })
        })
    }

    pub fn header(&self, id: &str) -> Result<Header, StoreError> {
        self.documents("SELECT header FROM conversations WHERE id = ?1", id)?
            .pop()
            .ok_or_else(|| StoreError::Unknown(id.to_owned()))
    }

    pub fn messages(&self, id: &str) -> Result<Vec<Message>, StoreError> {
        self.documents("SELECT body FROM messages WHERE conversation = ?1 ORDER BY position", id)
    }

    pub fn delete(&self, id: &str) -> Result<(), StoreError> {
        self.header(id)?;
        let _claim = self.claim(id)?;
        self.with(|database| {
            database.pragma_update(None, "secure_delete", true)?;
            Ok(database.execute("DELETE FROM conversations WHERE id = ?1", [id])?)
        })?;
        Ok(files::remove_if_present(&self.lock_path(id))?)
    }

    /// In one transaction. `position` is how many it has already.
    pub(super) fn append(
        &self,
        header: &Header,
        position: usize,
        messages: &[Message],
    ) -> Result<(), StoreError> {
        let now = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        self.with(|database| {
            let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            change
                .prepare("INSERT INTO conversations VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET updated = ?3, header = ?4")?
                .execute([&header.id, &header.workspace, &now, &serde_json::to_string(header)?])?;
            for (position, message) in (position as i64..).zip(messages) {
                change.prepare("INSERT INTO messages VALUES (?1, ?2, ?3)")?.execute(params![header.id, position, serde_json::to_string(message)?])?;
            }
            Ok(change.commit()?)
        })
    }

    /// Keeps other processes from writing this conversation while the file stays open.
    pub(super) fn claim(&self, id: &str) -> Result<File, StoreError> {
        let file = private_file(&self.lock_path(id))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(id.to_owned())),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// What was typed in the workspace's latest conversations, oldest first.
    pub(crate) fn recent_prompts(&self, workspace: &str) -> Result<Vec<String>, StoreError> {
        let query = "SELECT coalesce(body ->> 'display', body ->> 'text')
            FROM (SELECT id, updated FROM conversations WHERE workspace = ?1 ORDER BY updated DESC LIMIT 20)
            JOIN messages ON conversation = id
            WHERE octet_length(body) < 20000 AND body ->> 'role' = 'user' ORDER BY updated, position";
        self.rows(query, Some(workspace), |row| Ok(row.get(0)?))
    }

    pub(crate) fn notes(&self, workspace: &str) -> Result<Vec<String>, StoreError> {
        self.rows(
            "SELECT note FROM notes WHERE workspace = ?1 ORDER BY rowid",
            Some(workspace),
            |row| Ok(row.get(0)?),
        )
    }

    pub(crate) fn set_note(
        &self,
        workspace: &str,
        note: &str,
        is_kept: bool,
    ) -> Result<(), StoreError> {
        let statement = if is_kept {
            "INSERT OR IGNORE INTO notes VALUES (?1, ?2)"
        } else {
            "DELETE FROM notes WHERE workspace = ?1 AND note = ?2"
        };
        self.with(|database| Ok(database.execute(statement, [workspace, note]).map(drop)?))
    }

    fn lock_path(&self, id: &str) -> PathBuf {
        self.folder.join("locks").join(files::key_for(Path::new(id)))
    }

    fn documents<T: serde::de::DeserializeOwned>(
        &self,
        query: &str,
        id: &str,
    ) -> Result<Vec<T>, StoreError> {
        self.rows(query, Some(id), |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))
    }

    fn rows<T>(
        &self,
        query: &str,
        key: Option<&str>,
        read: impl FnMut(&Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        self.with(|database| database.prepare(query)?.query_and_then([key], read)?.collect())
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        match &mut *self.connection.lock() {
            Some(connection) => work(connection),
            slot => work(slot.insert(self.open()?)),
        }
    }

    fn open(&self) -> Result<Connection, StoreError> {
        // SQLite does not wait for another process that is switching to its write-ahead log.
        let setup = private_file(&self.lock_path("setup"))?;
        setup.lock()?;
        let path = self.folder.join("conversations.db");
        // Closing a second descriptor would drop the locks of this process's other connections.
        if !path.exists() {
            private_file(&path)?;
        }
        let connection = Connection::open(&path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => connection.execute_batch(SCHEMA)?,
            FORMAT_VERSION => {}
            _ => return Err(StoreError::Newer(path)),
        }
        Ok(connection)
    }
}

fn private_file(path: &Path) -> io::Result<File> {
    files::create_private_dir(path.parent().unwrap_or(path))?;
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}
