"""One large thing at a time. Every turn has a `full` subscriber."""

from __future__ import annotations

import functools
import subprocess
import sys
import threading
import time
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from rig import Call, Trial

from ..client import Json
from .stopwatch import Results, Stopwatch, transports

CHANGED_FILES = 10_000
MCP_TOOLS = 500
_FILE_LIST_SECONDS = 5.1


def followed(watch: Stopwatch, workspace: Path, **options: object) -> Json:
    session = watch.client.call("session.create", workspace=str(workspace), options=options)
    watch.client.call("session.subscribe", **session, detail="full", state=True)
    return session


def commit_all(trial: Trial) -> None:
    git = ["git", "-c", "user.name=rig", "-c", "user.email=rig@localhost", "-c", "gc.auto=0"]
    for arguments in (["add", "."], ["commit", "--quiet", "--allow-empty", "-m", "Start"]):
        subprocess.run([*git, *arguments], cwd=trial.workspace, env=trial.env, check=True)


def tree(trial: Trial, results: Results, root: Path) -> None:
    where = {"workspace": str(root)}
    for watch in transports(trial, results):
        watch.often("workspace.get", **where)
        watch.often("workspace.browse", path=str(root))
        assert watch.once("workspace.files", "the first time", **where, query="")["paths"]
        for query in ("e", "src/main"):
            watch.often("workspace.files", f"for `{query}`", **where, query=query)
        time.sleep(_FILE_LIST_SECONDS)
        watch.once("workspace.files", "after a pause", **where, query="")
        session = followed(watch, root, mode="read-only")
        watch.turn("with `search`", session, [Call("search", {"pattern": r"fn \w+_mut\("})])
        assert "_mut(" in watch.last_result()


def gigabyte(trial: Trial, results: Results) -> None:
    with (trial.workspace / "big.log").open("wb") as file:
        file.writelines([(b"x" * 99 + b"\n") * 10_000] * 1000)
        file.write(b"needle\n")
    for watch in transports(trial, results):
        session = followed(watch, trial.workspace)
        read = Call("read", {"path": "big.log", "start_line": 10_000_001})
        watch.turn("that reads the last page of 1 GB", session, [read])
        assert "needle" in watch.last_result()
        watch.turn("that attaches it", session, [], "Look at @big.log")
        watch.often("workspace.diff", "beside it", workspace=str(trial.workspace))


def output(trial: Trial, results: Results) -> None:
    flood = "yes 0123456789012345678901234567890123456789 | head -c 200000000"
    for watch in transports(trial, results):
        session = followed(watch, trial.workspace)
        watch.turn("with 200 MB of output", session, [trial.harness.shell(flood)])
        items = watch.often("session.timeline", **session)["items"]
        call = next(item for item in items if item["kind"] == "tool")
        assert watch.often("call.get", **session, call_id=call["call_id"])["next_offset"]
        assert not watch.once("session.shell", "of the same", **session, command=flood)["failed"]


def diff(trial: Trial, results: Results) -> None:
    for number in range(CHANGED_FILES):
        path = trial.workspace / f"{number // 100}/{number}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"line {line} of {number}\n" for line in range(100)))
    commit_all(trial)
    change = trial.harness.shell("for file in */*.txt; do echo more >> $file; done")
    for watch in transports(trial, results):
        session = followed(watch, trial.workspace)
        watch.turn("that changes them all", session, [change])
        assert len(watch.often("session.diff", **session)["files"]) == CHANGED_FILES
        uncommitted = watch.once("workspace.diff", workspace=str(trial.workspace))
        assert len(uncommitted["files"]) == CHANGED_FILES
        watch.once("session.rewind", "dry", **session, dry_run=True)
        assert len(watch.once("session.rewind", **session)["files"]) == CHANGED_FILES


def prompt(trial: Trial, results: Results) -> None:
    text = "".join(f"Line {number} of a very long paste.\n" for number in range(310_000))
    for watch in transports(trial, results):
        session = followed(watch, trial.workspace)
        assert watch.turn("with it", session, [], text)["status"] == "completed"
        watch.turn("after it", session, [])
        for method in ("session.get", "session.timeline", "session.export", "turn.list"):
            watch.often(method, **session)
        watch.once("session.list", "which indexes it")
        watch.often("workspace.prompts", workspace=str(trial.workspace))
        watch.often("session.search", query="paste")


def page(trial: Trial, results: Results) -> None:
    section = (
        "<h2>Part</h2><div><p>Some <b>words</b>, and <a href='/next'>a link</a>.</p>"
        "<ul><li>One<li>Two</ul><table><tr><th>Key<th>Value<tr><td>a<td>1</table></div>\n"
    )
    (trial.root / "page.html").write_text(section * (5_000_000 // len(section)))

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object, **__: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=str(trial.root))) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{site.server_port}"
        fetch = Call("web_fetch", {"url": f"http://{host}/page.html"})
        for watch in transports(trial, results):
            session = followed(watch, trial.workspace, allow=[f"net({host})"])
            watch.turn("that fetches it", session, [fetch])
            assert "## Part" in watch.last_result()
        site.shutdown()


def mcp(trial: Trial, results: Results) -> None:
    program = [str(Path(__file__).with_name("mcp_server.py")), str(MCP_TOOLS)]
    servers = [{"name": "big", "command": sys.executable, "args": program}]
    for watch in transports(trial, results):
        session = followed(watch, trial.workspace, mcp_servers=servers, allow=["mcp(big/*)"])
        watch.turn("that waits for the server", session, [])
        watch.turn("with `mcp_search`", session, [Call("mcp_search", {"query": "thing 317"})])
        assert "tool_317" in watch.last_result().splitlines()[0]
        call = Call("mcp_call", {"server": "big", "tool": "tool_317"})
        watch.turn("with `mcp_call`", session, [call])
        assert watch.last_result() == "ran tool_317"
        assert watch.often("mcp.status", **session)["servers"][0]["tools"] == MCP_TOOLS
