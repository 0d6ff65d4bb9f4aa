//! The ways in and out of a sandbox's network: the proxy, the host's ports and exposed ones.
//!
//! belay serves them all itself, on sockets that were made inside the sandbox and passed out.

mod gate;
mod loopback;
mod proxy;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

pub use gate::GateLog;
pub use loopback::{Loopback, listening_ports, make_socket};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::wire::Env;
use crate::{ExecError, NetworkGate, environment};

const MAX_CONNECTIONS: usize = 512;
const LOOPBACKS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

static HOST: LazyLock<Arc<Loopback>> = LazyLock::new(|| Arc::new(Loopback::Host));

pub fn localhost(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// One executor's listeners. Dropping it closes them and their connections.
pub struct Network {
    gate: Arc<GateLog>,
    doors: Mutex<Doors>,
}

#[derive(Default)]
struct Doors {
    loopback: Weak<Loopback>,
    proxy: Option<Door>,
    /// By the host's port.
    brought_in: BTreeMap<u16, Vec<Door>>,
    /// By the sandbox's port.
    exposed: BTreeMap<u16, Door>,
}

/// A listener and the task that serves it.
struct Door {
    address: SocketAddr,
    task: JoinSet<()>,
}

impl Network {
    pub fn new(gate: Arc<dyn NetworkGate>) -> Self {
        Self { gate: Arc::new(GateLog::new(gate)), doors: Mutex::default() }
    }

    pub fn log(&self) -> Arc<GateLog> {
        self.gate.clone()
    }

    /// Serves the proxy and the host's allowed ports on `loopback`, and points `env` at the proxy.
    pub async fn open(&self, loopback: &Arc<Loopback>, env: &mut Env) -> Result<u16, ExecError> {
        let mut doors = self.doors_of(loopback).await;
        let address = match &doors.proxy {
            Some(proxy) => proxy.address,
            None => {
                let gate = self.gate.clone();
                let serve = move |client| proxy::serve(client, gate.clone());
                doors.proxy.insert(Door::open(loopback.listen(localhost(0)).await?, serve)?).address
            }
        };
        if !matches!(**loopback, Loopback::Host) {
            self.bring_in_host_ports(loopback, &mut doors).await;
        }
        let url = format!("http://{address}");
        for (name, value) in [
            ("http_proxy", &*url),
            ("https_proxy", &url),
            ("all_proxy", &url),
            ("no_proxy", "localhost,127.0.0.1,::1"),
        ] {
            environment::set(env, [(name.to_owned(), value), (name.to_uppercase(), value)]);
        }
        Ok(address.port())
    }

    /// For a sandbox that shares the host's loopback. Returns the ports to let it connect to.
    pub async fn open_on_host(&self, env: &mut Env) -> Result<Vec<u16>, ExecError> {
        let mut ports = self.gate.host_ports();
        ports.push(self.open(&HOST, env).await?);
        Ok(ports)
    }

    async fn bring_in_host_ports(&self, loopback: &Loopback, doors: &mut Doors) {
        let ports = self.gate.host_ports();
        for (_, withdrawn) in doors
            .brought_in
            .extract_if(.., |port, open| open.is_empty() || !ports.contains(port))
            .collect::<Vec<_>>()
        {
            for mut door in withdrawn {
                door.task.shutdown().await;
            }
        }
        for port in ports {
            // Bridging a port both ways would send each connection round for ever.
            if doors.brought_in.contains_key(&port)
                || doors.exposed.values().any(|door| door.address.port() == port)
            {
                continue;
            }
            let mut opened = Vec::new();
            for address in LOOPBACKS {
                // If the port is taken, a server in the sandbox has it; the next command tries again.
                let Ok(listener) = loopback.listen((address, port).into()).await else { break };
                let gate = self.gate.clone();
                let serve = move |client| {
                    bridge(client, gate.host_ports().contains(&port).then(|| HOST.clone()), port)
                };
                opened.extend(Door::open(listener, serve));
            }
            doors.brought_in.insert(port, opened);
        }
    }

    pub async fn expose(
        &self,
        loopback: &Arc<Loopback>,
        port: u16,
    ) -> Result<SocketAddr, ExecError> {
        let mut doors = self.doors_of(loopback).await;
        if doors.brought_in.get(&port).is_some_and(|open| !open.is_empty()) {
            return Ok(localhost(port));
        }
        if let Some(door) = doors.exposed.get(&port) {
            return Ok(door.address);
        }
        let listener = match HOST.listen(localhost(port)).await {
            Ok(listener) => listener,
            Err(_) => HOST.listen(localhost(0)).await?,
        };
        let loopback = Arc::downgrade(loopback);
        let door = Door::open(listener, move |client| bridge(client, loopback.upgrade(), port))?;
        Ok(doors.exposed.entry(port).or_insert(door).address)
    }

    /// The doors of an earlier loopback lead nowhere.
    async fn doors_of(&self, loopback: &Arc<Loopback>) -> tokio::sync::MutexGuard<'_, Doors> {
        let mut doors = self.doors.lock().await;
        if doors.loopback.as_ptr() != Arc::as_ptr(loopback) {
            *doors = Doors { loopback: Arc::downgrade(loopback), ..Doors::default() };
        }
        doors
    }
}

impl Door {
    fn open<F: Future<Output = ()> + Send + 'static>(
        listener: TcpListener,
        serve: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> Result<Self, ExecError> {
        let address = listener.local_addr().map_err(ExecError::sandbox)?;
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                tokio::select! {
                    Some(_) = connections.join_next() => {}
                    accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                        Ok((client, _)) => {
                            let _ = client.set_nodelay(true);
                            connections.spawn(serve(client));
                        }
                        // Out of descriptors, most likely.
                        Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                    },
                }
            }
        });
        Ok(Self { address, task })
    }
}

async fn bridge(mut client: TcpStream, to: Option<Arc<Loopback>>, port: u16) {
    let Some(to) = to else { return };
    for address in LOOPBACKS {
        if let Ok(mut server) = to.connect((address, port).into()).await {
            let _ = server.set_nodelay(true);
            let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
            return;
        }
    }
}
