//! Sockets on the host's loopback or on a sandbox's.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Weak;

use rustix::net::{AddressFamily, SocketType};
use serde::de::DeserializeOwned;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::ExecError;
use crate::supervisor::Spawner;
use crate::wire::{ForeignNetwork, Job, Order};

pub enum Loopback {
    Host,
    /// That of the spawner's children, or of the container that they enter.
    Inside {
        spawner: Weak<Spawner>,
        network: Option<ForeignNetwork>,
    },
}

impl Loopback {
    pub async fn listen(&self, address: SocketAddr) -> Result<TcpListener, ExecError> {
        let socket = self.socket(address).await?;
        let listen = || {
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(1024)
        };
        listen().map_err(|error| ExecError::sandbox(format!("cannot listen on {address}: {error}")))
    }

    pub async fn connect(&self, address: SocketAddr) -> Result<TcpStream, ExecError> {
        self.socket(address).await?.connect(address).await.map_err(ExecError::sandbox)
    }

    /// belay's own listeners are left out.
    pub async fn listening_ports(&self) -> Result<Vec<u16>, ExecError> {
        let (listeners, _) =
            self.ask::<Vec<(u16, u64)>>(|network| Job::ListeningPorts { network }).await?;
        let own: BTreeSet<_> = crate::files::entries("/proc/self/fd".as_ref())
            .filter_map(|fd| fd.path().read_link().ok())
            .collect();
        let others = listeners
            .into_iter()
            .filter(|(_, inode)| !own.contains(&PathBuf::from(format!("socket:[{inode}]"))));
        Ok(others.map(|(port, _)| port).collect::<BTreeSet<_>>().into_iter().collect())
    }

    async fn socket(&self, address: SocketAddr) -> Result<TcpSocket, ExecError> {
        let ipv6 = address.is_ipv6();
        if let Self::Host = self {
            return if ipv6 { TcpSocket::new_v6() } else { TcpSocket::new_v4() }
                .map_err(ExecError::sandbox);
        }
        let ((), mut fds) = self.ask(|network| Job::Socket { ipv6, network }).await?;
        let socket = fds.pop().ok_or_else(|| ExecError::sandbox("too many open files"))?;
        Ok(TcpSocket::from_std_stream(socket.into()))
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        job: impl FnOnce(Option<ForeignNetwork>) -> Job,
    ) -> Result<(T, Vec<OwnedFd>), ExecError> {
        let Self::Inside { spawner, network } = self else { return Err(ExecError::ShutDown) };
        let channel = spawner.upgrade().ok_or(ExecError::ShutDown)?.fork(&Order::Keeper)?;
        channel.send(&job(network.clone()), &[]).map_err(ExecError::sandbox)?;
        channel.reply().await
    }
}

/// In a keeper. A socket stays in the network that it was made in, whoever holds it.
pub fn make_socket(ipv6: bool, network: Option<&ForeignNetwork>) -> io::Result<OwnedFd> {
    network.map(ForeignNetwork::enter).transpose()?;
    let socket = rustix::net::socket(
        if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET },
        SocketType::STREAM,
        None,
    )?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(socket)
}

/// In a keeper: each listening socket's port and inode.
pub fn listening_ports(network: Option<&ForeignNetwork>) -> io::Result<Vec<(u16, u64)>> {
    const LISTENING: &str = "0A";
    network.map(ForeignNetwork::enter).transpose()?;
    let tables = std::fs::read_to_string("/proc/net/tcp")?
        + &std::fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let listener = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let port = u16::from_str_radix(fields.get(1)?.rsplit_once(':')?.1, 16).ok()?;
        (*fields.get(3)? == LISTENING).then_some((port, fields.get(9)?.parse().ok()?))
    };
    Ok(tables.lines().filter_map(listener).collect())
}

impl ForeignNetwork {
    /// The process is on this machine, is the one meant, and is ours to enter.
    pub fn is_here(&self) -> bool {
        self.namespace("net").read_link().is_ok_and(|link| link.as_os_str() == self.link.as_str())
    }

    fn namespace(&self, kind: &str) -> PathBuf {
        format!("/proc/{}/ns/{kind}", self.pid).into()
    }

    fn enter(&self) -> io::Result<()> {
        if !self.is_here() {
            return Err(io::Error::other("the container has gone"));
        }
        #[cfg(target_os = "linux")]
        {
            use rustix::thread::move_into_link_name_space;
            use std::{fs::File, os::fd::AsFd};
            let (user, network) =
                (File::open(self.namespace("user"))?, File::open(self.namespace("net"))?);
            // A rootful container shares our user namespace, which cannot be entered again.
            let _ = move_into_link_name_space(user.as_fd(), None);
            move_into_link_name_space(network.as_fd(), None)?;
        }
        Ok(())
    }
}
