//! An HTTP proxy that connects only where the gate allows. It never looks inside a tunnel.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use belay_address::is_public;
use bytes::Bytes;
use http_body_util::{Either, Empty, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::GateLog;
use crate::lock;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

type Reply = Response<Either<Incoming, Full<Bytes>>>;
type Failure = (StatusCode, String);

/// One client's connection.
struct Client {
    gate: Arc<GateLog>,
    /// Tunnels and connections to servers, which end when this is dropped.
    tasks: Mutex<JoinSet<()>>,
}

pub async fn serve(stream: TcpStream, gate: Arc<GateLog>) {
    let client = Client { gate, tasks: Mutex::default() };
    let service = hyper::service::service_fn(|request| client.answer(request));
    let mut builder = hyper::server::conn::http1::Builder::new();
    let connection =
        builder.preserve_header_case(true).serve_connection(TokioIo::new(stream), service);
    if connection.with_upgrades().await.is_ok() {
        let tasks = std::mem::take(&mut *lock(&client.tasks));
        tasks.join_all().await;
    }
}

impl Client {
    async fn answer(&self, request: Request<Incoming>) -> Result<Reply, Infallible> {
        Ok(self.relay(request).await.unwrap_or_else(|(status, reason)| {
            let mut reply =
                Response::new(Either::Right(format!("belay's sandbox: {reason}\n").into()));
            *reply.status_mut() = status;
            reply
        }))
    }

    async fn relay(&self, mut request: Request<Incoming>) -> Result<Reply, Failure> {
        let is_tunnel = request.method() == Method::CONNECT;
        let (host, port) = destination(request.uri(), is_tunnel).ok_or((
            StatusCode::BAD_REQUEST,
            "this is a proxy; send CONNECT or a full http:// URL".into(),
        ))?;
        self.check(&host, port).await?;
        let authority =
            if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let is_here = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        let upstream =
            upstream_for(if is_tunnel { "https" } else { "http" }, &authority).filter(|_| !is_here);
        let addresses = self.resolve(&host, port, upstream.is_some()).await?;
        let server = match &upstream {
            Some(upstream) => connect(&upstream_addresses(upstream).await?).await?,
            None => connect(&addresses).await?,
        };
        if is_tunnel {
            match upstream {
                Some(upstream) => {
                    self.tunnel(request, self.tunnel_through(server, &upstream, &authority).await?)
                }
                None => self.tunnel(request, server),
            }
            return Ok(Response::new(Either::Right(Full::default())));
        }
        // A server or an upstream proxy must see the host that the gate saw.
        let shown = authority.strip_suffix(":80").unwrap_or(&authority);
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let target =
            if upstream.is_some() { format!("http://{shown}{path}") } else { path.to_owned() };
        *request.uri_mut() = target.parse().map_err(bad_gateway)?;
        request.headers_mut().insert(HOST, HeaderValue::from_str(shown).map_err(bad_gateway)?);
        request.headers_mut().remove("proxy-connection");
        Ok(self.send(server, request, upstream.as_ref()).await?.map(Either::Left))
    }

    async fn check(&self, host: &str, port: u16) -> Result<(), Failure> {
        match self.gate.allow(host, port).await {
            true => Ok(()),
            false => Err((
                StatusCode::FORBIDDEN,
                format!("a connection to {host}, port {port}, is not allowed"),
            )),
        }
    }

    /// A name is looked up only once it is allowed, as the look-up itself can carry data out.
    /// Behind another proxy, a name may be known only there.
    async fn resolve(
        &self,
        host: &str,
        port: u16,
        may_be_unknown: bool,
    ) -> Result<Vec<SocketAddr>, Failure> {
        let found = match tokio::net::lookup_host((host, port)).await {
            Ok(found) => found.collect::<Vec<_>>(),
            Err(_) if may_be_unknown => return Ok(Vec::new()),
            Err(error) => return Err(bad_gateway(format!("{host}: {error}"))),
        };
        let was_named = |address: &SocketAddr| {
            host.parse::<IpAddr>() == Ok(address.ip())
                || (host == "localhost" && address.ip().is_loopback())
        };
        let (usable, local): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|address| is_public(address.ip()) || was_named(address));
        match local.iter().find(|address| address.is_ipv4()).or(local.first()) {
            Some(address) if usable.is_empty() => {
                self.check(&address.ip().to_canonical().to_string(), port).await?;
                Ok(vec![*address])
            }
            _ => Ok(usable),
        }
    }

    fn tunnel(
        &self,
        request: Request<Incoming>,
        mut server: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) {
        lock(&self.tasks).spawn(async move {
            if let Ok(client) = hyper::upgrade::on(request).await {
                let _ = tokio::io::copy_bidirectional_with_sizes(
                    &mut TokioIo::new(client),
                    &mut server,
                    1 << 14,
                    1 << 16,
                )
                .await;
            }
        });
    }

    async fn tunnel_through(
        &self,
        stream: TcpStream,
        upstream: &Intercept,
        authority: &str,
    ) -> Result<TokioIo<hyper::upgrade::Upgraded>, Failure> {
        let request =
            Request::connect(authority).header(HOST, authority).body(Empty::<Bytes>::new());
        let reply = self.send(stream, request.map_err(bad_gateway)?, Some(upstream)).await?;
        if !reply.status().is_success() {
            return Err(bad_gateway(format!("the host's own proxy answered {}", reply.status())));
        }
        hyper::upgrade::on(reply).await.map(TokioIo::new).map_err(bad_gateway)
    }

    async fn send<B>(
        &self,
        stream: TcpStream,
        mut request: Request<B>,
        upstream: Option<&Intercept>,
    ) -> Result<Response<Incoming>, Failure>
    where
        B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>>
            + Send
            + 'static,
    {
        request.headers_mut().remove(PROXY_AUTHORIZATION);
        if let Some(credentials) = upstream.and_then(Intercept::basic_auth) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        let mut builder = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) = builder
            .preserve_header_case(true)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(bad_gateway)?;
        {
            let mut tasks = lock(&self.tasks);
            while tasks.try_join_next().is_some() {}
            tasks.spawn(async move { drop(connection.with_upgrades().await) });
        }
        sender.send_request(request).await.map_err(bad_gateway)
    }
}

