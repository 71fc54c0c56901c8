//! A prompt's content blocks, as a request to the agent.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use kodelet_agent::{Request, conversation::Image};
use kodelet_content::escape;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Prompt {
    prompt: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    Image { data: Option<String>, uri: Option<String> },
    Resource { resource: Resource },
    ResourceLink { uri: String },
}

#[derive(Deserialize)]
struct Resource {
    uri: String,
    text: Option<String>,
}

impl Prompt {
    /// Only what was typed can be a slash command.
    pub fn into_request(self, workspace: &Path) -> Result<Request, String> {
        let (mut typed, mut attached, mut images) = (Vec::new(), Vec::new(), Vec::new());
        for block in self.prompt {
            match block {
                Block::Text { text } => typed.push(text),
                Block::Image { data, uri } => images.push(image(data, uri, workspace)?),
                Block::Resource { resource: Resource { uri, text: Some(text) } } => {
                    attached.push(format!(
                        "<resource uri=\"{}\">\n{}\n</resource>",
                        escape(&uri),
                        text.replace("</resource", "<\\/resource")
                    ));
                }
                Block::Resource { resource: Resource { uri, .. } }
                | Block::ResourceLink { uri } => {
                    attached.push(format!("<resource uri=\"{}\"/>", escape(&uri)))
                }
            }
        }
        let request = Request {
            text: typed.join("\n\n"),
            attached_text: attached.join("\n\n"),
            images,
            invocation: None,
        };
        let is_empty = request.text.trim().is_empty()
            && request.attached_text.is_empty()
            && request.images.is_empty();
        if is_empty { Err("the prompt is empty".to_owned()) } else { Ok(request) }
    }
}

fn image(data: Option<String>, uri: Option<String>, workspace: &Path) -> Result<Image, String> {
    match (data.filter(|data| !data.is_empty()), uri) {
        (None, Some(uri)) => crate::image::read(
            &workspace.join(
                reqwest::Url::parse(&uri)
                    .ok()
                    .and_then(|url| url.to_file_path().ok())
                    .unwrap_or_else(|| uri.as_str().into()),
            ),
        )
        .map_err(|cause| {
            format!("cannot attach {uri}: {cause}; give a file's path, or the image's data")
        }),
        (data, _) => data
            .and_then(|data| Image::from_bytes(&BASE64_STANDARD.decode(data).ok()?))
            .ok_or_else(|| "an image is not a PNG, JPEG, GIF or WebP in base64".to_owned()),
    }
}
