"""The methods whose cost does not depend on any of the large inputs."""

from __future__ import annotations

import sys
from pathlib import Path

from rig import Call, Stall, Text, Trial

from ..client import Json
from .inputs import commit_all, followed
from .stopwatch import Results, Stopwatch, transports


def rest(trial: Trial, results: Results) -> None:
    commit_all(trial)
    for watch in transports(trial, results):
        for part in (_settings, _turns, _approvals, _jobs, _worktree):
            part(watch)


def _next(watch: Stopwatch, kind: str) -> Json:
    return next(event for event in watch.client.events() if event["type"] == kind)


def _settings(watch: Stopwatch) -> None:
    where = {"workspace": str(watch.trial.workspace)}
    for method in ("server.info", "settings.get", "provider.list", "model.list"):
        watch.often(method)
    watch.often("settings.set", key="session.max_steps", value=500)
    watch.often("provider.login", provider="deepseek", key="not-a-real-key")
    watch.often("workspace.trust", **where, trusted=True)
    memory = watch.once("memory.save", **where, text="Tests run offline.")
    watch.often("memory.list", **where)
    watch.once("memory.remove", **where, memory_id=memory["memory_id"])


def _turns(watch: Stopwatch) -> None:
    session = followed(watch, watch.trial.workspace, mode="read-only")
    watch.trial.server.play(lambda _request: Stall(Text("a ", repeat=9), 600, fraction=0.5))
    watch.once("plan.approve", **session)
    _next(watch, "text.delta")
    watch.once("session.configure", **session, mode="ask")
    steered = watch.once("turn.steer", **session, prompt="Also this.")
    watch.once("turn.withdraw", **session, turn_id=steered["turn_id"])
    watch.once("turn.cancel", **session)


def _approvals(watch: Stopwatch) -> None:
    where = {"workspace": str(watch.trial.workspace)}
    session = followed(watch, watch.trial.workspace)
    watch.trial.server.play([Call("read", {"path": "../outside"}), Call("read", {"path": "/x"})])
    watch.client.send("turn.start", **session, prompt="Go.")
    approval = {"approval_id": _next(watch, "approval.requested")["approval_id"]}
    watch.often("approval.get", **session, **approval)
    watch.client.call("session.close", **session)
    watch.once("turn.continue", **session)
    watch.once("approval.respond", **session, **approval, decision="always")
    _next(watch, "approval.requested")
    watch.client.call("session.close", **session)
    watch.once("turn.abandon", **session)
    watch.once("rule.remove", **where, rule=watch.often("rule.list", **where)["rules"][0])


def _jobs(watch: Stopwatch) -> None:
    session = followed(watch, watch.trial.workspace)
    command = f"{sys.executable} -m http.server --bind 127.0.0.1 8000"
    start = Call("bash", {"command": command, "background": True})
    watch.turn("that starts a job", session, [start])
    job = {"job_id": watch.client.call("session.get", **session)["jobs"][0]["job_id"]}
    watch.often("job.output", **session, **job)
    watch.once("port.open", **session, port=8000)
    watch.once("job.stop", **session, **job)


def _worktree(watch: Stopwatch) -> None:
    where = {"workspace": str(watch.trial.workspace)}
    session = watch.once("session.create", "in a worktree", **where, worktree=True)
    worktree = watch.client.call("session.get", **session)["worktree"]
    Path(worktree["path"], watch.transport).touch()
    assert not watch.once("worktree.merge", **session)["conflicts"]
    watch.once("worktree.remove", **session)
