"""Runs one turn in the current folder: python3 client.py PROMPT"""

import json
import os
import sys
from subprocess import PIPE, Popen
from typing import Any

server = Popen(["belay", "serve", "--stdio"], stdin=PIPE, stdout=PIPE, encoding="utf-8")
events: list[dict[str, Any]] = []


def receive() -> Any:
    assert server.stdout
    message = json.loads(server.stdout.readline())
    if message.get("method") == "event":
        events.append(message["params"])
    return message


def call(method: str, **params: object) -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    while "id" not in (answer := receive()):
        pass
    return answer["result"] if "result" in answer else sys.exit(answer["error"]["message"])


session = call("session.create", workspace=os.getcwd())
call("session.subscribe", **session)
call("turn.start", **session, prompt=sys.argv[1])
while True:
    while not events:
        receive()
    match events.pop(0):
        case {"type": "text.delta", "text": text}:
            print(text, end="", flush=True)
        case {"type": "approval.requested", "approval_id": approval}:
            asked = call("approval.get", **session, approval_id=approval)
            decision = "once" if input(f"\nAllow {asked['input']!r}? [y/N] ") == "y" else "deny"
            call("approval.respond", **session, approval_id=approval, decision=decision)
        case {"type": "turn.ended", "status": status}:
            print(f"\n{status}")
            break
server.communicate()
