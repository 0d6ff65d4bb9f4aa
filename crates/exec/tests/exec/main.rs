//! Runs real commands under each backend and looks at what they did.

mod bench;
mod builds;
mod confinement;
mod git;
mod helper;
mod network;
mod output;
mod supervision;

use std::fs;
use std::os::unix::process::CommandExt;
use std::pin::Pin;
use std::process::{Command, ExitCode};

use belay_exec::{Backend, ContainerOptions, Level, NativeOptions, probe};
use bench::Bench;
use libtest_mimic::{Arguments, Trial};

pub type Case = (&'static str, fn(Bench) -> Pin<Box<dyn Future<Output = ()>>>);

#[macro_export]
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        &[$((stringify!($name), |bench| Box::pin($name(bench)))),*]
    };
}

/// Each backend, and the Linux one as older and stricter systems would have it.
pub fn backend(variant: &str) -> (Backend, Level) {
    let linux = |max_landlock_abi, refuse_namespaces| {
        Backend::Native(NativeOptions { max_landlock_abi, refuse_namespaces })
    };
    match variant {
        "off" => (Backend::Off, Level::Off),
        "full" => (Backend::native(), Level::Full),
        "full_abi_3" => (linux(Some(3), false), Level::Full),
        "full_no_landlock" => (linux(Some(0), false), Level::Full),
        "landlock" => (linux(None, true), Level::LandlockOnly),
        "landlock_abi_4" => (linux(Some(4), true), Level::LandlockOnly),
        "landlock_abi_3" => (linux(Some(3), true), Level::LandlockOnly),
        "seatbelt" => (Backend::native(), Level::Seatbelt),
        _ => {
            let image = std::env::var("BELAY_TEST_IMAGE").unwrap_or_default();
            (Backend::Container(ContainerOptions::new(image)), Level::Container)
        }
    }
}

fn suites(variant: &str) -> Vec<&'static [Case]> {
    let anywhere = [supervision::ANYWHERE];
    let sandboxed = [confinement::ANY_SANDBOX, network::ANY_SANDBOX];
    let protecting = [confinement::PROTECTED_PATHS, git::CASES, network::PROXY];
    match variant {
        "off" => {
            [&anywhere[..], &[supervision::ON_HOST, supervision::ONCE, output::CASES]].concat()
        }
        "landlock_abi_3" => [&anywhere[..], &sandboxed].concat(),
        "landlock" | "landlock_abi_4" => {
            [&anywhere[..], &sandboxed, &[supervision::ON_HOST, network::PROXY, builds::CASES]]
                .concat()
        }
        "seatbelt" => [&anywhere[..], &sandboxed, &protecting, &[builds::CASES]].concat(),
        "container" => [
            &anywhere[..],
            &sandboxed,
            &protecting,
            &[network::OWN_LOOPBACK, supervision::CONTAINERS],
        ]
        .concat(),
        _ => {
            let own = [
                supervision::ON_HOST,
                confinement::NAMESPACES,
                network::OWN_LOOPBACK,
                builds::CASES,
            ];
            [&anywhere[..], &sandboxed, &protecting, &own].concat()
        }
    }
}

fn main() -> ExitCode {
    belay_exec::supervisor_main();
    if let Some(code) = helper::run_if_asked() {
        return code;
    }
    let _home = bench::set_up_home();
    let variants: &[&str] = match cfg!(target_os = "linux") {
        true => &[
            "off",
            "full",
            "full_abi_3",
            "full_no_landlock",
            "landlock",
            "landlock_abi_4",
            "landlock_abi_3",
            "container",
        ],
        false => &["off", "seatbelt", "container"],
    };
    let mut trials = Vec::new();
    for &variant in variants {
        let (backend, level) = backend(variant);
        // Containers need scripts/test-container.sh. A machine may also refuse a sandbox.
        let unavailable = match level {
            Level::Container => true,
            Level::Seatbelt => false,
            _ => !probe(&backend).is_ok_and(|found| found.level == level),
        };
        for &(name, case) in suites(variant).into_iter().flatten() {
            let trial = Trial::test(format!("{variant}::{name}"), move || {
                bench::block_on(async { case(Bench::new(variant)).await });
                Ok(())
            });
            trials.push(trial.with_ignored_flag(unavailable || name.starts_with("installed_")));
        }
    }
    let as_user =
        Trial::test("every_promise_holds_for_an_unprivileged_user_too", run_all_as_nobody);
    trials.push(as_user.with_ignored_flag(!rustix::process::geteuid().is_root()));
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    if std::env::var_os("BELAY_TEST_IMAGE").is_some() {
        // Podman needs the scratch home folder until the last of them is removed.
        let gone = || supervision::containers_of(std::process::id()) == 0;
        bench::block_on(bench::eventually("dropped sessions leave no container", gone));
    }
    conclusion.exit_code()
}

fn run_all_as_nobody() -> Result<(), libtest_mimic::Failed> {
    const NOBODY: u32 = 65534;
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join("tests");
    assert!(Command::new("cp").arg(std::env::current_exe()?).arg(&copy).status()?.success());
    fs::set_permissions(scratch.path(), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    let mut command = Command::new(copy);
    command.arg("--quiet").env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").current_dir("/");
    let output = command.uid(NOBODY).gid(NOBODY).output()?;
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(text.into()) }
}
