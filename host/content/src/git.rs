//! Reads one commit of a repository with plain git.
//!
//! Files come straight from its objects. There is no checkout, so no hook, filter or line-ending
//! setting runs or alters a byte.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

const MAX_FILES: usize = 50_000;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run `git`; is it installed? ({0})")]
    Missing(io::Error),
    #[error("git failed: {0}")]
    Failed(String),
    #[error("{url} has no branch, tag or commit `{reference}`")]
    NoSuchReference { url: String, reference: String },
    #[error("{}: {problem}", path.display())]
    Refused { path: PathBuf, problem: &'static str },
    #[error("it is over the limit of {MAX_FILES} files or 1 GiB")]
    TooLarge,
    #[error("cannot write its files: {0}")]
    Io(#[from] io::Error),
}

/// A repository and a revision, as a user writes them.
#[derive(Debug, Clone, PartialEq)]
pub struct GitSource {
    pub url: String,
    pub reference: Option<String>,
}

impl GitSource {
    /// A URL, `user@host:path`, or a path that ends in `.git`, with an optional `@REF` or `#REF`.
    pub fn parse(source: &str) -> Option<Self> {
        let source = source.strip_prefix("git+").unwrap_or(source);
        let scp_path = source
            .find(':')
            .filter(|&colon| source[..colon].contains('@') && !source[..colon].contains('/'));
        let url_path = source.find("://").map(|scheme| {
            source[scheme + 3..].find('/').map_or(source.len(), |host| scheme + 3 + host)
        });
        let parsed = Self::split(source, url_path.or(scp_path).unwrap_or(0));
        (url_path.or(scp_path).is_some() || parsed.url.ends_with(".git")).then_some(parsed)
    }

    /// A revision is looked for only from `path_start`, since a user name has an `@` too.
    pub(crate) fn split(source: &str, path_start: usize) -> Self {
        match source[path_start..].rfind(['@', '#']).map(|at| source.split_at(path_start + at)) {
            Some((url, reference)) => Self {
                url: url.to_owned(),
                reference: Some(reference[1..].to_owned()).filter(|text| !text.is_empty()),
            },
            None => Self { url: source.to_owned(), reference: None },
        }
    }

    /// Without a password or token, which must not reach a lock file or a message.
    pub fn public_url(&self) -> String {
        let Some((scheme @ ("http" | "https"), rest)) = self.url.split_once("://") else {
            return self.url.clone();
        };
        let host = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@').map_or(0, |at| at + 1);
        format!("{scheme}://{}", &rest[host..])
    }

    /// The parts of its path, last first: the repository's name, then its owner's.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.url
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .rsplit(['/', ':', '@'])
            .filter(|name| !name.is_empty())
    }

    pub fn fetch(&self) -> Result<Commit, GitError> {
        let reference = self.reference.as_deref().unwrap_or("HEAD");
        let unknown = || GitError::NoSuchReference {
            url: self.public_url(),
            reference: reference.to_owned(),
        };
        if reference.starts_with(['-', '+']) || reference.contains(':') {
            return Err(unknown());
        }
        let mut commit = Commit { repository: TempDir::new()?, id: String::new() };
        commit.git(&["init", "--quiet", "--bare", "--template="])?;
        // An abbreviated commit, or one that no branch points at, may need the whole history.
        let fetched = match commit.git(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--",
            &self.url,
            reference,
        ]) {
            Ok(_) => "FETCH_HEAD",
            Err(_) => commit
                .git(&[
                    "fetch",
                    "--quiet",
                    "--",
                    &self.url,
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                ])
                .map(|_| reference)?,
        };
        let id = commit
            .git(&["rev-parse", "--verify", "--quiet", &format!("{fetched}^{{commit}}")])
            .map_err(|_| unknown())?;
        commit.id = String::from_utf8_lossy(&id).trim().to_owned();
        Ok(commit)
    }
}

pub struct Commit {
    repository: TempDir,
    pub id: String,
}

struct Blob<'a> {
    mode: &'a str,
    object: &'a str,
    size: u64,
    path: &'a Path,
}

