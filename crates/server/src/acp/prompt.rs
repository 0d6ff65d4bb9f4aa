//! An editor's blocks of content, as one prompt.

use agent_client_protocol_schema::v1 as acp;
use belay_protocol::{Image, RpcError};
use url::Url;

use crate::markdown::fenced;

pub(super) fn flatten(blocks: Vec<acp::ContentBlock>) -> Result<(String, Vec<Image>), RpcError> {
    use acp::{ContentBlock as Block, EmbeddedResourceResource as Resource};
    let unsupported = || {
        RpcError::new(
            RpcError::INVALID_PARAMS,
            "a prompt can hold only text, images and text files",
        )
    };
    let (mut text, mut context, mut images) = (String::new(), String::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Text(block) => append(&mut text, &block.text),
            Block::Image(image) => {
                images.push(Image { media_type: image.mime_type, data: image.data })
            }
            Block::ResourceLink(link) => append(&mut text, &mention(&link.uri).unwrap_or(link.uri)),
            Block::Resource(embedded) => match embedded.resource {
                // It may be a selection or an unsaved buffer, so the disk has something else.
                Resource::TextResourceContents(resource) => {
                    append(&mut text, &resource.uri);
                    context.push_str(&format!("\n\n{}:\n{}", resource.uri, fenced(&resource.text)));
                }
                Resource::BlobResourceContents(resource) => {
                    let media_type = resource.mime_type.filter(|kind| kind.starts_with("image/"));
                    images.push(Image {
                        media_type: media_type.ok_or_else(unsupported)?,
                        data: resource.blob,
                    });
                }
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        }
    }
    Ok((text + &context, images))
}

/// The name and the rest of `/name rest`.
pub(super) fn command(prompt: &str) -> Option<(&str, &str)> {
    let line = prompt.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    Some((name, rest.trim_start()))
}

fn append(text: &mut String, piece: &str) {
    if text.ends_with(|c: char| !c.is_whitespace())
        && piece.starts_with(|c: char| !c.is_whitespace())
    {
        text.push(' ');
    }
    text.push_str(piece);
}

/// As a user would type it, so that the same rules decide whether the file is read.
fn mention(uri: &str) -> Option<String> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let path = url.to_file_path().ok()?.into_os_string().into_string().ok()?;
    if path.contains(char::is_control) {
        return None;
    }
    let is_range = |lines: &&str| lines.chars().all(|c| c.is_ascii_digit() || "L:-".contains(c));
    match url.fragment().and_then(|fragment| fragment.strip_prefix('L')).filter(is_range) {
        Some(lines) => Some(format!("@{}:{}", path.replace(' ', "\\ "), lines.replace(':', "-"))),
        None => ['"', '\'', '`']
            .into_iter()
            .find(|quote| !path.contains(*quote))
            .map(|quote| format!("@{quote}{path}{quote}")),
    }
}
