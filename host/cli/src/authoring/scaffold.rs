//! Writes a new project from a template.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use kodelet_host::discovery::EXECUTABLE_PREFIX;
use serde_json::{Value, json};

use crate::args::Language;
use kodelet_content::git::GitSource;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");
/// The SDKs' sources. They are in no registry, so by default a project carries its own copy, and
/// then builds for everyone who has the project.
static SDKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded");

/// The name of the project's one tool.
pub fn tool_name(name: &str) -> String {
    format!("{}_count", name.replace('-', "_"))
}

/// `sdk` is a path or URL; without one, the SDK is copied into `vendor/`.
pub fn write(folder: &Path, name: &str, language: Language, sdk: Option<&str>) -> Result<()> {
    let (template, dependency) = match language {
        Language::Rust => ("rust", rust_dependency(folder, sdk)?),
        Language::Ts => ("ts", ts_dependency(folder, sdk)?),
    };
    let tool = tool_name(name);
    let fill = |text: &str| {
        text.replace("__NAME__", name).replace("__TOOL__", &tool).replace("__SDK__", &dependency)
    };
    unpack(&TEMPLATES, template, folder, &fill)
}

fn rust_dependency(project: &Path, sdk: Option<&str>) -> Result<String> {
    let Some(sdk) = sdk else {
        for (sources, name) in [("sdk-rs", "kodelet-sdk"), ("protocol", "kodelet-protocol")] {
            let folder = project.join("vendor").join(name);
            unpack(&SDKS, sources, &folder.join("src"), &str::to_owned)?;
            let manifest = text_of(&TEMPLATES, &format!("rust-vendor/{name}.toml"))?;
            fs::write(
                folder.join("Cargo.toml"),
                manifest.replace("__VERSION__", env!("CARGO_PKG_VERSION")),
            )?;
        }
        return Ok(r#"path = "vendor/kodelet-sdk""#.to_owned());
    };
    // A JSON string is a TOML string too.
    Ok(match GitSource::parse(sdk) {
        Some(GitSource { url, reference: Some(at) }) => {
            format!("git = {}, rev = {}", json!(url), json!(at))
        }
        Some(GitSource { url, .. }) => format!("git = {}", json!(url)),
        None => format!("path = {}", json!(local_sdk(sdk, "sdk-rs", "Cargo.toml")?)),
    })
}

fn ts_dependency(project: &Path, sdk: Option<&str>) -> Result<String> {
    let specifier = match sdk {
        None => {
            let folder = project.join("vendor/kodelet");
            unpack(&SDKS, "sdk-ts", &folder.join("src"), &str::to_owned)?;
            fs::write(folder.join("package.json"), format!("{:#}\n", source_package()?))?;
            "file:vendor/kodelet".to_owned()
        }
        Some(url) if url.contains("://") && url.ends_with(".tgz") => url.to_owned(),
        Some(sdk) => match GitSource::parse(sdk) {
            Some(GitSource { url, reference }) => {
                let scheme = if url.contains("://") {
                    "git+"
                } else if url.starts_with('/') {
                    "git+file://"
                } else {
                    "git+ssh://"
                };
                format!("{scheme}{url}{}", reference.map(|at| format!("#{at}")).unwrap_or_default())
            }
            None => format!("file:{}", local_sdk(sdk, "sdk-ts", "package.json")?),
        },
    };
    let quoted = json!(specifier).to_string();
    Ok(quoted[1..quoted.len() - 1].to_owned())
}

/// The SDK's manifest, exporting its TypeScript sources for the project's bundler to compile.
fn source_package() -> Result<Value> {
    let published: Value = serde_json::from_str(text_of(&SDKS, "sdk-ts.json")?)?;
    let mut package = json!({ "private": true, "exports": {} });
    for member in ["name", "version", "type", "sideEffects", "dependencies"] {
        package[member] = published[member].clone();
    }
    for (entry, target) in published["exports"].as_object().into_iter().flatten() {
        let built = target.as_str().or(target["default"].as_str()).or(target["import"].as_str());
        if let Some(module) =
            built.and_then(|path| path.strip_prefix("./dist/")?.strip_suffix(".js"))
        {
            package["exports"][entry] = json!(format!("./src/{module}.ts"));
        }
    }
    Ok(package)
}

/// Takes the SDK's own folder, a checkout of the whole repository, or a tarball.
fn local_sdk(given: &str, folder_in_checkout: &str, manifest: &str) -> Result<String> {
    let path = Path::new(given)
        .canonicalize()
        .with_context(|| format!("cannot find the SDK at {given}"))?;
    let is_tarball = path.is_file() && manifest == "package.json";
    match [path.join(folder_in_checkout), path]
        .into_iter()
        .find(|at| at.join(manifest).exists() || is_tarball && at.exists())
    {
        Some(sdk) => Ok(sdk.to_string_lossy().into_owned()),
        None => bail!(
            "{given} has no {manifest}; name a checkout of kodelet or its {folder_in_checkout} folder"
        ),
    }
}

fn text_of(files: &Dir<'static>, path: &str) -> Result<&'static str> {
    files
        .get_file(path)
        .and_then(|file| file.contents_utf8())
        .with_context(|| format!("{path} is not built in"))
}

fn unpack(files: &Dir<'static>, top: &str, to: &Path, fill: &dyn Fn(&str) -> String) -> Result<()> {
    let mut folders = vec![files.get_dir(top).with_context(|| format!("{top} is not built in"))?];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        for file in folder.files() {
            // Named otherwise here, or git and cargo would act on them.
            let name = fill(&file.path().strip_prefix(top)?.to_string_lossy())
                .replace("gitignore", ".gitignore");
            let path = to.join(name.trim_end_matches(".in"));
            fs::create_dir_all(path.parent().unwrap_or(to))?;
            fs::write(&path, fill(file.contents_utf8().unwrap_or_default()))?;
            if name.starts_with(EXECUTABLE_PREFIX) {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
            }
        }
    }
    Ok(())
}
