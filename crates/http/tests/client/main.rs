//! Proxies and the CA store come from the environment, so each request is made by a child process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

/// Answers every request with `name` and the request's head. Returns the port.
fn serve<S: Read + Write>(
    name: &'static str,
    wrap: impl Fn(TcpStream) -> S + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let answer = move |mut stream: S| -> io::Result<()> {
        let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let body = format!("{name} saw {head:?}");
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
        stream.flush()
    };
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|socket| drop(answer(wrap(socket))))
    });
    port
}

/// The body of `url`, or the error, as a process with only `environment` sees it.
fn fetch(url: &str, environment: &[(&str, &str)]) -> String {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "fetching_child", "--ignored", "--nocapture"])
        .env_clear()
        .envs(environment.iter().copied())
        .env("FETCH_URL", url)
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[tokio::test]
#[ignore = "needs FETCH_URL; the other tests run it as their child process"]
async fn fetching_child() {
    let Ok(url) = std::env::var("FETCH_URL") else { return };
    let client = belay_http::client_builder().resolve("site.test", ([127, 0, 0, 1], 0).into());
    let response = client.build().unwrap().get(url).send().await.unwrap();
    eprintln!("{}", response.text().await.unwrap());
}

#[test]
fn requests_go_through_the_environments_proxy_with_its_credentials() {
    let proxy = format!("http://user:secret@127.0.0.1:{}", serve("proxy", |socket| socket));
    let site = format!("http://site.test:{}/page", serve("site", |socket| socket));
    for variable in ["http_proxy", "HTTP_PROXY", "ALL_PROXY"] {
        let seen = fetch(&site, &[(variable, &proxy)]);
        assert!(seen.contains(&format!("proxy saw [\"GET {site} ")), "{seen}");
        assert!(seen.contains("Basic dXNlcjpzZWNyZXQ=") && seen.contains("belay/"), "{seen}");
    }
}

#[test]
fn loopback_and_exempt_hosts_bypass_the_proxy() {
    let proxy = format!("http://127.0.0.1:{}", serve("proxy", |socket| socket));
    let port = serve("site", |socket| socket);
    for (host, exempt) in [("127.0.0.1", ""), ("localhost", ""), ("site.test", "a.test, site.test")]
    {
        let seen = fetch(
            &format!("http://{host}:{port}/"),
            &[("http_proxy", &proxy), ("NO_PROXY", exempt)],
        );
        assert!(seen.contains("site saw"), "{host}: {seen}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_certificate_is_trusted_only_if_the_system_store_vouches_for_its_name() {
    use std::sync::Arc;

    let [ours, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["site.test".to_owned()]).unwrap());
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(ours.signing_key.serialize_der());
    #[allow(deprecated, reason = "it finds ring, the only provider in the build")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let config =
        Arc::new(config.with_single_cert(vec![ours.cert.der().clone()], key.into()).unwrap());
    let port = serve("site", move |socket| {
        rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket)
    });
    let fetch_trusting = |host: &str, certificate: &rcgen::Certificate| {
        let store = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&store, certificate.pem()).unwrap();
        fetch(
            &format!("https://{host}:{port}/"),
            &[("SSL_CERT_FILE", store.path().to_str().unwrap())],
        )
    };

    assert!(fetch_trusting("site.test", &ours.cert).contains("site saw"));
    assert!(fetch_trusting("site.test", &other.cert).contains("InvalidCertificate"));
    assert!(fetch_trusting("localhost", &ours.cert).contains("NotValidForName"));
}
