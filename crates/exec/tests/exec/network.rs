//! What a sandboxed command can connect to. Every server here is the test's own, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use belay_exec::{Confinement::*, *};
use tokio::io::AsyncReadExt;
use tokio_util::sync::CancellationToken;

use crate::bench::*;
use crate::{Case, cases};

pub const ANY_SANDBOX: &[Case] = cases![the_hosts_listeners_see_nothing];

pub const PROXY: &[Case] = cases![
    the_proxy_connects_only_where_the_gate_allows,
    a_name_for_a_local_address_needs_that_address_allowed_too,
    allowed_traffic_goes_on_through_the_hosts_own_proxy,
    the_timeout_stands_still_while_a_person_is_asked,
    a_host_port_is_reachable_only_while_a_rule_names_it,
    a_read_only_command_has_no_network_even_where_others_do,
];

pub const OWN_LOOPBACK: &[Case] =
    cases![a_server_is_reached_by_the_next_command_and_by_the_user_once_exposed];

/// Answers any HTTP request, and keeps each one's head.
struct Server {
    port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                requests.lock().unwrap().push(read_head(&client));
                let _ = client.write_all(
                    b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello",
                );
            }
        });
        server
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn call_directly(&self) -> String {
        format!(
            r"exec 3<>/dev/tcp/127.0.0.1/{} && printf 'GET / HTTP/1.1\r\n\r\n' >&3 && cat <&3",
            self.port
        )
    }

    fn get(&self, host: &str) -> String {
        format!(
            r"{DIAL}; printf 'GET http://{host}:{}/a?b HTTP/1.1\r\nHost: other\r\nConnection: close\r\n\r\n' >&3; cat <&3",
            self.port
        )
    }

    fn tunnel(&self, host: &str) -> String {
        format!(
            r#"{DIAL}; printf 'CONNECT {host}:{} HTTP/1.1\r\n\r\n' >&3; read -r _ code _ <&3; [ $code = 200 ] || exit
            printf 'GET /tunnel HTTP/1.1\r\n\r\n' >&3; cat <&3"#,
            self.port
        )
    }
}

fn read_head(client: &TcpStream) -> String {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("|")
}

/// Connects nowhere, and answers with what it was asked.
pub fn play_upstream_proxy(listener: &TcpListener) {
    for mut client in listener.incoming().flatten() {
        let mut asked = read_head(&client);
        if asked.starts_with("CONNECT") {
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            asked += &read_head(&client);
        }
        let _ = write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{asked}");
    }
}

const DIAL: &str = "exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}";

async fn the_hosts_listeners_see_nothing(bench: Bench) {
    let bench = bench.with_helper();
    let tcp = Server::start();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(bench.root.join("socket")).unwrap();
    udp.set_nonblocking(true).unwrap();
    unix.set_nonblocking(true).unwrap();
    let (direct, port) = (tcp.call_directly(), udp.local_addr().unwrap().port());
    let script = format!(
        r#"({direct}); "$HELPER" --helper udp {port}; "$HELPER" --helper unix "$ROOT/socket"; echo $?"#
    );

    assert_eq!(bench.run(&script).await.output.stdout, "1\n");
    assert!(tcp.requests().is_empty() && udp.recv(&mut [0]).is_err() && unix.accept().is_err());

    bench.on_host(&script).await;
    assert!(tcp.requests().len() == 1 && udp.recv(&mut [0]).is_ok() && unix.accept().is_ok());
}

async fn the_proxy_connects_only_where_the_gate_allows(bench: Bench) {
    let server = Server::start();
    for script in [server.get("localhost"), server.tunnel("LocalHost.")] {
        let outcome = bench.run(&script).await;
        assert_eq!(
            outcome.blocked,
            [Blocked::Host { host: "localhost".into(), port: server.port }]
        );
    }
    assert!(server.requests().is_empty());

    bench.gate.allowed.lock().unwrap().push("localhost");

    for script in [server.get("localhost"), server.tunnel("localhost")] {
        assert!(bench.ok(WorkspaceWrite, &script).await.ends_with("hello"));
    }
    let plain = format!("GET /a?b HTTP/1.1|Host: localhost:{}|Connection: close", server.port);
    assert_eq!(server.requests(), [&plain, "GET /tunnel HTTP/1.1"]);
}