impl Commit {
    /// Writes the whole tree, or the named top-level folders, into a new folder. A link that
    /// leads out of what is written is refused.
    pub fn export(&self, folders: &[&str], destination: &Path) -> Result<(), GitError> {
        let listing =
            self.git(&[&["ls-tree", "-r", "-z", "--long", &self.id, "--"], folders].concat())?;
        let mut blobs: Vec<Blob> =
            listing.split(|&byte| byte == 0).filter_map(parse_blob).collect();
        if blobs.len() > MAX_FILES || blobs.iter().map(|blob| blob.size).sum::<u64>() > MAX_BYTES {
            return Err(GitError::TooLarge);
        }
        // Links come last, so that no file is written through one.
        blobs.sort_by_key(|blob| blob.mode == "120000");
        fs::create_dir(destination)?;
        let destination = destination.canonicalize()?;

        let mut reader = self
            .command()
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(GitError::Missing)?;
        let (mut requests, replies) =
            reader.stdin.take().zip(reader.stdout.take()).expect("both are piped");
        let mut replies = BufReader::new(replies);
        let written = blobs.iter().try_for_each(|blob| {
            check_blob(blob)?;
            writeln!(requests, "{}", blob.object)?;
            replies.skip_until(b'\n')?;
            write_blob(blob, &mut (&mut replies).take(blob.size), &destination)?;
            Ok::<_, GitError>(replies.skip_until(b'\n').map(drop)?)
        });
        drop((requests, replies));
        reader.wait()?;
        written?;
        let escapes = |blob: &&Blob| {
            blob.mode == "120000"
                && !destination
                    .join(blob.path)
                    .canonicalize()
                    .is_ok_and(|target| target.starts_with(&destination))
        };
        blobs
            .iter()
            .find(escapes)
            .map_or(Ok(()), |blob| Err(refused(blob, "this link leads out of what is installed")))
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        // A stalled transfer ends, and a URL cannot name a program to run.
        for setting in ["protocol.ext.allow=never", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"]
        {
            command.args(["-c", setting]);
        }
        command
            .env("GIT_DIR", self.repository.path())
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE")
            .stdin(Stdio::null());
        command
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        let output = self.command().args(arguments).output().map_err(GitError::Missing)?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(GitError::Failed(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
        }
    }
}

fn parse_blob(entry: &[u8]) -> Option<Blob<'_>> {
    let (facts, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
    let [mode, _, object, size] =
        str::from_utf8(facts).ok()?.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(Blob {
        mode,
        object,
        size: size.parse().unwrap_or(0),
        path: Path::new(OsStr::from_bytes(&path[1..])),
    })
}

fn refused(blob: &Blob, problem: &'static str) -> GitError {
    GitError::Refused { path: blob.path.to_owned(), problem }
}

fn check_blob(blob: &Blob) -> Result<(), GitError> {
    if !blob
        .path
        .components()
        .all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
    {
        return Err(refused(blob, "this path leads out of what is installed"));
    }
    if blob.mode == "160000" { Err(refused(blob, "submodules are not fetched")) } else { Ok(()) }
}

fn write_blob(blob: &Blob, contents: &mut impl Read, destination: &Path) -> Result<(), GitError> {
    let path = destination.join(blob.path);
    if blob.path.ancestors().skip(1).any(|folder| destination.join(folder).is_symlink()) {
        return Err(refused(blob, "this path runs through a link"));
    }
    fs::create_dir_all(path.parent().unwrap_or(destination))?;
    if blob.mode == "120000" {
        let target = io::read_to_string(contents)?;
        // What is installed is moved afterwards, so a link must not find its way back by name.
        let ups =
            Path::new(&target).components().filter(|part| *part == Component::ParentDir).count();
        if target.starts_with('/') || ups >= blob.path.components().count() {
            return Err(refused(blob, "this link leads out of what is installed"));
        }
        return Ok(symlink(target, path)?);
    }
    let mut file = File::create_new(path)?;
    io::copy(contents, &mut file)?;
    Ok(file.set_permissions(fs::Permissions::from_mode(if blob.mode == "100755" {
        0o755
    } else {
        0o644
    }))?)
}
