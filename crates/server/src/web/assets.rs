//! The workbench's files. They are public, so they need no token.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use super::Site;

static EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/workbench.rs"));
const INDEX: &str = "index.html";

pub(super) enum Assets {
    Embedded,
    Folder(PathBuf),
}

impl Assets {
    pub fn find(folder: Option<PathBuf>) -> io::Result<Self> {
        let missing = |message: String| Err(io::Error::new(io::ErrorKind::NotFound, message));
        match folder {
            Some(folder) if folder.join(INDEX).is_file() => Ok(Self::Folder(folder)),
            Some(folder) => missing(format!(
                "{} has no {INDEX}; name the folder that the workbench's build wrote",
                folder.display()
            )),
            None if EMBEDDED.is_empty() => missing(
                "this belay was built without the workbench; to get it, run `make install` in \
                 belay's source folder (it needs Node.js)"
                    .into(),
            ),
            None => Ok(Self::Embedded),
        }
    }

    async fn read(&self, name: &str) -> Option<Cow<'static, [u8]>> {
        match self {
            Self::Embedded => EMBEDDED.iter().find(|file| file.0 == name).map(|file| file.1.into()),
            // That also rules out `..` and absolute paths.
            Self::Folder(_)
                if name.split('/').any(|part| part.is_empty() || part.starts_with('.')) =>
            {
                None
            }
            Self::Folder(folder) => tokio::fs::read(folder.join(name)).await.ok().map(Cow::Owned),
        }
    }
}

pub(super) async fn respond(State(site): State<Arc<Site>>, uri: Uri) -> Response {
    let name = uri.path().strip_prefix('/').filter(|name| !name.is_empty()).unwrap_or(INDEX);
    match site.assets.read(name).await {
        Some(bytes) => {
            let media_type = mime_guess::from_path(name).first_or_octet_stream();
            ([(CONTENT_TYPE, media_type.as_ref())], bytes).into_response()
        }
        None => (StatusCode::NOT_FOUND, "There is no such file.\n").into_response(),
    }
}
