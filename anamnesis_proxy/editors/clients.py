"""Where each editor keeps its settings, and what we add to them."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_config_path

from ..memory.workspace import Workspace
from .edits import NAME, Edit, HeaderLine, JsonHooks, JsonServer, OwnFile, TomlServer

HOOK_SECONDS = 5
CLINE_IN_VS_CODE = "User/globalStorage/saoudrizwan.claude-dev"
CURSOR_RULE = f"""---
description: Use the project's memory
alwaysApply: true
---
<!-- {OwnFile.SIGNATURE}. -->
- Before work on an unfamiliar part, call `atex_search` and `lesson_recall` on its topic.
- When the user says to remember something, call `atex_remember`.
- After mending a failure that could recur, call `lesson_learn` with the error and the fix.
"""


class Target(NamedTuple):
    client: str
    path: Path
    edit: Edit


@dataclass(frozen=True)
class Launch:
    """How an editor starts us."""

    program: str
    remote: str | None
    environment: dict[str, str]

    def server(self, *options: str) -> dict[str, Any]:
        server = {"command": self.program, "args": ["mcp", *options, *self._remote()]}
        return server | ({"env": self.environment} if self.environment else {})

    def hooks(
        self, matchers: dict[str, str | None], nested: bool, seconds: int = HOOK_SECONDS
    ) -> dict[str, dict[str, Any]]:
        entries = {}
        for event, matcher in matchers.items():
            variables = [f"{name}={value}" for name, value in self.environment.items()]
            words = ["env"] * bool(variables) + [
                *variables,
                self.program,
                "hook",
                event,
                *self._remote(),
            ]
            entry: dict[str, Any] = {"command": shlex.join(words), "timeout": seconds}
            entry = {"hooks": [{"type": "command"} | entry]} if nested else entry
            entries[event] = ({"matcher": matcher} if matcher else {}) | entry
        return entries

    def _remote(self) -> list[str]:
        return ["--remote", self.remote] if self.remote else []


def targets(launch: Launch, workspace: Workspace | None) -> Iterator[Target]:
    """Of the editors that are installed: those whose own folder exists."""
    home, server = Path.home(), launch.server()

    def settings_of(program: str) -> Path:
        return user_config_path(program, appauthor=False, roaming=True)

    if (folder := settings_of("Claude")).is_dir():
        yield Target(
            "Claude Desktop",
            folder / "claude_desktop_config.json",
            JsonServer("mcpServers", server),
        )

    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder, state = Path(moved or home / ".claude"), Path(moved or home) / ".claude.json"
    if folder.is_dir() or state.exists():
        events = {
            "SessionStart": None,
            "UserPromptSubmit": None,
            "PostToolUseFailure": "Bash",
            "SessionEnd": None,
        }
        yield Target("Claude Code", state, JsonServer("mcpServers", server))
        yield Target(
            "Claude Code", folder / "settings.json", JsonHooks(launch.hooks(events, nested=True))
        )
        if workspace:
            header = HeaderLine(f"x-anamnesis-project: {workspace.project}")
            yield Target("Claude Code", workspace.root / ".claude" / "settings.local.json", header)

    if (folder := home / ".cursor").is_dir():
        events = {
            "sessionStart": None,
            "beforeSubmitPrompt": None,
            "postToolUse": "Shell",
            "sessionEnd": None,
        }
        in_project = {"type": "stdio"} | launch.server("--folder", "${workspaceFolder}")
        yield Target("Cursor", folder / "mcp.json", JsonServer("mcpServers", in_project))
        yield Target(
            "Cursor",
            folder / "hooks.json",
            JsonHooks(launch.hooks(events, nested=False), version=1),
        )
        if workspace:
            yield Target(
                "Cursor", workspace.root / ".cursor" / "rules" / f"{NAME}.mdc", OwnFile(CURSOR_RULE)
            )

    for folder, inner in (
        (home / ".cline", "data/settings"),
        (settings_of("Code") / CLINE_IN_VS_CODE, "settings"),
    ):
        if folder.is_dir():
            yield Target(
                "Cline",
                folder / inner / "cline_mcp_settings.json",
                JsonServer("mcpServers", server),
            )

    if (folder := home / ".continue").is_dir():
        listed = json.dumps([{"name": NAME} | server])
        block = (
            f"# {OwnFile.SIGNATURE}.\nname: {NAME}\nversion: 1.0.0\nschema: v1\nmcpServers:"
            f" {listed}\n"
        )
        yield Target("Continue", folder / "mcpServers" / f"{NAME}.yaml", OwnFile(block))

    for folder in dict.fromkeys((home / ".config" / "zed", settings_of("zed"))):
        if (folder / "settings.json").exists() or (
            folder.is_dir() and folder.is_relative_to(home / ".config")
        ):
            yield Target("Zed", folder / "settings.json", JsonServer("context_servers", server))

    if (folder := Path(os.environ.get("CODEX_HOME") or home / ".codex")).is_dir():
        events = {
            "SessionStart": None,
            "UserPromptSubmit": None,
            "PostToolUse": "Bash",
            "SessionEnd": None,
        }
        yield Target("Codex", folder / "config.toml", TomlServer(server))
        yield Target(
            "Codex", folder / "hooks.json", JsonHooks(launch.hooks(events, nested=True, seconds=3))
        )
