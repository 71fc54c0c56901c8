//! PDF, Word and Excel files as text.
//!
//! Their parsers can panic, loop or exhaust memory on a damaged file, so each file is converted in
//! a process of its own, under limits.

mod word;
mod workbook;

use std::{
    error::Error,
    ffi::OsString,
    fs::File,
    io::{self, Read, Write},
    path::Path,
    process::Stdio,
    time::Duration,
};

use kodelet_host::Lifeline;
use nix::sys::resource::{Resource, setrlimit};
use tokio::process::Command;

const MAX_DOCUMENT_BYTES: u64 = 256 << 20;
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_MEMORY_BYTES: u64 = 2 << 30;
const TIME_LIMIT: Duration = Duration::from_secs(60);

type Converter = fn(&[u8]) -> Result<String, Box<dyn Error>>;

fn converter_for(extension: &str) -> Option<Converter> {
    match extension.to_lowercase().as_str() {
        "pdf" => Some(pdf),
        "docx" | "docm" => Some(word::text),
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Some(workbook::text),
        _ => None,
    }
}

/// The file's extension, if it is a document's.
pub(crate) fn kind_of(path: &Path) -> Option<&str> {
    path.extension()?.to_str().filter(|extension| converter_for(extension).is_some())
}

/// `converter` is a program and its arguments, which with one more for the kind runs [`convert`].
pub(crate) async fn text_of(file: File, kind: &str, converter: &[OsString]) -> io::Result<Vec<u8>> {
    let [program, arguments @ ..] = converter else {
        return Err(io::Error::other("this host has no converter for documents"));
    };
    if file.metadata()?.len() > MAX_DOCUMENT_BYTES {
        return Err(io::Error::other("it is over the limit of 256 MiB for a document"));
    }
    let mut command = Command::new(program);
    let (child, _lifeline) = Lifeline::spawn(
        command
            .args(arguments)
            .arg(kind)
            .env_clear()
            .stdin(file)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
    )?;
    let output = tokio::time::timeout(TIME_LIMIT, child.wait_with_output())
        .await
        .map_err(|_| io::Error::other("converting it took over a minute"))??;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(1) => Err(io::Error::other(format!(
            "it is damaged, encrypted, too large or not a .{kind} file ({})",
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ")
        ))),
        _ => Err(io::Error::other("it is damaged, or needs over 2 GiB to convert")),
    }
}

/// The whole work of that process: from standard input to standard output.
pub fn convert(kind: &str) -> io::Result<()> {
    // Either may be lower already, or not be supported.
    let _ = setrlimit(Resource::RLIMIT_AS, MAX_MEMORY_BYTES, MAX_MEMORY_BYTES);
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let converter =
        converter_for(kind).ok_or_else(|| io::Error::other("that is no kind of document"))?;
    let mut bytes = Vec::new();
    io::stdin().take(MAX_DOCUMENT_BYTES).read_to_end(&mut bytes)?;
    let text =
        converter(&bytes).map_err(|error| io::Error::other(error.to_string()))?.replace('\0', "");
    if text.len() > MAX_TEXT_BYTES {
        return Err(io::Error::other("its text is over the limit of 64 MiB"));
    }
    io::stdout().write_all(text.as_bytes())
}

fn pdf(bytes: &[u8]) -> Result<String, Box<dyn Error>> {
    let pages = pdf_extract::extract_text_from_mem_by_pages(bytes)?;
    if pages.is_empty() {
        return Err("no page can be read".into());
    }
    let page = |(number, text): (usize, &String)| {
        format!(
            "[Page {number}]\n{}\n",
            Some(text.trim())
                .filter(|text| !text.is_empty())
                .unwrap_or("(No text. It may be a scan.)")
        )
    };
    Ok((1..).zip(&pages).map(page).collect())
}
