use std::io::Cursor;

use belay_tools::ImageLimits;
use belay_tools::read::{Args, Limits, Output};
use image::{GenericImageView, ImageFormat, Rgb, RgbImage};

use crate::scratch::{Scratch, assert_refused};

fn noise(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let pixel = |x: u32, y: u32| {
        let [red, green, blue, _] = (x * 7919 + y).wrapping_mul(0x9E37_79B1).to_be_bytes();
        Rgb([red, green, blue])
    };
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_fn(width, height, pixel).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn read(bytes: &[u8], image: Option<ImageLimits>) -> Output {
    let args = Args { path: "picture".into(), ..Args::default() };
    Scratch::with("picture", bytes).read_with(args, Limits { image, ..Limits::default() }).unwrap()
}

#[test]
fn an_image_within_the_limits_is_passed_on_untouched() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
        let bytes = noise(20, 10, format);
        let image = read(&bytes, Some(ImageLimits::default())).image.unwrap();
        assert_eq!((image.media_type, image.bytes), (format.to_mime_type(), bytes));
    }
    let gif = read(&noise(8, 8, ImageFormat::Gif), Some(ImageLimits::default()));
    assert_eq!(gif.image.unwrap().media_type, "image/png");
}

#[test]
fn a_larger_image_is_scaled_to_the_limits() {
    let bytes = noise(200, 100, ImageFormat::Png);
    let output = read(&bytes, Some(ImageLimits { max_side: 50, max_bytes: 1 << 20 }));
    assert_eq!(output.text, "picture is an image of 200x100 pixels, shown at 50x25.");
    assert_eq!(
        image::load_from_memory(&output.image.unwrap().bytes).unwrap().dimensions(),
        (50, 25)
    );

    let image = read(&bytes, Some(ImageLimits { max_side: 200, max_bytes: 2000 })).image.unwrap();
    assert!(image.bytes.len() <= 2000 && image::load_from_memory(&image.bytes).is_ok());

    let strip =
        read(&noise(900, 1, ImageFormat::Png), Some(ImageLimits { max_side: 30, max_bytes: 9000 }));
    assert!(strip.text.ends_with("shown at 30x1."));
}

#[test]
fn a_model_without_vision_gets_words() {
    let output = read(&noise(4, 4, ImageFormat::Png), None);
    assert!(output.image.is_none() && output.text.contains("takes no images"));
}

#[test]
fn damaged_and_enormous_images_are_refused() {
    let png = noise(40, 40, ImageFormat::Png);
    assert_refused(Scratch::with("f", &png[..png.len() / 2]).read("f"), "damaged");
    let mut gif = noise(4, 4, ImageFormat::Gif);
    gif[6..10].fill(0xFF);
    assert_refused(Scratch::with("f", gif).read("f"), "too large to decode");
}

#[test]
fn a_text_that_starts_like_an_image_is_text() {
    let output = Scratch::with("f", "GIF89a is a format").read("f").unwrap();
    assert_eq!(output.text, "1\tGIF89a is a format\n");
}
