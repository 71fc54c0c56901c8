//! Gets a repository with plain git.

use std::{path::Path, process::Stdio};

use anyhow::{Context, Result, ensure};

/// `URL`, or `URL#REF` for a branch, tag or commit.
pub struct GitSource<'a> {
    pub url: &'a str,
    pub reference: Option<&'a str>,
}

impl<'a> GitSource<'a> {
    /// `None` for what can only be a path.
    pub fn parse(source: &'a str) -> Option<Self> {
        let (url, reference) =
            source.rsplit_once('#').map_or((source, None), |(url, at)| (url, Some(at)));
        let is_scp_style =
            url.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
        let url = url.strip_prefix("git+").unwrap_or(url);
        (url.contains("://") || is_scp_style || url.ends_with(".git"))
            .then_some(Self { url, reference })
    }

    pub fn repository_name(&self) -> &str {
        let path = self.url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        path.rsplit(['/', ':']).next().unwrap_or(path)
    }

    /// Into a folder that does not exist yet.
    pub async fn fetch(&self, folder: &Path) -> Result<()> {
        let folder = folder.to_string_lossy();
        git(&["clone", "--quiet", "--no-checkout", "--", self.url, &folder]).await?;
        let reference = self.reference.unwrap_or("HEAD");
        ensure!(!reference.starts_with('-'), "`{reference}` is not a branch, tag or commit");
        git(&[
            "-C",
            &folder,
            "-c",
            "advice.detachedHead=false",
            "checkout",
            "--quiet",
            reference,
            "--",
        ])
        .await
    }
}

async fn git(arguments: &[&str]) -> Result<()> {
    let mut command = tokio::process::Command::new("git");
    let output = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.context("cannot run `git`; is it installed?")?;
    ensure!(
        output.status.success(),
        "git failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
