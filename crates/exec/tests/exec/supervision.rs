//! No process outlives its owner, and nothing hangs.

use std::process::{Child, Stdio};
use std::time::Duration;

use belay_exec::{Confinement::*, *};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_util::sync::CancellationToken;

use crate::bench::*;
use crate::{Case, cases};

pub const ANYWHERE: &[Case] = cases![
    a_command_reports_its_streams_and_exit_code,
    cancel_kills_the_whole_tree_and_keeps_partial_output,
    timeout_kills_the_whole_tree,
    dropping_a_process_kills_its_tree,
    the_call_returns_when_the_shell_exits_and_the_rest_becomes_a_job,
    shutdown_leaves_no_process_and_no_temp_folder,
    no_process_outlives_kill_9_of_its_owner,
    a_detached_job_outlives_its_owner_and_can_still_print,
    nothing_waits_for_a_keyboard,
    provider_keys_never_reach_a_child,
    stdin_and_scripts_can_be_large,
];

#[cfg(target_os = "linux")]
pub const ON_HOST: &[Case] = cases![
    no_process_outlives_kill_9_of_the_supervisor_and_other_children_are_spared,
    no_process_outlives_its_keeper,
    the_owners_environment_is_unreadable,
];
#[cfg(not(target_os = "linux"))]
pub const ON_HOST: &[Case] = &[];

pub const ONCE: &[Case] = cases![
    past_the_process_limit_a_call_gets_an_error_and_a_freed_slot_works,
    a_piped_program_talks_and_dies_with_its_handle,
    what_cannot_start_is_an_error_that_names_the_cause,
    commands_start_with_default_signals_and_no_stray_files,
    a_backend_that_cannot_start_never_runs_the_command,
];

pub const CONTAINERS: &[Case] =
    cases![each_session_and_sub_agent_has_its_own_container_until_it_ends];

/// Descendants that detach in each of the usual ways, and one that keeps forking.
const TREE: &str = r#"exec 9>lifeline
command -v setsid >/dev/null || setsid() { "$@"; }
sleep 300 &
nohup sleep 300 >/dev/null 2>&1 &
setsid env -i sleep 300 >/dev/null 2>&1 &
(setsid sh -c 'sleep 300 &' >/dev/null 2>&1 &)
(trap '' TERM HUP INT; for i in $(seq 200); do sleep 300 & sleep 0.05; done) &
echo started; touch ready
"#;

async fn start_tree(bench: &Bench) -> (Process, Lifeline) {
    let lifeline = bench.lifeline().await;
    let process = bench.start(&format!("{TREE}sleep 300")).await;
    bench.until_exists("ready").await;
    eventually("its output arrives", || process.tail() == "started\n").await;
    assert!(lifeline.is_held());
    (process, lifeline)
}

pub fn start_owner(bench: &Bench, how: &str, script: &str) -> Child {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--helper", "own", bench.variant, how, script]).current_dir(&bench.workspace);
    command.stdout(Stdio::piped()).spawn().unwrap()
}

async fn a_command_reports_its_streams_and_exit_code(bench: Bench) {
    let outcome = bench.run("pwd; echo oops >&2; exit 3").await;
    assert_eq!(outcome.status, Status::Exited(3), "{outcome:?}");
    assert_eq!(outcome.output.stdout, format!("{}\n", bench.workspace.display()));
    assert_eq!(outcome.output.stderr, "oops\n");
    assert!(!outcome.lingering && outcome.blocked.is_empty());
    let killed = bench.run("kill -9 $$").await.status;
    assert_eq!(
        killed,
        if bench.variant == "container" { Status::Exited(137) } else { Status::Signaled(9) }
    );
}

