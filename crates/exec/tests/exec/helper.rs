//! Small programs that the tests need, as modes of the test binary.

use std::io::{self, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use belay_exec::{Command, Confinement, Executor, Spec};

use crate::bench::{block_on, wait};

pub fn run_if_asked() -> Option<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let result = match args.strip_prefix(&["--helper"])? {
        ["serve", port] => serve(port),
        ["udp", port] => UdpSocket::bind("127.0.0.1:0")
            .and_then(|it| it.send_to(b"x", format!("127.0.0.1:{port}")))
            .map(drop),
        ["unix", path] => UnixStream::connect(path).map(drop),
        ["own", variant, how, script] => block_on(own(variant, how, script)),
        _ => Err(io::ErrorKind::InvalidInput.into()),
    };
    let result = result.inspect_err(|error| eprintln!("{error}"));
    Some(if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn serve(port: &str) -> io::Result<()> {
    let listener = TcpListener::bind(format!("127.0.0.1:{port}"))?;
    std::fs::write("serving", "")?;
    listener.incoming().try_for_each(|client| client?.write_all(b"inside\n"))
}

/// Plays belay: owns one command in the current folder, beside a child of its own.
async fn own(variant: &str, how: &str, script: &str) -> io::Result<()> {
    let workspace = std::env::current_dir()?;
    let cache = workspace.with_file_name("cache");
    let mut spec = Spec::new(crate::backend(variant).0, workspace, cache);
    spec.hidden_env.push("TEST_API_KEY".into());
    let executor = Executor::new(spec);
    std::fs::write("temp-dir", executor.temp_dir().as_os_str().as_encoded_bytes())?;
    let mut editor = std::process::Command::new("sh")
        .args(["-c", "read line; exit 7"])
        .stdin(std::process::Stdio::piped())
        .spawn()?;
    let spawn = async |script: &str| {
        executor
            .spawn(Command::new(script, Confinement::WorkspaceWrite))
            .await
            .map_err(io::Error::other)
    };
    let process = spawn(&script.replace("OWNER", &std::process::id().to_string())).await?;
    let report = if how == "detach" {
        process.detach();
        String::new()
    } else {
        let (first, second) = (wait(&process).await, wait(&spawn("echo again").await?).await);
        format!("{:?} {}{}", first.status, first.output.text, second.output.text)
    };
    executor.shutdown().await;
    write!(io::stdout(), "{report}editor {:?}", editor.wait()?.code())
}
