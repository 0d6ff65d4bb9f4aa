//! The processes that stand between belay and its commands.

mod handle;
mod keeper;
mod signals;
#[cfg_attr(target_os = "linux", path = "tree_linux.rs")]
#[cfg_attr(target_os = "macos", path = "tree_macos.rs")]
mod tree;
mod zygote;

use std::ffi::CStr;
use std::os::fd::AsFd;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use handle::{Spawner, Supervisor};
pub use keeper::{run_unattended, wait_bounded};
use zygote::Child;

use crate::wire::Channel;

const PROGRAM_NAME: &str = "belay-supervisor";

/// The soft limit on open files that belay was started with, which commands get back.
static ORIGINAL_OPEN_FILES: OnceLock<u64> = OnceLock::new();

/// Call this first in `main`, before any thread starts; a test binary that runs commands needs it
/// too (`harness = false`). In a re-exec of the binary as the supervisor it never returns.
/// Otherwise it readies this process to own commands: it adopts their orphans, hides its memory
/// and environment from them, and may open more files.
pub fn supervisor_main() {
    let mut args = std::env::args_os();
    if args.next().is_some_and(|name| name == PROGRAM_NAME)
        && let Some(open_files) = args.next().and_then(|limit| limit.to_str()?.parse().ok())
    {
        ORIGINAL_OPEN_FILES.get_or_init(|| open_files);
        supervise();
        // SAFETY: ends the process at once; forks must not run their parent's exit handlers.
        unsafe { libc::_exit(0) }
    }
    tree::adopt_orphans();
    tree::forbid_inspection();
    move_environment_off_the_stack();
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    ORIGINAL_OPEN_FILES.get_or_init(|| limit);
    set_open_files(limit.max(if cfg!(target_os = "macos") { 10_240 } else { 65_536 }));
    unmap_idle_code();
}

fn supervise() {
    close_inherited_files();
    let _ = rustix::process::setsid();
    tree::forbid_inspection();
    tree::mark_descendants();
    signals::reset_all();
    let Ok(orders) = std::io::stdin().as_fd().try_clone_to_owned() else { return };
    let _ = rustix::stdio::dup2_stdin(std::io::stdout());
    unmap_idle_code();
    match zygote::serve(Channel::from(orders)) {
        Some(Child::Keeper(channel)) => keeper::serve(channel),
        #[cfg(target_os = "linux")]
        Some(Child::Init(channel, identity)) => {
            if let Some(_cache_lock) = crate::linux::become_init(&channel, &identity)
                && let Some(Child::Keeper(channel)) = zygote::serve(channel)
            {
                keeper::serve(channel);
            }
        }
        None => {}
    }
}

/// Whatever belay's own parent left open would be a way out of every sandbox.
fn close_inherited_files() {
    let listing = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let open: Vec<i32> = crate::files::entries(listing.as_ref())
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for fd in open.into_iter().filter(|&fd| fd > 2) {
        // SAFETY: this process has only just started, and nothing in it owns a descriptor.
        unsafe { libc::close(fd) };
    }
}

/// Lets go of the pages that starting up mapped, such as a megabyte of relocation tables. Any that
/// are needed again come back from the page cache.
fn unmap_idle_code() {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" fn unmap(
            object: *mut libc::dl_phdr_info,
            _: usize,
            _: *mut libc::c_void,
        ) -> libc::c_int {
            let page = rustix::param::page_size();
            // SAFETY: the loader passes a valid object. A segment that was never writable is the
            // same as its file, so dropping whole pages of it changes nothing that can be read.
            unsafe {
                let segments =
                    std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
                for segment in segments
                    .iter()
                    .filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0)
                {
                    let start = ((*object).dlpi_addr + segment.p_vaddr) as usize;
                    let (first, end) = (
                        start.next_multiple_of(page),
                        (start + segment.p_filesz as usize) / page * page,
                    );
                    libc::madvise(first as *mut _, end.saturating_sub(first), libc::MADV_DONTNEED);
                }
            }
            0
        }
        // SAFETY: the callback uses no data of ours.
        unsafe { libc::dl_iterate_phdr(Some(unmap), std::ptr::null_mut()) };
    }
}

fn set_open_files(soft: u64) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(soft.min(maximum.unwrap_or(u64::MAX)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// `ps e` and `/proc/PID/environ` show the original strings, provider keys among them, and show
/// them to root whatever else forbids it.
fn move_environment_off_the_stack() {
    #[cfg(target_os = "linux")]
    unsafe extern "C" {
        static environ: *mut *mut libc::c_char;
    }
    // SAFETY: no other thread exists yet. The table ends with a null pointer, and each entry is a
    // writable C string, which is replaced by a copy that is never freed.
    unsafe {
        #[cfg(target_os = "linux")]
        let mut entry = environ;
        #[cfg(target_os = "macos")]
        let mut entry = *libc::_NSGetEnviron();
        while !entry.is_null() && !(*entry).is_null() {
            let original = *entry;
            let copy = CStr::from_ptr(original).to_owned();
            original.write_bytes(0, copy.count_bytes());
            *entry = copy.into_raw();
            entry = entry.add(1);
        }
    }
}
