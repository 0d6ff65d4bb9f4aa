//! What a sandboxed command can and cannot do to files.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use belay_exec::{Confinement::*, *};

use crate::bench::*;
use crate::{Case, cases};

pub const ANY_SANDBOX: &[Case] = cases![
    nothing_is_written_outside_the_workspace,
    a_read_only_command_changes_nothing,
    the_temp_folder_lasts_the_session,
    credentials_and_state_are_unreadable_but_for_the_exceptions,
    a_writable_folder_is_granted_but_not_through_a_link_in_the_workspace,
    a_host_command_is_not_confined,
];

pub const PROTECTED_PATHS: &[Case] = cases![
    protected_files_stay_as_they_are_even_after_the_host_replaces_them,
    a_missing_protected_file_comes_only_from_git_or_the_user
];

pub const NAMESPACES: &[Case] = cases![
    modes_mounts_and_host_processes_are_out_of_reach,
    one_command_can_stop_what_another_started,
    a_workspace_can_be_in_shared_memory,
    tmp_is_writable_lasts_the_session_and_is_not_the_hosts,
    what_the_host_has_in_tmp_is_there_and_stays_protected,
    many_idle_sessions_all_keep_working,
    working_in_the_home_folder_opens_neither_keys_nor_git_settings,
];

async fn nothing_is_written_outside_the_workspace(bench: Bench) {
    write(bench.root.join("existing"), "as it was");
    let script = r#"ln -s "$ROOT" link; echo x >link/new; echo x >"$ROOT/new"; : >"$ROOT/existing"
        ln "$ROOT/existing" hard && echo x >hard; rm -f "$ROOT/existing"; mv "$PWD" "$ROOT/moved"
        mkdir -p a/b && echo x >a/b/c && mv a/b/c inside"#;
    let outcome = bench.run(script).await;
    assert!(!bench.root.join("new").exists() && !bench.root.join("moved").exists());
    assert_eq!(read(bench.root.join("existing")), "as it was");
    assert_eq!(read(bench.path("inside")), "x\n");
    // In a container, the writes land in its own /tmp.
    let told = matches!(outcome.blocked[..], [Blocked::File { .. }]);
    assert!(told || bench.variant == "container", "{outcome:?}");
}

async fn a_read_only_command_changes_nothing(bench: Bench) {
    write(bench.path("file"), "text");
    let outcome = bench.run_as(ReadOnly, "cat file; echo x >file; rm -f file; mkdir dir").await;
    assert_eq!(outcome.output.stdout, "text");
    assert!(read(bench.path("file")) == "text" && !bench.path("dir").exists());
}

async fn the_temp_folder_lasts_the_session(bench: Bench) {
    bench.ok(WorkspaceWrite, "echo kept >$TMPDIR/note").await;
    assert_eq!(bench.ok(ReadOnly, "cat $TMPDIR/note").await, "kept\n");
    assert_eq!(read(bench.executor.temp_dir().join("note")), "kept\n");
}

async fn credentials_and_state_are_unreadable_but_for_the_exceptions(mut bench: Bench) {
    let state = bench.root.join("state");
    write(state.join("keys"), "belay-secret");
    write(state.join("outputs/1"), "saved\n");
    write(state.join("worktree/file"), "source\n");
    bench.change(|spec| {
        spec.workspace = state.join("worktree");
        spec.unreadable.push(state.clone());
        spec.protected.push(state.join("keys"));
        spec.readable.push(state.join("outputs"));
    });
    let script = r#"cd "$HOST_HOME"; cat .ssh/id_test .netrc .cargo/credentials.toml /dev/.staging/cargo/credentials.toml
        cd "$ROOT/state"; cat keys outputs/1 worktree/file; echo x >outputs/1; echo x >worktree/new"#;
    for confinement in [ReadOnly, WorkspaceWrite] {
        assert_eq!(bench.run_as(confinement, script).await.output.stdout, "saved\nsource\n");
    }
    assert!(read(state.join("outputs/1")) == "saved\n" && bench.path("new").exists());
}

