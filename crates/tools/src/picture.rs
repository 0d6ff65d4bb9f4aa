//! Fits an image to what a provider accepts.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgb, RgbImage};

pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_DECODED_BYTES: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 85;

/// What a provider accepts.
#[derive(Clone, Copy, Debug)]
pub struct ImageLimits {
    /// The longer side, in pixels.
    pub max_side: u32,
    /// The encoded size, before base64.
    pub max_bytes: usize,
}

impl Default for ImageLimits {
    /// Within the limits of every supported provider, however many images a request holds.
    fn default() -> Self {
        Self { max_side: 2000, max_bytes: 3_500_000 }
    }
}

/// A PNG, JPEG or WebP image that is known to decode.
#[derive(Clone, Debug)]
pub struct Image {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
    pub width: u32,
    pub height: u32,
    /// The width and height before scaling.
    pub original: (u32, u32),
}

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("the image is too large to decode; make a smaller copy")]
    TooLarge,
    #[error("the image is damaged, or is not a PNG, JPEG, GIF or WebP ({0})")]
    Unreadable(image::ImageError),
}

impl From<image::ImageError> for ImageError {
    fn from(error: image::ImageError) -> Self {
        match error {
            image::ImageError::Limits(_) => Self::TooLarge,
            error => Self::Unreadable(error),
        }
    }
}

/// Every image has a NUL, and a text that happens to start with `GIF89a` has none.
pub(crate) fn is_image(head: &[u8]) -> bool {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    matches!(image::guess_format(head), Ok(Png | Jpeg | Gif | WebP)) && head.contains(&0)
}

impl Image {
    /// Keeps the file's own bytes when they are within `limits`, and otherwise scales it down.
    ///
    /// It always decodes, because a provider refuses a whole request for one damaged image.
    pub fn fit(bytes: Vec<u8>, limits: ImageLimits) -> Result<Self, ImageError> {
        let format = image::guess_format(&bytes)?;
        let (mut picture, orientation) = decode(&bytes, format)?;
        picture.apply_orientation(orientation);
        let original = (picture.width(), picture.height());
        let finished = |format: ImageFormat, bytes, picture: &DynamicImage| Self {
            media_type: format.to_mime_type(),
            bytes,
            width: picture.width(),
            height: picture.height(),
            original,
        };
        let longest = original.0.max(original.1);
        // Some providers refuse an animated GIF, and not all of them turn a photo upright.
        let as_is = format != ImageFormat::Gif && orientation == Orientation::NoTransforms;
        if as_is && longest <= limits.max_side && bytes.len() <= limits.max_bytes {
            return Ok(finished(format, bytes, &picture));
        }
        let mut side = longest.min(limits.max_side);
        while side > 0 {
            if side < longest {
                picture = picture.thumbnail(side, side);
            }
            if format != ImageFormat::Jpeg {
                let mut png = Cursor::new(Vec::new());
                picture.write_to(&mut png, ImageFormat::Png)?;
                if png.get_ref().len() <= limits.max_bytes {
                    return Ok(finished(ImageFormat::Png, png.into_inner(), &picture));
                }
            }
            let mut jpeg = Vec::new();
            JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY)
                .encode_image(&on_white(&picture))?;
            if jpeg.len() <= limits.max_bytes {
                return Ok(finished(ImageFormat::Jpeg, jpeg, &picture));
            }
            side = side / 4 * 3;
        }
        Err(ImageError::TooLarge)
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), ImageError> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    if bytes.len() as u64 > MAX_FILE_BYTES || decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(ImageError::TooLarge);
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// JPEG has no transparency, and dropping it would leave dark text on black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    let rgba = picture.to_rgba8();
    RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [red, green, blue, alpha] = rgba.get_pixel(x, y).0;
        let blend = |value: u8| 255 - (u16::from(255 - value) * u16::from(alpha) / 255) as u8;
        Rgb([red, green, blue].map(blend))
    })
}