async fn a_name_for_a_local_address_needs_that_address_allowed_too(bench: Bench) {
    // The resolver reads this as 127.0.0.1, with no look-up.
    const NAME: &str = "2130706433";
    let server = Server::start();
    bench.gate.allowed.lock().unwrap().push(NAME);
    assert!(bench.run(&server.get(NAME)).await.output.text.contains("403"));
    assert!(server.requests().is_empty());
    assert_eq!(*bench.gate.asked.lock().unwrap(), [NAME, "127.0.0.1"]);

    bench.gate.allowed.lock().unwrap().push("127.0.0.1");
    assert!(bench.ok(WorkspaceWrite, &server.get(NAME)).await.ends_with("hello"));
}

async fn allowed_traffic_goes_on_through_the_hosts_own_proxy(bench: Bench) {
    // 127.0.0.1 again, in a spelling that the tests' NO_PROXY does not list.
    const NAME: &str = "0x7f000001";
    let server = Server::start();
    bench.gate.allowed.lock().unwrap().extend([NAME, "127.0.0.1"]);
    let plain = bench.ok(WorkspaceWrite, &server.get(NAME)).await;
    let tunnel = bench.ok(WorkspaceWrite, &server.tunnel(NAME)).await;
    assert!(plain.contains(&format!("GET http://{NAME}:{}/a?b", server.port)), "{plain}");
    assert!(
        tunnel.contains(&format!("CONNECT {NAME}")) && tunnel.contains("GET /tunnel"),
        "{tunnel}"
    );
    assert!([plain, tunnel].iter().all(|asked| asked.contains("Basic dXNlcjpwYXNz")));
    assert!(
        server.requests().is_empty()
            && !bench.ok(WorkspaceWrite, "env").await.contains("user:pass")
    );
}

async fn the_timeout_stands_still_while_a_person_is_asked(bench: Bench) {
    *bench.gate.delay.lock().unwrap() = Duration::from_millis(400);
    let process = bench.start(&format!("{}; sleep 300", Server::start().get("localhost"))).await;
    eventually("the gate is asked", || !bench.gate.asked.lock().unwrap().is_empty()).await;
    let outcome = process.wait(Some(Duration::from_millis(10)), &CancellationToken::new()).await;
    assert!(
        outcome.status == Status::TimedOut && matches!(outcome.blocked[..], [Blocked::Host { .. }]),
        "{outcome:?}"
    );
}

async fn a_host_port_is_reachable_only_while_a_rule_names_it(bench: Bench) {
    let server = Server::start();
    for (ports, calls) in [(vec![], 0), (vec![server.port], 1), (vec![], 1)] {
        let allowed = !ports.is_empty();
        *bench.gate.ports.lock().unwrap() = ports;
        assert_eq!(
            bench.run(&server.call_directly()).await.output.text.ends_with("hello"),
            allowed
        );
        assert_eq!(server.requests().len(), calls);
    }
}

async fn a_read_only_command_has_no_network_even_where_others_do(bench: Bench) {
    let server = Server::start();
    bench.gate.allowed.lock().unwrap().push("localhost");
    bench.gate.ports.lock().unwrap().push(server.port);
    let proxy = bench.ok(WorkspaceWrite, "printf %s $HTTPS_PROXY").await;
    bench
        .run_as(
            ReadOnly,
            &format!(
                "HTTPS_PROXY={proxy}; ({}); {}",
                server.call_directly(),
                server.get("localhost")
            ),
        )
        .await;
    assert!(server.requests().is_empty());
}

async fn a_server_is_reached_by_the_next_command_and_by_the_user_once_exposed(bench: Bench) {
    const CALL: &str = "cat </dev/tcp/127.0.0.1/4321";
    let bench = bench.with_helper();
    let _job = bench.start(r#""$HELPER" --helper serve 4321"#).await;
    bench.until_exists("serving").await;
    assert_eq!(bench.ok(WorkspaceWrite, CALL).await, "inside\n");
    assert_eq!(bench.ok(GitWrite, CALL).await, "inside\n");
    assert_eq!(bench.executor.listening_ports().await.unwrap(), [4321]);

    let answer_to = |executor: Executor| {
        let call = async move {
            wait(&executor.spawn(Command::new(CALL, WorkspaceWrite)).await.unwrap()).await
        };
        std::thread::spawn(|| block_on(call)).join().unwrap().output.stdout
    };
    let shared = if bench.variant == "container" { "" } else { "inside\n" };
    assert_eq!(answer_to(bench.executor.for_child(bench.spec.clone())), shared);
    assert_eq!(answer_to(Executor::new(bench.spec.clone())), "");

    let mut answer = String::new();
    let address = bench.executor.expose(4321).await.unwrap();
    tokio::net::TcpStream::connect(address)
        .await
        .unwrap()
        .read_to_string(&mut answer)
        .await
        .unwrap();
    assert_eq!(answer, "inside\n");
}
