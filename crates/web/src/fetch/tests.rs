//! What the public API cannot show quickly, or without a name service of our own.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;

const EMPTY: &str = "HTTP/1.1 204 No Content\r\n\r\n";

/// Sends `reply` to one request, and keeps the connection open.
async fn answering(reply: String) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        if stream.read(&mut [0; 4096]).await.is_ok_and(|bytes| bytes > 0) {
            let _ = stream.write_all(reply.as_bytes()).await;
        }
        std::future::pending::<()>().await;
    });
    address
}

/// Agrees to everything, after a while.
struct Person(Duration);

impl Gate for Person {
    async fn allow(&self, _: &str, _: u16) -> Result<(), String> {
        tokio::time::sleep(self.0).await;
        Ok(())
    }

    fn names(&self, _: &str, _: u16) -> bool {
        true
    }
}

#[tokio::test]
async fn only_checked_addresses_are_connected_to_whatever_the_name_resolves_to() {
    let address = answering(EMPTY.into()).await;
    let url = Url::parse(&format!("http://LocalHost:{}/", address.port())).unwrap();
    assert!(get_from(&url, &[]).await.unwrap_err().is_connect());
    assert_eq!(get_from(&url, &[address]).await.unwrap().status(), 204);
}

/// Runs itself again in a child, since a proxy can only be named in the environment.
#[tokio::test]
async fn a_name_with_no_address_here_is_left_to_the_proxy() {
    if std::env::var_os("PROXY_IS_READY").is_some() {
        let url = Url::parse("http://intranet.invalid/").unwrap();
        return assert_eq!(get_from(&url, &[]).await.unwrap().status(), 204);
    }
    let proxy = format!("http://{}", answering(EMPTY.into()).await);
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
    child.arg("left_to_the_proxy").env_clear().env("PROXY_IS_READY", "1").env("http_proxy", proxy);
    let report = String::from_utf8(child.output().await.unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

#[tokio::test]
async fn a_server_that_stalls_before_or_within_the_body_runs_out_of_time() {
    for reply in ["", "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf"] {
        let url = format!("http://{}", answering(reply.into()).await);
        let result = fetch_within(Duration::from_millis(100), &url, &Person(Duration::ZERO)).await;
        assert!(matches!(result, Err(FetchError::Timeout)), "{result:?}");
    }
}

#[tokio::test]
async fn waiting_for_a_person_counts_against_no_limit() {
    let limit = Duration::from_secs(4);
    let end = answering(EMPTY.into()).await;
    let start = answering(format!("HTTP/1.1 302 Found\r\nlocation: http://{end}/\r\n\r\n")).await;
    let page = fetch_within(limit, &format!("http://{start}"), &Person(limit)).await;
    assert_eq!(page.unwrap().final_url, format!("http://{end}/"));
}
