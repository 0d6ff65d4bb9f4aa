//! System calls that would lead around the namespaces or Landlock.

use std::collections::BTreeMap;
use std::io;

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, c_int, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::landlock::UNIX_SOCKET_ABI;

/// An argument's position, a test and a value. A call is refused when all of a rule's tests hold.
type Test = (u8, SeccompCmpOp, c_int);
type Refusals = Vec<(c_long, Vec<Test>)>;

/// io_uring makes calls that no filter sees, and the kernel's keyring holds credentials.
const ALWAYS: [c_long; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
const SOCKET_TYPE_MASK: u64 = 0xf;

/// Some socket families, such as vsock, know nothing of network namespaces.
pub fn beside_namespaces() -> io::Result<BpfProgram> {
    compile(vec![other_families(&[AF_UNIX, AF_INET, AF_INET6, AF_NETLINK])])
}

/// Leaves only the sockets that Landlock can judge.
pub fn without_namespaces(abi: u8, tcp: bool) -> io::Result<BpfProgram> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let is_type = |kind: c_int| (1, MaskedEq(SOCKET_TYPE_MASK), kind);
    let mut families = vec![AF_NETLINK];
    let mut refusals = Refusals::new();
    if abi >= UNIX_SOCKET_ABI {
        families.push(AF_UNIX);
    } else {
        // One of a datagram pair can still send to any path.
        refusals.extend(
            [libc::SOCK_DGRAM, libc::SOCK_RAW]
                .map(|kind| (libc::SYS_socketpair, vec![is_type(kind)])),
        );
        refusals.push((libc::SYS_listen, Vec::new()));
    }
    for family in [AF_INET, AF_INET6].into_iter().filter(|_| tcp) {
        families.push(family);
        let other_types = (0..=SOCKET_TYPE_MASK as c_int).filter(|&kind| kind != libc::SOCK_STREAM);
        refusals.extend(
            other_types.map(|kind| (libc::SYS_socket, vec![(0, Eq, family), is_type(kind)])),
        );
        refusals.push((
            libc::SYS_socket,
            vec![(0, Eq, family), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)],
        ));
    }
    // TCP Fast Open connects without `connect`.
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        refusals
            .push((call, vec![(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)]));
    }
    refusals.push((libc::SYS_ioctl, vec![(1, Eq, libc::TIOCSTI as c_int)]));
    refusals.push(other_families(&families));
    compile(refusals)
}

pub fn enforce(filter: &[sock_filter]) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(io::Error::other)
}

fn other_families(allowed: &[c_int]) -> (c_long, Vec<Test>) {
    (libc::SYS_socket, allowed.iter().map(|&family| (0, SeccompCmpOp::Ne, family)).collect())
}

fn compile(refusals: Refusals) -> io::Result<BpfProgram> {
    let build = || {
        let mut calls: BTreeMap<i64, Vec<SeccompRule>> =
            ALWAYS.map(|call| (call, Vec::new())).into();
        for (call, tests) in refusals {
            let condition = |(argument, test, value): Test| {
                SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)
            };
            let conditions = tests.into_iter().map(condition).collect::<Result<Vec<_>, _>>()?;
            let rule =
                (!conditions.is_empty()).then(|| SeccompRule::new(conditions)).transpose()?;
            calls.entry(call).or_default().extend(rule);
        }
        if cfg!(target_arch = "x86_64") {
            // The x32 interface offers the same calls under other numbers.
            const X32: i64 = 0x4000_0000;
            const X32_ONLY: [i64; 3] = [514, 518, 538]; // ioctl, sendmsg, sendmmsg
            let twins: Vec<_> = calls.keys().copied().chain(X32_ONLY).collect();
            calls.extend(twins.into_iter().map(|call| (call | X32, Vec::new())));
        }
        let refuse = SeccompAction::Errno(libc::EPERM as u32);
        SeccompFilter::new(calls, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    build().map_err(|error: seccompiler::BackendError| io::Error::other(error))
}
