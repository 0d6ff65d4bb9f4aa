//! Landlock rules for a layout. Landlock only grants, so it cannot close a path inside an open one.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath,
    PathFd, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};

use super::{TMP, TmpMounts};
use crate::NativeOptions;
use crate::files::entries;
use crate::sandbox::{Access, Layout};

/// The first version refuses every rename between folders, which breaks most builds.
pub const USABLE_ABI: u8 = 2;
pub const TRUNCATE_ABI: u8 = 3;
pub const TCP_ABI: u8 = 4;
pub const SCOPE_ABI: u8 = 6;
pub const UNIX_SOCKET_ABI: u8 = 9;

const DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

/// Zero without Landlock.
pub fn landlock_abi(options: NativeOptions) -> u8 {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: asking for the version passes no ruleset.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) };
    u8::try_from(version).unwrap_or(0).min(options.max_landlock_abi.unwrap_or(u8::MAX))
}

/// Adds what mounts leave open: FIFOs, unix sockets, and the session's other processes.
pub fn beside_namespaces(
    abi: u8,
    layout: &Layout,
    isolated: bool,
    tmp: Option<&TmpMounts>,
) -> io::Result<Option<RulesetCreated>> {
    let build = || {
        let mut ruleset = strict().handle_access(AccessFs::from_write(version(abi)))?;
        if isolated && abi >= SCOPE_ABI {
            ruleset = ruleset.scope(Scope::Signal)?;
        }
        let mut rules = Rules { abi, ruleset: ruleset.create()? };
        // All of `/dev` would take in the view of the host's `/tmp`.
        rules.grant_writes(layout, if tmp.is_some() { &DEVICES } else { &["/dev"] })?;
        if let Some(tmp) = tmp.filter(|tmp| tmp.writable) {
            let mut access = AccessFs::from_write(version(abi));
            // A grant reaches into the folders that are mounted below it.
            if tmp.holds_host_files(layout) {
                access.remove(AccessFs::ResolveUnix);
            }
            rules.grant(TMP.as_ref(), access)?;
        }
        Ok(rules.ruleset)
    };
    (abi >= USABLE_ABI)
        .then(build)
        .transpose()
        .map_err(|error: RulesetError| io::Error::other(error))
}

pub fn alone(abi: u8, layout: &Layout, ports: &[u16]) -> io::Result<RulesetCreated> {
    let build = || {
        let mut ruleset = strict().handle_access(AccessFs::from_all(version(abi)))?;
        if abi >= TCP_ABI {
            ruleset = ruleset.handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?;
        }
        if abi >= SCOPE_ABI {
            ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
        }
        let mut rules = Rules { abi, ruleset: ruleset.create()? };
        for &port in ports {
            (&mut rules.ruleset).add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
        rules.grant_writes(layout, &DEVICES)?;
        rules.grant("/".as_ref(), AccessFs::ReadDir.into())?;
        let open = layout
            .rules
            .iter()
            .filter(|(_, access)| **access != Access::Hidden)
            .map(|(path, _)| path.as_path());
        for path in open.chain([Path::new("/")]).chain(DEVICES.map(Path::new)) {
            rules.grant_reads(path, layout)?;
        }
        Ok(rules.ruleset)
    };
    build().map_err(|error: RulesetError| io::Error::other(error))
}

pub fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    ruleset.restrict_self().map(drop).map_err(io::Error::other)
}

fn version(abi: u8) -> ABI {
    ABI::from(i32::from(abi))
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

struct Rules {
    abi: u8,
    ruleset: RulesetCreated,
}

impl Rules {
    fn grant_writes(&mut self, layout: &Layout, devices: &[&str]) -> Result<(), RulesetError> {
        let writable = layout.rules.iter().filter(|(_, access)| **access == Access::Write);
        let mut paths =
            writable.map(|(path, _)| path.as_path()).chain(devices.iter().map(Path::new));
        paths.try_for_each(|path| self.grant(path, AccessFs::from_write(version(self.abi))))
    }

    /// A folder with something hidden below it is granted entry by entry.
    fn grant_reads(&mut self, path: &Path, layout: &Layout) -> Result<(), RulesetError> {
        let mut hidden = layout.rules.iter().filter(|(_, access)| **access == Access::Hidden);
        if path.parent().is_some() && !hidden.any(|(below, _)| below.starts_with(path)) {
            return self.grant(path, AccessFs::ReadFile | AccessFs::Execute);
        }
        for entry in
            entries(path).filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        {
            // Root could read whole disks in `/dev`.
            if layout.access(&entry.path()) != Access::Hidden && entry.path() != Path::new("/dev") {
                self.grant_reads(&entry.path(), layout)?;
            }
        }
        Ok(())
    }

    fn grant(&mut self, path: &Path, mut access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        let Ok(fd) = PathFd::new(path) else { return Ok(()) };
        if !rustix::fs::fstat(&fd)
            .is_ok_and(|stat| rustix::fs::FileType::from_raw_mode(stat.st_mode).is_dir())
        {
            access &= AccessFs::from_file(version(self.abi));
        }
        (&mut self.ruleset).add_rule(PathBeneath::new(fd, access)).map(drop)
    }
}