async fn cancel_kills_the_whole_tree_and_keeps_partial_output(bench: Bench) {
    let (process, lifeline) = start_tree(&bench).await;
    let cancel = CancellationToken::new();
    cancel.cancel();
    let outcome = process.wait(None, &cancel).await;
    assert_eq!((outcome.status, &*outcome.output.stdout), (Status::Cancelled, "started\n"));
    assert!(!lifeline.is_held() && !outcome.lingering);
}

async fn timeout_kills_the_whole_tree(bench: Bench) {
    let (process, lifeline) = start_tree(&bench).await;
    let outcome = process.wait(Some(Duration::from_millis(10)), &CancellationToken::new()).await;
    assert_eq!(outcome.status, Status::TimedOut);
    assert!(!lifeline.is_held());
}

async fn dropping_a_process_kills_its_tree(bench: Bench) {
    let (process, lifeline) = start_tree(&bench).await;
    drop(process);
    lifeline.until_released().await;
}

async fn the_call_returns_when_the_shell_exits_and_the_rest_becomes_a_job(bench: Bench) {
    let process =
        bench.start("(until [ -e go ]; do sleep 0.02; done; echo late) & echo early; exit 2").await;
    let outcome = wait(&process).await;
    assert_eq!(
        (outcome.status, &*outcome.output.text, outcome.lingering),
        (Status::Exited(2), "early\n", true)
    );
    assert_eq!(process.status(), None);

    write(bench.path("go"), "");

    assert_eq!(process.finished().await, Status::Exited(2));
    assert_eq!(process.read_new().text, "late\n");
    assert_eq!(process.read_new().text, "");
    assert_eq!(process.tail(), "early\nlate\n");
}

async fn shutdown_leaves_no_process_and_no_temp_folder(bench: Bench) {
    let (_process, lifeline) = start_tree(&bench).await;
    write(bench.executor.temp_dir().join("locked/file"), "");
    bench.on_host(&format!("chmod 500 '{}/locked'", bench.executor.temp_dir().display())).await;

    bench.executor.shutdown().await;

    assert!(!lifeline.is_held() && !bench.executor.temp_dir().exists());
    assert!(matches!(
        bench.executor.spawn(Command::new("true", Host)).await,
        Err(ExecError::ShutDown)
    ));
}

async fn no_process_outlives_kill_9_of_its_owner(bench: Bench) {
    let lifeline = bench.lifeline().await;
    let mut owner = start_owner(&bench, "wait", &format!("{TREE}sleep 300"));
    bench.until_exists("ready").await;

    owner.kill().unwrap();
    owner.wait().unwrap();

    lifeline.until_released().await;
    let temp = std::path::PathBuf::from(read(bench.path("temp-dir")));
    eventually("the temp folder is gone", || !temp.exists()).await;
    if bench.variant == "container" {
        assert_eq!(containers_of(owner.id()), 0);
    }
}

async fn a_detached_job_outlives_its_owner_and_can_still_print(bench: Bench) {
    let script = "for i in $(seq 2000); do [ -e go ] && break; sleep 0.05; done; seq 100000 && touch \"$TMPDIR/x\" printed";
    let script =
        if bench.variant == "off" { script.replace("\"$TMPDIR/x\"", "") } else { script.into() };
    assert!(start_owner(&bench, "detach", &script).wait_with_output().unwrap().status.success());
    write(bench.path("go"), "");
    bench.until_exists("printed").await;
    let temp = std::path::PathBuf::from(read(bench.path("temp-dir")));
    eventually("the job's end removes the temp folder", || !temp.exists()).await;
}

async fn nothing_waits_for_a_keyboard(bench: Bench) {
    let script = "cat; (: </dev/tty) 2>/dev/null && echo terminal; echo text | $PAGER; $EDITOR file || echo no editor";
    assert_eq!(bench.ok(WorkspaceWrite, script).await, "text\nno editor\n");
}

async fn provider_keys_never_reach_a_child(bench: Bench) {
    for confinement in [WorkspaceWrite, Host] {
        let env = bench.ok(confinement, "env").await;
        assert!(env.contains("PATH=") && !env.contains(KEY));
    }
}

