//! Real builds in the sandbox. Those named `installed_` need their tool, and run only on request.

use belay_exec::Confinement::*;

use crate::bench::*;
use crate::{Case, cases};

pub const CASES: &[Case] = cases![
    caches_fill_and_last_without_changing_the_hosts,
    installed_cargo_runs_tests,
    installed_npm_runs_tests,
    installed_pytest_runs_with_multiprocessing_and_a_pty,
];

async fn caches_fill_and_last_without_changing_the_hosts(mut bench: Bench) {
    const FIND: &str = r#"npm=${npm_config_cache:-~/.npm} cargo=${CARGO_HOME:-~/.cargo}; mkdir -p "$npm" "$cargo""#;
    let fill = r#"echo changed >"$npm/from-host" && echo crate >"$cargo/new""#;
    bench.ok(WorkspaceWrite, &format!("{FIND} && {fill}")).await;
    assert_eq!(bench.on_host("cat ~/.npm/from-host; ls ~/.cargo").await, "hostcredentials.toml\n");
    let look = format!(r#"{FIND} && cat "$npm/from-host" "$cargo/new""#);
    assert_eq!(bench.ok(WorkspaceWrite, &look).await, "changed\ncrate\n");

    let other = bench.root.join("other project");
    write(other.join("file"), "");
    bench.change(|spec| spec.workspace = other);
    assert!(!bench.run(&look).await.output.stdout.contains("changed"));
    bench.on_host(r#"rm -r "$ROOT/cache" </dev/null"#).await;
}

async fn installed_cargo_runs_tests(bench: Bench) {
    write(bench.path("Cargo.toml"), "[package]\nname = \"x\"\nedition = \"2021\"\n");
    write(bench.path("src/lib.rs"), "#[test]\nfn passes() {}\n");
    bench.on_host("git init -q; echo target >.gitignore").await;
    let output = bench
        .ok(GitWrite, "cargo test && git add -A && git commit -F - <<'END'\nAdd a test\nEND")
        .await;
    assert!(output.contains("1 passed") && output.contains("Add a test"));
}

async fn installed_npm_runs_tests(bench: Bench) {
    write(bench.path("dep/package.json"), r#"{"name": "dep", "version": "1.0.0"}"#);
    write(bench.path("package.json"), r#"{"scripts": {"test": "node --test"}}"#);
    write(
        bench.path("a.test.js"),
        "require('node:test')('passes', () => require('dep/package.json'));",
    );
    let script =
        "export npm_config_offline=true; npm pack ./dep && npm install ./dep-1.0.0.tgz && npm test";
    assert!(bench.ok(WorkspaceWrite, script).await.contains("pass 1"));
}

async fn installed_pytest_runs_with_multiprocessing_and_a_pty(bench: Bench) {
    let test = "import multiprocessing, os\n\ndef test_pool(tmp_path):\n    os.openpty()\n    \
                with multiprocessing.Pool(2) as pool:\n        assert pool.map(abs, [-1]) == [1]\n";
    let manager = "\ndef test_manager():\n    with multiprocessing.Manager() as manager:\n        assert not manager.list()\n";
    // A manager listens on a named socket.
    write(
        bench.path("test_it.py"),
        &[test, if bench.variant.starts_with("full") { manager } else { "" }].concat(),
    );
    assert!(
        bench
            .ok(WorkspaceWrite, "$(command -v pytest-3 || echo pytest) -q")
            .await
            .contains("passed")
    );
}
