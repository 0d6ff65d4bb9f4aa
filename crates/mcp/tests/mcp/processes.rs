//! Servers that are real processes.

use std::io;
use std::process::Stdio;

use belay_mcp::{Guard, Hub, Launcher, Process, Program, Server, Transport};
use tempfile::NamedTempFile;
use tokio::process::{Child, Command};

use crate::{eventually, failure};

pub struct Spawner;

struct Running {
    _child: Child,
    stderr: NamedTempFile,
}

impl Guard for Running {
    fn stderr_tail(&self) -> String {
        std::fs::read_to_string(self.stderr.path()).unwrap()
    }
}

impl Launcher for Spawner {
    async fn launch(&self, program: &Program) -> io::Result<Process> {
        let stderr = NamedTempFile::new()?;
        let mut command = Command::new(&program.command);
        command.args(&program.args).envs(&program.env).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen()?);
        let mut child = command.spawn()?;
        let (stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let guard = Box::new(Running { _child: child, stderr });
        Ok(Process { stdin: Box::new(stdin), stdout: Box::new(stdout), guard })
    }
}

pub fn hub(command: &str, args: &[&str]) -> Hub {
    let args = args.iter().map(|arg| arg.to_string()).collect();
    let transport = Transport::Stdio(Program { command: command.into(), args, env: [].into() });
    Hub::start(vec![Server { name: "s".into(), transport, timeout: None }], Spawner)
}

#[tokio::test]
async fn a_server_that_exits_is_reported_with_its_stderr() {
    let cause = failure(&hub("sh", &["-c", "echo 'TOKEN is not set' >&2; exit 1"])).await;
    assert!(cause.ends_with("its stderr ends: TOKEN is not set"), "{cause}");
}

#[tokio::test]
async fn dropping_the_hub_ends_a_server_that_is_still_starting() {
    let file = NamedTempFile::new().unwrap();
    let script = r#"echo $$ > "$0"; exec sleep 600"#;
    let hub = hub("sh", &["-c", script, file.path().to_str().unwrap()]);
    let pid = || std::fs::read_to_string(file.path()).unwrap();
    eventually(async || pid().ends_with('\n')).await;
    let alive = async || {
        let probe = Command::new("sh").args(["-c", "kill -0 $0", pid().trim()]).output().await;
        probe.unwrap().status.success()
    };
    assert!(alive().await);

    drop(hub);

    eventually(async || !alive().await).await;
}