async fn stdin_and_scripts_can_be_large(bench: Bench) {
    let mut command = bench.command(WorkspaceWrite, "wc -c");
    command.stdin = Stdin::Bytes(vec![b'x'; 300_000]);
    assert_eq!(
        wait(&bench.executor.spawn(command).await.unwrap()).await.output.text.trim(),
        "300000"
    );

    let body = "é '$x' \"\\\n".repeat(30_000);
    assert_eq!(
        bench.ok(WorkspaceWrite, &format!("cat >big <<'END'\n{body}END\necho $#")).await,
        "0\n"
    );
    assert!(read(bench.path("big")) == body);
}

#[cfg(target_os = "linux")]
fn child_named(parent: u32, name: &str) -> Option<u32> {
    let tasks = std::fs::read_dir(format!("/proc/{parent}/task")).ok()?;
    let children: String = tasks
        .filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("children")).ok())
        .collect();
    let is_named = |pid: &&str| {
        std::fs::read_to_string(format!("/proc/{pid}/cmdline"))
            .is_ok_and(|line| line.starts_with(name))
    };
    children.split_whitespace().find(is_named)?.parse().ok()
}

/// The supervisor and its forks, outermost first.
#[cfg(target_os = "linux")]
fn supervisors(owner: &Child) -> Vec<rustix::process::Pid> {
    let chain =
        std::iter::successors(Some(owner.id()), |&parent| child_named(parent, "belay-supervisor"));
    chain.skip(1).map(|pid| rustix::process::Pid::from_raw(pid as i32).unwrap()).collect()
}

#[cfg(target_os = "linux")]
async fn kill_supervisors(
    bench: Bench,
    victims: fn(&[rustix::process::Pid]) -> &[rustix::process::Pid],
) -> String {
    let lifeline = bench.lifeline().await;
    let owner = start_owner(&bench, "wait", &format!("{TREE}sleep 300"));
    bench.until_exists("ready").await;
    for &victim in victims(&supervisors(&owner)) {
        let _ = rustix::process::kill_process(victim, rustix::process::Signal::KILL);
    }
    lifeline.until_released().await;
    String::from_utf8(owner.wait_with_output().unwrap().stdout).unwrap()
}

#[cfg(target_os = "linux")]
async fn no_process_outlives_kill_9_of_the_supervisor_and_other_children_are_spared(bench: Bench) {
    let report = kill_supervisors(bench, |all| all).await;
    assert!(report.ends_with("again\neditor Some(7)"), "{report}");
}

#[cfg(target_os = "linux")]
async fn no_process_outlives_its_keeper(bench: Bench) {
    let report = kill_supervisors(bench, |all| &all[all.len() - 1..]).await;
    assert_eq!(report, "Lost started\nagain\neditor Some(7)");
}

#[cfg(target_os = "linux")]
async fn the_owners_environment_is_unreadable(bench: Bench) {
    let script = "cat /proc/OWNER/environ /proc/$PPID/environ 2>&1 | tr -d '\\0'; echo looked";
    let report =
        String::from_utf8(start_owner(&bench, "wait", script).wait_with_output().unwrap().stdout)
            .unwrap();
    assert!(report.contains("looked") && !report.contains(KEY), "{report}");
}

async fn past_the_process_limit_a_call_gets_an_error_and_a_freed_slot_works(mut bench: Bench) {
    bench.change(|spec| spec.slots = ProcessLimit::new(1));
    let job = bench.start("sleep 300").await;
    let refused = bench.executor.spawn(Command::new("touch ran", Host)).await;
    assert!(
        matches!(refused, Err(ExecError::ProcessLimit { limit: 1 })) && !bench.path("ran").exists()
    );
    assert_eq!(job.stop().await, Status::Cancelled);
    assert_eq!(bench.on_host("echo ran").await, "ran\n");
}

