"""Runs belay as a Harbor agent, on any of Harbor's Linux back ends. See docs/fleets.md."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field

BINARY = "/usr/local/bin/belay"
HOME = "/tmp/belay-home"
KEY_VARIABLE = "BELAY_HARBOR_API_KEY"
EVENTS = "belay.jsonl"


class BelayOptions(InstalledAgentOptions):
    binary: Path | None = Field(
        default=None, description="A static Linux belay for the task's processor, to upload."
    )


class Belay(BaseInstalledAgent):
    capabilities = AgentCapabilities(base_url=True, reasoning_effort=True, native_config=True)
    MODEL_CONNECTION = ModelConnectionSpec(base_url_destination_names={"default": None})
    options_model = BelayOptions
    options: BelayOptions

    @staticmethod
    def name() -> str:
        return "belay"

    def get_version_command(self) -> str:
        return f"{BINARY} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        binary = self.options.binary
        if binary is None or not binary.is_file():
            raise RuntimeError(
                "pass --agent-kwarg binary=PATH, naming bin/belay from a Linux package, "
                f"or skip_install=true if the image has {BINARY}"
            )
        # Harbor would install certificates every time, which fails on an image with no live mirror.
        certificates = await environment.exec(command="ls /etc/ssl/certs/*.crt")
        needed = ("bash", "ca_certificates") if certificates.return_code else ("bash",)
        await self.ensure_system_dependencies(environment, needed)
        await self.exec_as_root(environment, f"mkdir -p {Path(BINARY).parent}")
        await environment.upload_file(binary, BINARY)
        await self.exec_as_root(environment, f"chmod 755 {BINARY}")

    @with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        files = {"config.toml": self._settings(), "prompt.txt": instruction}
        # The task's container is the sandbox, and its checks may need a server to be left running.
        command = f"{BINARY} run --json --mode bypass --sandbox off --keep-jobs"
        if isinstance(self.config_source, Path):
            files["extra.toml"] = self.config_source.read_text()
            command += f" --config {HOME}/extra.toml"
        elif self.config_source is not None:
            raise ValueError("belay's config must be the path of a TOML file")

        await self.exec_as_agent(environment, f"mkdir -p {HOME} && chmod 700 {HOME}")
        for name, content in files.items():
            await self._upload_config_text(
                environment, content=content, remote_path=f"{HOME}/{name}", filename=name
            )
        events = shlex.quote(str(self.environment_logs_dir / EVENTS))
        key = self.model_connection.api_key
        await self.exec_as_agent(
            environment,
            # Harbor sorts failures by what is printed, so print the result and nothing of the task.
            f"{command} - <{HOME}/prompt.txt >{events} "
            f'|| {{ status=$?; tail -n 1 {events}; exit "$status"; }}',
            env={"BELAY_HOME": HOME} | ({KEY_VARIABLE: key} if key else {}),
        )

    def populate_context_post_run(self, context: AgentContext) -> None:
        events = list(read_events(self.logs_dir / EVENTS))
        results = [event for event in events if event["type"] == "result"]
        # A trial that timed out has no result, only the replies so far.
        spent = results or [event for event in events if event["type"] == "message"]
        if not spent:
            return

        def total(field: str) -> Any:
            values = [event["usage"][field] for event in spent]
            return None if None in values else sum(values)

        context.n_cache_tokens = total("cache_read_tokens")
        context.n_input_tokens = (
            total("input_tokens") + total("cache_read_tokens") + total("cache_write_tokens")
        )
        context.n_output_tokens = total("output_tokens")
        context.cost_usd = total("cost_usd")

    def _settings(self) -> str:
        connection = self.model_connection
        if not connection.provider or not connection.model_id:
            raise ValueError("name the model as PROVIDER/MODEL, such as deepseek/deepseek-flash")
        settings = {
            "model.provider": connection.provider,
            "model.name": connection.model_id,
            "model.base_url": connection.user_supplied_base_url,
            "model.api_key_env": KEY_VARIABLE if connection.api_key else None,
            "model.effort": self.options.reasoning_effort,
            # Harbor collects this folder, so the session can be inspected afterwards.
            "durable.root": str(self.environment_logs_dir),
            # Nobody rewinds a trial.
            "snapshots.enabled": False,
        }
        return "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
            for key, value in settings.items()
            if value is not None
        )


def read_events(path: Path) -> Iterator[dict[str, Any]]:
    """The whole lines of `belay run --json`. A timeout can cut the last one."""
    if path.exists():
        with path.open("rb") as lines:
            yield from (json.loads(line) for line in lines if line.endswith(b"\n"))
