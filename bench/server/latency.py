"""From a provider's byte to the client's notification."""

from __future__ import annotations

import socket
import statistics
import time
from contextlib import closing

from rig import Trial, load
from rig.model.chat import CHAT
from rig.model.connection import Connection, chunked, response_head
from rig.model.protocol import Answer

from .client import serve

# Long enough for the server to fall asleep between deltas, as it does with a real model.
_PAUSE_SECONDS = 0.01


def measure(deltas: int) -> dict[str, float]:
    """One thread is both provider and client. Each figure includes parsing the notification."""
    answer = Answer("reply", "model", ["word "] * deltas, [], input_tokens=1, output_tokens=deltas)
    opening, *words = list(CHAT.events(answer))[: deltas + 1]
    head = response_head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
    delays = []
    with (
        Trial(load("belay:chat"), warm=False) as trial,
        socket.create_server(("127.0.0.1", 0)) as listener,
        serve(trial) as client,
    ):
        options = {"base_url": f"http://127.0.0.1:{listener.getsockname()[1]}/v1"}
        session = client.call("session.create", workspace=str(trial.workspace), options=options)
        client.call("session.subscribe", **session)
        client.call("turn.start", **session, prompt="Go.")
        heard = (event for event in client.events() if event["type"] == "text.delta")
        listener.settimeout(30)
        with closing(Connection(listener.accept()[0])) as provider:
            provider.read_request()
            provider.send(head + chunked([opening]))
            for word in words:
                time.sleep(_PAUSE_SECONDS)
                sent = time.perf_counter()
                provider.send(chunked([word]))
                next(heard)
                delays.append((time.perf_counter() - sent) * 1000)
            client.call("turn.cancel", **session)
    return {
        "median (ms)": statistics.median(delays),
        "99th percentile (ms)": statistics.quantiles(delays, n=100)[-1],
    }
