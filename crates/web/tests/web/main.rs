mod addresses;
mod fetching;
mod pages;
mod searching;

use std::sync::Mutex;

use axum::Router;
use axum::response::IntoResponse;
use belay_web::{FetchError, Gate, fetch};
use tokio::net::TcpListener;

/// Serves `app` on loopback until the test ends, and returns its port.
async fn serve(app: Router) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
    port
}

async fn always(response: impl IntoResponse + Clone + Send + Sync + 'static) -> u16 {
    serve(Router::new().fallback(async move || response.clone())).await
}

fn url(port: u16, path: &str) -> String {
    format!("http://127.0.0.1:{port}{path}")
}

/// Names some ports, and remembers what it was asked.
#[derive(Default)]
struct Rules {
    named: Vec<u16>,
    denied: Vec<u16>,
    asked: Mutex<Vec<(String, u16)>>,
}

fn naming(ports: &[u16]) -> Rules {
    Rules { named: ports.to_vec(), ..Rules::default() }
}

impl Gate for Rules {
    async fn allow(&self, host: &str, port: u16) -> Result<(), String> {
        self.asked.lock().unwrap().push((host.to_owned(), port));
        if self.denied.contains(&port) { Err("the user said no".into()) } else { Ok(()) }
    }

    fn names(&self, _: &str, port: u16) -> bool {
        self.named.contains(&port)
    }
}

/// What a fetch makes of `response`. It runs on a task of its own, as it does in belay.
async fn text_of(
    response: impl IntoResponse + Clone + Send + Sync + 'static,
) -> Result<String, FetchError> {
    let port = always(response).await;
    let page = tokio::spawn(async move { fetch(&url(port, "/a/b"), &naming(&[port])).await });
    Ok(page.await.unwrap()?.markdown.replace(&url(port, ""), "SITE"))
}
