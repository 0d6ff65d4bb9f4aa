//! A tool's result, in the forms that a model takes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// Up to 16 MiB; the caller caps it.
    pub text: String,
    /// Image files as the server sent them; the caller fits them to what a provider accepts.
    pub images: Vec<Vec<u8>>,
    /// The server says that the call failed.
    pub is_error: bool,
}

impl Output {
    fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }

    /// Keeps `base64` if it is an image, and otherwise names it.
    fn add_binary(&mut self, what: &str, media_type: &str, base64: &str) {
        match media_type.starts_with("image/").then(|| BASE64.decode(base64)) {
            Some(Ok(image)) => self.images.push(image),
            Some(Err(_)) => self.add_text(&format!("[{what}: not valid Base64]")),
            None => self.add_text(&format!("[{what}: {media_type}, not shown]")),
        }
    }
}

impl From<CallToolResult> for Output {
    fn from(result: CallToolResult) -> Self {
        let mut output = Self { is_error: result.is_error == Some(true), ..Self::default() };
        for block in &result.content {
            match block {
                ContentBlock::Text(block) => output.add_text(&block.text),
                ContentBlock::Image(image) => {
                    output.add_binary("image", &image.mime_type, &image.data)
                }
                ContentBlock::Audio(audio) => {
                    output.add_binary("audio", &audio.mime_type, &audio.data)
                }
                ContentBlock::ResourceLink(link) => {
                    output.add_text(&format!("[resource {}: {}]", link.name, link.uri));
                }
                ContentBlock::Resource(embedded) => match &embedded.resource {
                    ResourceContents::TextResourceContents { uri, text, .. } => {
                        output.add_text(&format!("[resource {uri}]\n{text}"));
                    }
                    ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                        let media_type = mime_type.as_deref().unwrap_or("binary");
                        output.add_binary(&format!("resource {uri}"), media_type, blob);
                    }
                    _ => output.add_text("[a resource of an unknown kind, not shown]"),
                },
                _ => output.add_text("[content of an unknown kind, not shown]"),
            }
        }
        // By the protocol, text that comes with structured content already says the same.
        let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
        if let (Some(structured), false) = (result.structured_content, has_text) {
            output.add_text(&structured.to_string());
        }
        output
    }
}

impl From<ErrorData> for Output {
    fn from(error: ErrorData) -> Self {
        let data = error.data.map(|data| format!(" {data}")).unwrap_or_default();
        let text = format!("MCP error {}: {}{data}", error.code.0, error.message);
        Self { text, images: Vec::new(), is_error: true }
    }
}