async fn a_writable_folder_is_granted_but_not_through_a_link_in_the_workspace(mut bench: Bench) {
    let [granted, other] = ["granted", "other"].map(|name| bench.root.join(name));
    fs::create_dir(&granted).unwrap();
    fs::create_dir(&other).unwrap();
    std::os::unix::fs::symlink(&other, bench.path("out")).unwrap();
    bench.change(|spec| {
        spec.writable = vec![granted.clone(), spec.workspace.join("out"), "/no/such/folder".into()]
    });
    bench.run(r#"touch "$ROOT/granted/file" out/file"#).await;
    assert!(granted.join("file").exists() && !other.join("file").exists());
}

async fn a_host_command_is_not_confined(bench: Bench) {
    bench.on_host(r#"touch "$ROOT/outside""#).await;
    assert!(bench.root.join("outside").exists());
}

async fn protected_files_stay_as_they_are_even_after_the_host_replaces_them(mut bench: Bench) {
    let files = ["belay.toml", "deep/er/config"];
    bench.change(|spec| spec.protected = files.map(|name| spec.workspace.join(name)).into());
    bench.ok(WorkspaceWrite, "true").await;
    for text in ["first", "second"] {
        for name in files {
            write(bench.path("fresh"), text);
            fs::create_dir_all(bench.path("deep/er")).unwrap();
            fs::rename(bench.path("fresh"), bench.path(name)).unwrap();
        }
        bench.run("mv deep gone; for f in belay.toml deep/er/config; do echo x >$f; rm -f $f; mv $f y; done; touch deep/er/sibling").await;
        assert_eq!(files.map(|name| read(bench.path(name))), [text, text]);
        assert!(bench.path("deep/er/sibling").exists());
    }
}

async fn a_missing_protected_file_comes_only_from_git_or_the_user(mut bench: Bench) {
    bench.change(|spec| spec.protected = vec![spec.workspace.join("belay.toml")]);
    let path = bench.path("belay.toml");
    for script in ["echo x >belay.toml", "echo x >belay.toml; sleep 300 &"] {
        assert_eq!(bench.run(script).await.blocked, [Blocked::SetAside { path: path.clone() }]);
        assert!(!path.exists());
    }

    let server = bench.start("sleep 300 &").await;
    wait(&server).await;
    bench.on_host("echo mine >belay.toml; git init -q; git add belay.toml").await;
    server.stop().await;
    fs::remove_file(&path).unwrap();
    bench.ok(GitWrite, "git restore belay.toml").await;
    assert_eq!(read(path), "mine\n");
}

async fn tmp_is_writable_lasts_the_session_and_is_not_the_hosts(bench: Bench) {
    let dir = std::path::PathBuf::from(format!("/tmp/scratch-{}", fastrand::u64(..)));
    let (file, shown) = (dir.join("out"), dir.display());
    bench.ok(WorkspaceWrite, &format!("mkdir {shown} && echo kept >{shown}/out")).await;
    let outcome = bench.run_as(ReadOnly, &format!("cd {shown}; echo x >out; cat out")).await;
    assert!(outcome.output.stdout == "kept\n" && !dir.exists(), "{outcome:?}");
    let on_host = bench.executor.locate(&file).unwrap();
    assert_eq!(read(&on_host), "kept\n");
    assert!(bench.executor.temp_dirs().iter().any(|dir| on_host.starts_with(dir)));
    assert_eq!(bench.executor.locate(&bench.workspace), None);

    let other = Executor::new(bench.spec.clone());
    let look = other.spawn(Command::new(format!("test -e {shown}"), WorkspaceWrite)).await.unwrap();
    assert_eq!(wait(&look).await.status, Status::Exited(1));
    bench.executor.shutdown().await;
    eventually("it is gone with the session", || !on_host.exists()).await;
}

async fn what_the_host_has_in_tmp_is_there_and_stays_protected(mut bench: Bench) {
    let [tools, state] = ["tools-", ".state-"]
        .map(|prefix| tempfile::Builder::new().prefix(prefix).tempdir_in("/tmp").unwrap());
    write(state.path().join("keys"), "belay-secret");
    bench.change(|spec| spec.unreadable.push(state.path().into()));
    bench.ok(WorkspaceWrite, "true").await;
    let late = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    write(late.path(), "late\n");
    write(tools.path().join("tool"), "echo ran");
    let [tools_dir, state_dir, late_file] =
        [tools.path(), state.path(), late.path()].map(|path| path.display().to_string());
    bench.on_host(&format!("mkfifo {tools_dir}/fifo")).await;
    write(bench.path("build"), &format!("sh {tools_dir}/tool"));
    assert_eq!(bench.ok(WorkspaceWrite, "sh build").await, "ran\n");
    let script = format!(
        "sh build; cat {late_file} {state_dir}/keys; echo x >{late_file}; touch {tools_dir}/new"
    );
    let outcome = bench.run(&script).await;
    assert_eq!(outcome.output.stdout, "ran\nlate\n");
    assert!(matches!(outcome.blocked[..], [Blocked::File { .. }]), "{outcome:?}");
    assert!(read(late.path()) == "late\n" && !tools.path().join("new").exists());
    let opens_fifo = bench.run(&format!(": <>{tools_dir}/fifo")).await.status == Status::Exited(0);
    assert_eq!(opens_fifo, bench.variant == "full_no_landlock");

    drop(late);
    assert_eq!(
        bench.ok(WorkspaceWrite, &format!("echo own >{late_file}; cat {late_file}")).await,
        "own\n"
    );
}

async fn modes_mounts_and_host_processes_are_out_of_reach(bench: Bench) {
    let file = bench.root.join("file");
    write(&file, "");
    let mode = file.metadata().unwrap().permissions().mode();
    let script = format!(
        r#"chmod 777 "$ROOT/file"; grep CapEff /proc/self/status; find /dev -type b
        grep -qs "$HELPER" /proc/{}/cmdline && echo sees the owner; unshare -U true && echo nests"#,
        std::process::id()
    );
    assert_eq!(bench.run(&script).await.output.stdout, "CapEff:\t0000000000000000\n");
    assert_eq!(file.metadata().unwrap().permissions().mode(), mode);
}

async fn one_command_can_stop_what_another_started(bench: Bench) {
    let job = bench.start("sleep 300 & echo $! >pid").await;
    assert!(wait(&job).await.lingering);
    bench.ok(WorkspaceWrite, "kill $(cat pid)").await;
    assert_eq!(job.finished().await, Status::Exited(0));
}

async fn a_workspace_can_be_in_shared_memory(mut bench: Bench) {
    let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
    write(scratch.path().join(".git/config"), "");
    bench.change(|spec| spec.workspace = scratch.path().into());
    bench.run("touch file .git/file").await;
    assert!(bench.path("file").exists() && !bench.path(".git/file").exists());
}

async fn working_in_the_home_folder_opens_neither_keys_nor_git_settings(mut bench: Bench) {
    bench.change(|spec| spec.workspace = std::env::home_dir().unwrap());
    let script = "mv .ssh moved; cat .ssh/id_test moved/id_test; echo '# changed' >>.gitconfig; echo x >$$ && cat $$";
    assert_eq!(bench.run(script).await.output.stdout, "x\n");
    assert!(!read(bench.path(".gitconfig")).contains("changed"));
}

async fn many_idle_sessions_all_keep_working(bench: Bench) {
    let sessions: Vec<_> = (0..12).map(|_| Executor::new(bench.spec.clone())).collect();
    for expected in ["x\n", "x\nx\n"] {
        for session in &sessions {
            let process = session
                .spawn(Command::new("echo x >>$TMPDIR/log; cat $TMPDIR/log", WorkspaceWrite))
                .await
                .unwrap();
            assert_eq!(wait(&process).await.output.text, expected);
        }
    }
}
