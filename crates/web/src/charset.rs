//! The encoding that a page declares in a `<meta>` tag.

use encoding_rs::Encoding;
use html5ever::TokenizerResult;

use crate::nesting;

/// The standard asks for the tag within 1,024 bytes, but browsers forgive a later one.
const HEAD_BYTES: usize = 8192;

pub(crate) fn declared_in(html: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&html[..html.len().min(HEAD_BYTES)]);
    let parser = nesting::dry_parser();
    parser.input_buffer.push_back(head.as_ref().into());
    loop {
        match parser.tokenizer.feed(&parser.input_buffer) {
            TokenizerResult::Done => return None,
            TokenizerResult::EncodingIndicator(label) => {
                if let Some(encoding) = Encoding::for_label(label.as_bytes()) {
                    // A tag that could be read as ASCII is not in UTF-16, whatever it says.
                    return Some(encoding.output_encoding());
                }
            }
            TokenizerResult::Script(_) => {}
        }
    }
}