fn destination(uri: &Uri, is_tunnel: bool) -> Option<(String, u16)> {
    let host = uri.host()?.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    let is_name = !host.is_empty()
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let host = match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().to_string(),
        Err(_) => is_name.then_some(host)?,
    };
    let port = if is_tunnel {
        uri.port_u16()?
    } else {
        uri.scheme_str().filter(|scheme| *scheme == "http").map(|_| uri.port_u16().unwrap_or(80))?
    };
    Some((host, port))
}

/// The proxy that belay's own environment names for this destination.
fn upstream_for(scheme: &str, authority: &str) -> Option<Intercept> {
    static MATCHER: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    MATCHER.intercept(&format!("{scheme}://{authority}").parse().ok()?)
}

async fn upstream_addresses(upstream: &Intercept) -> Result<Vec<SocketAddr>, Failure> {
    let address = destination(upstream.uri(), false)
        .ok_or_else(|| bad_gateway("the host's own proxy is not an http:// one"))?;
    Ok(tokio::net::lookup_host(address).await.map_err(bad_gateway)?.collect())
}

async fn connect(addresses: &[SocketAddr]) -> Result<TcpStream, Failure> {
    let mut failure = "no address was found".to_owned();
    for address in addresses {
        match tokio::time::timeout(CONNECT_PATIENCE, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => {
                return stream.set_nodelay(true).map(|()| stream).map_err(bad_gateway);
            }
            Ok(Err(error)) => failure = format!("{address}: {error}"),
            Err(_) => failure = format!("{address}: timed out"),
        }
    }
    Err(bad_gateway(failure))
}

fn bad_gateway(reason: impl ToString) -> Failure {
    (StatusCode::BAD_GATEWAY, reason.to_string())
}
