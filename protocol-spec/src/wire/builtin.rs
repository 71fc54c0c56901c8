//! The `metadata` of the built-in tools' outputs. Each one's `metadataType` is its tool's name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::{is_default, or_default};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BashMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub command: String,
    #[serde(default, deserialize_with = "or_default")]
    pub exit_code: i32,
    /// Standard output and standard error together.
    #[serde(default, deserialize_with = "or_default")]
    pub output: String,
    /// Nanoseconds.
    #[serde(default, deserialize_with = "or_default")]
    pub execution_time: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub working_dir: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncation: Option<Truncation>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Truncation {
    #[serde(default, deserialize_with = "or_default")]
    pub truncated: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub total_lines: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub total_bytes: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub max_bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileReadMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub file_path: String,
    /// The number of the first line, from 1.
    #[serde(default, deserialize_with = "or_default")]
    pub offset: usize,
    #[serde(default, deserialize_with = "or_default")]
    pub line_limit: usize,
    #[serde(default, deserialize_with = "or_default")]
    pub lines: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining_lines: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileWriteMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub file_path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub content: String,
    #[serde(default, deserialize_with = "or_default")]
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unified_diff: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileEditMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub file_path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub edits: Vec<FileEdit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub replace_all: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unified_diff: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileEdit {
    #[serde(default, deserialize_with = "or_default")]
    pub start_line: usize,
    #[serde(default, deserialize_with = "or_default")]
    pub end_line: usize,
    #[serde(default, deserialize_with = "or_default")]
    pub old_content: String,
    #[serde(default, deserialize_with = "or_default")]
    pub new_content: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplyPatchMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub changes: Vec<FileChange>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileChange {
    #[serde(default, deserialize_with = "or_default")]
    pub path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub operation: FileOperation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unified_diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub move_path: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FileOperation {
    Add,
    Delete,
    #[default]
    Update,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrepMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub pattern: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub results: Vec<GrepFile>,
    #[serde(default, deserialize_with = "or_default")]
    pub truncated: bool,
    /// `file_limit` or `output_size`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncation_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_results: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrepFile {
    #[serde(default, deserialize_with = "or_default")]
    pub file_path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub matches: Vec<GrepLine>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrepLine {
    #[serde(default, deserialize_with = "or_default")]
    pub line_number: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub content: String,
    /// Byte offsets in `content`.
    #[serde(default, deserialize_with = "or_default")]
    pub match_start: usize,
    #[serde(default, deserialize_with = "or_default")]
    pub match_end: usize,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub is_context: bool,
}

/// Of `glob_tool` and `list_dir`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GlobMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub pattern: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub files: Vec<FileEntry>,
    #[serde(default, deserialize_with = "or_default")]
    pub truncated: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileEntry {
    #[serde(default, deserialize_with = "or_default")]
    pub path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub size: u64,
    /// RFC 3339.
    #[serde(default, deserialize_with = "or_default")]
    pub mod_time: String,
    #[serde(rename = "type", default)]
    pub kind: FileKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FileKind {
    #[default]
    File,
    Directory,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebFetchMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub url: String,
    #[serde(default, deserialize_with = "or_default")]
    pub content_type: String,
    #[serde(default, deserialize_with = "or_default")]
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// `markdown`, `saved` or `ai_extracted`.
    #[serde(default, deserialize_with = "or_default")]
    pub processed_type: String,
    #[serde(default, deserialize_with = "or_default")]
    pub content: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillMetadata {
    #[serde(default, deserialize_with = "or_default")]
    pub skill_name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub directory: String,
    #[serde(default, deserialize_with = "or_default")]
    pub tier: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// What the model is given.
    #[serde(default, deserialize_with = "or_default")]
    pub content: String,
}
