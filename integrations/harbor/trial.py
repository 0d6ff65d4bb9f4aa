"""Checks the adapter with one real Harbor trial on Podman, against a scripted model on loopback.

usage: python3 integrations/harbor/trial.py STATIC_BELAY IMAGE

`harbor` must be on the PATH, and IMAGE must be a local image of a Linux distribution.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "bench"))

from rig import Call, ModelServer, Text  # noqa: E402

INSTRUCTION = 'Write it\'s "done" to /tmp/app/answer.txt, and leave a heartbeat running.'
HEARTBEAT = "while sleep 0.1; do echo beat; touch /tmp/app/beat; done"
SCRIPT = (
    Call("write", {"path": "/tmp/app/answer.txt", "content": 'it\'s "done"\n'}),
    Call("bash", {"command": HEARTBEAT, "background": True}),
    Text("Both are done."),
)
VERIFIER = """#!/bin/sh
rm -f /tmp/app/beat
sleep 3
if [ -e /tmp/app/beat ] && grep -qx "it's \\"done\\"" /tmp/app/answer.txt
then echo 1; else echo 0; fi >/logs/verifier/reward.txt
"""


def write_task(task: Path, image: str) -> None:
    files = {
        "instruction.md": INSTRUCTION,
        "task.toml": f"[environment]\ndocker_image = {json.dumps(image)}\n",
        # The host's network, where the scripted model listens.
        "environment/docker-compose.yaml": "services:\n  main:\n    network_mode: host\n",
        "tests/test.sh": VERIFIER,
    }
    for name, content in files.items():
        (task / name).parent.mkdir(parents=True, exist_ok=True)
        (task / name).write_text(content)


def main(binary: str, image: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, ModelServer(SCRIPT) as server:
        task, jobs = Path(scratch, "heartbeat"), Path(scratch, "jobs")
        write_task(task, image)
        options = {
            "--path": task,
            "--jobs-dir": jobs,
            "--env": "podman",
            "--agent": "belay_harbor:Belay",
            "--agent-kwarg": f"binary={Path(binary).resolve()}",
            "--model": "deepseek/deepseek-flash",
            "--base-url": server.base_url,
        }
        env = {"PYTHONPATH": str(HERE), "DEEPSEEK_API_KEY": "scripted", "HARBOR_TELEMETRY": "0"}
        words = [str(word) for option in options.items() for word in option]
        (task / "belay.toml").write_text("model.max_output_tokens = 1234")
        for kwarg in ("reasoning_effort=max", f"config={task / 'belay.toml'}"):
            words += ["--agent-kwarg", kwarg]
        # With podman-compose, Harbor's clean-up would delete IMAGE too.
        subprocess.run(["harbor", "run", "--no-delete", *words], env=os.environ | env, check=True)

        (saved,) = jobs.glob("*/*/result.json")
        result = json.loads(saved.read_text())
        print(json.dumps({key: result[key] for key in ("agent_result", "verifier_result")}))
        assert result["exception_info"] is None, result["exception_info"]
        assert result["verifier_result"]["rewards"] == {"reward": 1}
        assert result["agent_result"]["n_input_tokens"] > 0
        assert len(server.requests) == len(SCRIPT)
        asked = server.requests[0].json()
        assert (asked["reasoning_effort"], asked["max_tokens"]) == ("max", 1234), asked.keys()
        assert any(saved.parent.glob("agent/sessions/*/events.jsonl"))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
