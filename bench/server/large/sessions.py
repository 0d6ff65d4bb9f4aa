"""Very many sessions, and one very long one."""

from __future__ import annotations

import itertools
from pathlib import Path

from rig import Call, Request, Step, Text, Trial

from ..client import Json, serve
from .stopwatch import Results, Stopwatch, run_turn, transports

SESSIONS = 5000
TURNS, STEPS_PER_TURN = 200, 50
_SESSIONS_AT_ONCE = 50


def many(trial: Trial, results: Results) -> None:
    workspace = {"workspace": str(trial.workspace)}
    ids = _make_sessions(trial)
    for watch in transports(trial, results):
        Path(trial.env["BELAY_HOME"], "index.sqlite").unlink(missing_ok=True)
        watch.once("session.list", "of 50, which builds the index", limit=50)
        watch.often("session.list", "of 50", limit=50)
        assert len(watch.often("session.list", "of all")["sessions"]) == len(ids)
        assert len(watch.often("session.search", "with one hit", query="a17z")["hits"]) == 1
        watch.often("session.search", "where all match", query="task")
        watch.often("session.resolve", "of a prefix", session_id=ids[0][:10])
        watch.often("workspace.recent")
        watch.often("workspace.prompts", **workspace)
        watch.often("agent.list", session_id=ids[0])
        watch.once("session.watch")
        with watch.span("100 of `session.rename`, until each `session.changed`", "session.rename"):
            unheard = set(ids[:100])
            for session_id in unheard:
                watch.client.send("session.rename", session_id=session_id, title=watch.transport)
            while unheard:
                unheard.discard(watch.client.receive().get("params", {}).get("session_id"))
        session = watch.once("session.create", **workspace)
        watch.once("session.delete", **session)
    with serve(trial, "acp") as editor:
        Stopwatch(trial, editor, results, "stdio").often("session/list", "(ACP)")


def _make_sessions(trial: Trial) -> list[str]:
    ids = []
    with serve(trial) as client:

        def call_all(method: str, each: list[Json]) -> list[Json]:
            requests = [client.send(method, **params) for params in each]
            answers = {(answer := client.receive())["id"]: answer["result"] for _ in requests}
            return [answers[request] for request in requests]

        create = {"workspace": str(trial.workspace), "options": {"provider": "mock"}}
        for first in range(0, SESSIONS, _SESSIONS_AT_ONCE):
            sessions = call_all("session.create", [create] * _SESSIONS_AT_ONCE)
            prompts = [it | {"prompt": f"Task a{n}z"} for n, it in enumerate(sessions, first)]
            call_all("turn.start", prompts)
            call_all("turn.wait", [it | {"turn_id": 1} for it in sessions])
            call_all("session.close", sessions)
            ids += [it["session_id"] for it in sessions]
    return ids


def long(trial: Trial, results: Results) -> None:
    session = _make_long_session(trial)
    for watch in transports(trial, results):
        last = watch.often("session.get", **session)["seq"]
        watch.often("session.inspect", **session)
        watch.often("session.context", **session)
        assert len(watch.often("turn.list", **session)["turns"]) >= TURNS
        watch.often("turn.wait", "for the first turn", **session, turn_id=1)
        watch.often("turn.images", "of the first turn", **session, turn_id=1)
        watch.often("workspace.prompts", workspace=str(trial.workspace))
        watch.often("session.timeline", "of the newest page", **session)
        page = watch.often("session.timeline", "of a middle page", **session, before_seq=last // 2)
        call = next(item for item in page["items"] if item["kind"] == "tool")
        watch.often("call.get", **session, call_id=call["call_id"])
        with watch.span("`session.timeline` of every page"):
            before = last + 1
            while before:
                page = watch.client.call("session.timeline", **session, before_seq=before)
                before = page["next_before_seq"]
        with watch.span("`session.subscribe` from 0, to the last event", "session.subscribe"):
            watch.client.call("session.subscribe", **session, after_seq=0, detail="full")
            next(event for event in watch.client.events() if event.get("seq") == last)
        watch.once("session.unsubscribe", **session)
        watch.often("session.export", **session)
        assert len(watch.often("session.diff", **session)["files"]) == TURNS
        watch.often("session.rewind", "to the start, dry", **session, turn_id=1, dry_run=True)
        fork = watch.once("session.fork", "in the middle", **session, turn_id=TURNS // 2)
        watch.once("session.resume", "of that fork", **fork)
        watch.once("session.delete", "of that fork", **fork)
        watch.once("session.recover", **session)
        watch.once("session.resume", **session)
        watch.once("session.rewind", "to the middle", **session, turn_id=TURNS // 2)
        watch.once("session.rewind", "undone", **session, undo=True)
        watch.once("session.compact", **session)
        assert watch.turn("that only answers", session, [])["status"] == "completed"
        watch.once("session.close", **session)
    with serve(trial, "acp") as editor:
        watch = Stopwatch(trial, editor, results, "stdio")
        where = {"cwd": str(trial.workspace), "mcpServers": []}
        watch.once("session/load", "(ACP)", sessionId=session["session_id"], **where)


def _make_long_session(trial: Trial) -> Json:
    """Each turn reads a file again and again, and writes a new one."""
    (trial.workspace / "page.txt").write_text(f"{'x' * 63}\n" * 8)
    reads = [Call("read", {"path": "page.txt"})] * (STEPS_PER_TURN - 2)
    writes = (Call("write", {"path": f"{n}.txt", "content": f"{n}\n" * 20}) for n in range(TURNS))
    turns: list[list[Step]] = [[*reads, write, Text("Done. " * 50)] for write in writes]
    steps = itertools.chain.from_iterable(turns)

    def script(_request: Request) -> Step:
        trial.server.log.clear()
        return next(steps)

    trial.server.play(script)
    with serve(trial) as client:
        session = client.call("session.create", workspace=str(trial.workspace))
        for number in range(TURNS):
            assert run_turn(client, session, f"Task {number}")["status"] == "completed"
    return session