async fn a_piped_program_talks_and_dies_with_its_handle(bench: Bench) {
    let lifeline = bench.lifeline().await;
    let args = [
        "-c",
        "exec 9>lifeline; sleep 300 & echo log >&2; read x; echo $x $GIVEN $TEST_API_KEY; wait",
    ]
    .map(String::from);
    let env = [("GIVEN".to_owned(), "given".to_owned())];
    let Piped { mut stdin, stdout, process } =
        bench.executor.spawn_piped("sh", &args, &env, &bench.workspace).await.unwrap();
    stdin.write_all(b"hello\n").await.unwrap();
    assert_eq!(BufReader::new(stdout).lines().next_line().await.unwrap().unwrap(), "hello given");
    eventually("stderr is captured", || process.tail() == "log\n").await;
    drop(process);
    lifeline.until_released().await;
}

async fn what_cannot_start_is_an_error_that_names_the_cause(bench: Bench) {
    let missing = bench.executor.spawn_piped("no-such-program", &[], &[], &bench.workspace).await;
    assert!(missing.err().unwrap().to_string().contains("no-such-program"));
    let error = async |script| {
        bench.executor.spawn(Command::new(script, Host)).await.err().unwrap().to_string()
    };
    assert!(error("echo \0").await.contains("NUL"));
    std::fs::remove_dir(&bench.workspace).unwrap();
    assert!(error("true").await.contains("work space"));
}

async fn commands_start_with_default_signals_and_no_stray_files(bench: Bench) {
    let script = "trap; yes | head -1; for fd in $(seq 3 40); do [ -e /dev/fd/$fd ] && echo $fd; done; kill 0";
    let outcome = bench.run(script).await;
    assert_eq!((outcome.status, &*outcome.output.text), (Status::Signaled(15), "y\n"));
}

async fn a_backend_that_cannot_start_never_runs_the_command(mut bench: Bench) {
    let mut backends = vec![Backend::Container(ContainerOptions {
        engine: Some("no-such-engine".into()),
        ..ContainerOptions::new("x")
    })];
    if cfg!(target_os = "linux") {
        backends.push(Backend::Native(NativeOptions {
            max_landlock_abi: Some(0),
            refuse_namespaces: true,
        }));
    }
    for backend in backends {
        assert!(matches!(probe(&backend), Err(ExecError::Sandbox { .. })));
        bench.change(|spec| spec.backend = backend);
        let refused = bench.executor.spawn(Command::new("touch ran", WorkspaceWrite)).await;
        assert!(matches!(refused, Err(ExecError::Sandbox { .. })) && !bench.path("ran").exists());
    }
}

pub fn containers_of(owner: u32) -> usize {
    let filter = format!("--filter=name=belay-{owner}-");
    let listed =
        std::process::Command::new("podman").args(["ps", "--all", "--quiet", &filter]).output();
    String::from_utf8(listed.unwrap().stdout).unwrap().lines().count()
}

async fn each_session_and_sub_agent_has_its_own_container_until_it_ends(bench: Bench) {
    assert_eq!(probe(&bench.spec.backend).unwrap().level, Level::Container);
    let identify = "cat /etc/hostname";
    let own = bench.ok(WorkspaceWrite, identify).await;
    let child = bench.executor.for_child(bench.spec.clone());
    let childs =
        wait(&child.spawn(Command::new(identify, WorkspaceWrite)).await.unwrap()).await.output.text;
    assert_ne!(own, childs);
    assert!(
        bench
            .ok(WorkspaceWrite, "grep CapBnd /proc/self/status")
            .await
            .ends_with("0000000000000000\n")
    );

    child.shutdown().await;

    let listed = bench.on_host("podman ps --all --quiet").await;
    assert!(listed.contains(own.trim()) && !listed.contains(childs.trim()), "{listed}");
    assert_eq!(bench.ok(WorkspaceWrite, identify).await, own);
}
