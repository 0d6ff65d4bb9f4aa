//! `read`: a page of a text file, an image, or a folder's listing.

pub(crate) mod folder;
mod page;

use std::fs::{File, Metadata};
use std::io::Read;
use std::sync::atomic::AtomicBool;

use serde::Deserialize;

use crate::cancel::{self, Cancellable};
use crate::disk::{self, Entry};
use crate::picture::{self, Image, ImageLimits};
use crate::{Fingerprint, ResolvedPath, ToolError};

pub const NAME: &str = "read";
pub const DESCRIPTION: &str = "Read a text file, view an image or list a folder. Each line starts \
with its number and a tab, which are not in the file. Long files come in pages.";
pub const PARAMETERS: &str = r#"{"type":"object","properties":{"path":{"type":"string"},"start_line":{"type":"integer"},"end_line":{"type":"integer"},"start_byte":{"type":"integer","description":"Only to continue a cut line"}},"required":["path"]}"#;

/// A file up to this size is loaded whole and hashed. A larger one is streamed.
const WHOLE_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Args {
    #[serde(alias = "file_path")]
    pub path: String,
    /// Counted from 1.
    pub start_line: Option<u64>,
    /// Inclusive.
    pub end_line: Option<u64>,
    /// How many bytes of the first line to skip.
    pub start_byte: Option<u64>,
}

/// How much one call returns.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of a page, not counting the one-line note that says how to get the rest.
    pub max_bytes: usize,
    pub max_lines: usize,
    /// `None` when the model takes no images.
    pub image: Option<ImageLimits>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_bytes: 30_000, max_lines: 2000, image: Some(ImageLimits::default()) }
    }
}

#[derive(Debug)]
pub struct Output {
    pub text: String,
    pub image: Option<Image>,
    /// The state of the file that was read; `None` for a folder.
    pub seen: Option<Fingerprint>,
}

pub fn run(
    args: &Args,
    path: &ResolvedPath,
    limits: &Limits,
    cancel: &AtomicBool,
) -> Result<Output, ToolError> {
    let window = page::Window::new(args, limits)?;
    let output = match disk::open_entry(path)? {
        Entry::Missing => Err(folder::missing(path)),
        Entry::Folder(folder) => {
            folder::list(path, folder, &window).map(|text| Output { text, image: None, seen: None })
        }
        Entry::File(file, metadata) => read_file(path, &file, &metadata, &window, limits, cancel),
    };
    cancel::check(cancel)?;
    output
}

fn read_file(
    path: &ResolvedPath,
    file: &File,
    metadata: &Metadata,
    window: &page::Window,
    limits: &Limits,
    cancel: &AtomicBool,
) -> Result<Output, ToolError> {
    let io = |error| ToolError::io(path, error);
    let mut head = disk::read_up_to(file, metadata, WHOLE_FILE_BYTES).map_err(io)?;
    let whole = (head.len() as u64) < WHOLE_FILE_BYTES;
    let seen = Some(if whole {
        Fingerprint::of_content(&head)
    } else {
        Fingerprint::of_metadata(metadata)
    });
    let size = metadata.len().max(head.len() as u64);
    let rest = Cancellable(file, cancel);

    if !picture::is_image(&head) {
        let text = if whole {
            page::render(path, &head[..], page::Extent::Small(size), window)?
        } else {
            page::render(path, head.chain(rest), page::Extent::Large(size), window)?
        };
        return Ok(Output { text, image: None, seen });
    }
    let Some(limits) = limits.image else {
        let text = format!("{path} is an image of {size} bytes, and this model takes no images.");
        return Ok(Output { text, image: None, seen });
    };
    rest.take(picture::MAX_FILE_BYTES).read_to_end(&mut head).map_err(io)?;
    let image = Image::fit(head, limits)
        .map_err(|source| ToolError::Image { path: path.to_string(), source })?;
    let (width, height) = image.original;
    let mut text = format!("{path} is an image of {width}x{height} pixels");
    if (image.width, image.height) != image.original {
        text += &format!(", shown at {}x{}", image.width, image.height);
    }
    Ok(Output { text: text + ".", image: Some(image), seen })
}
