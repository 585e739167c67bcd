"""Where each editor keeps its settings, and what we add to them."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_config_path

from ..config.places import PROJECT_HEADER
from ..memory.project.workspace import Workspace
from .edits import (
    CUSTOM_HEADERS,
    NAME,
    Edit,
    HeaderLine,
    JsonHooks,
    JsonServer,
    OwnFile,
    TomlServer,
)

Edits = Iterator[tuple[Path, Edit]]
Matchers = dict[str, str | None]  # by event, the tool that a hook is for
HOOK_SECONDS = 5
SESSION_EVENTS: Matchers = dict.fromkeys(("SessionStart", "UserPromptSubmit", "SessionEnd"))
CURSOR_EVENTS: Matchers = dict.fromkeys(("sessionStart", "beforeSubmitPrompt", "sessionEnd"))
CURSOR_EVENTS["postToolUse"] = "Shell"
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
        self, matchers: Matchers, nested: bool, seconds: int = HOOK_SECONDS
    ) -> dict[str, dict[str, Any]]:
        entries = {}
        for event, matcher in matchers.items():
            variables = [f"{name}={value}" for name, value in self.environment.items()]
            prefix = ["env", *variables] if variables else []
            words = [*prefix, self.program, "hook", event, *self._remote()]
            entry: dict[str, Any] = {"command": shlex.join(words), "timeout": seconds}
            entry = {"hooks": [{"type": "command"} | entry]} if nested else entry
            entries[event] = ({"matcher": matcher} if matcher else {}) | entry
        return entries

    def _remote(self) -> list[str]:
        return ["--remote", self.remote] if self.remote else []


def targets(launch: Launch, workspace: Workspace | None) -> Iterator[Target]:
    """Of the editors that are installed: those whose own folder exists."""
    for client, edits in {
        "Claude Desktop": _claude_desktop(launch),
        "Claude Code": _claude_code(launch, workspace),
        "Cursor": _cursor(launch, workspace),
        "Cline": _cline(launch),
        "Continue": _continue(launch),
        "Zed": _zed(launch),
        "Codex": _codex(launch),
        "opencode": _opencode(launch),
        "Gemini CLI": _like_gemini(launch, ".gemini"),
        "Qwen Code": _like_gemini(launch, ".qwen"),
    }.items():
        yield from (Target(client, path, edit) for path, edit in edits)


def _claude_desktop(launch: Launch) -> Edits:
    if (folder := _settings_of("Claude")).is_dir():
        yield folder / "claude_desktop_config.json", JsonServer("mcpServers", launch.server())


def _claude_code(launch: Launch, workspace: Workspace | None) -> Edits:
    home, moved = Path.home(), os.environ.get("CLAUDE_CONFIG_DIR")
    folder, state = Path(moved or home / ".claude"), Path(moved or home) / ".claude.json"
    if not (folder.is_dir() or state.exists()):
        return
    yield state, JsonServer("mcpServers", launch.server())
    events = SESSION_EVENTS | {"PostToolUseFailure": "Bash"}
    yield folder / "settings.json", JsonHooks(launch.hooks(events, nested=True))
    if workspace:
        own = workspace.root / ".claude"
        weaker = (place / "settings.json" for place in (folder, own))
        exported = os.environ.get(CUSTOM_HEADERS, "").splitlines()
        hides = any(PROJECT_HEADER not in line for line in exported)
        hides |= any(map(_names_headers, weaker))
        header = HeaderLine(
            f"{PROJECT_HEADER}: {workspace.shared_id if launch.remote else workspace.own_id}",
            hides,
        )
        yield own / "settings.local.json", header


def _cursor(launch: Launch, workspace: Workspace | None) -> Edits:
    if not (folder := Path.home() / ".cursor").is_dir():
        return
    server = {"type": "stdio"} | launch.server("--folder", "${workspaceFolder}")
    yield folder / "mcp.json", JsonServer("mcpServers", server)
    yield folder / "hooks.json", JsonHooks(launch.hooks(CURSOR_EVENTS, nested=False), version=1)
    if workspace:
        yield workspace.root / ".cursor" / "rules" / f"{NAME}.mdc", OwnFile(CURSOR_RULE)


def _cline(launch: Launch) -> Edits:
    homes = {Path.home() / ".cline": "data", _settings_of("Code") / CLINE_IN_VS_CODE: ""}
    for folder in filter(Path.is_dir, homes):
        path = folder / homes[folder] / "settings" / "cline_mcp_settings.json"
        yield path, JsonServer("mcpServers", launch.server())


def _continue(launch: Launch) -> Edits:
    if (folder := Path.home() / ".continue").is_dir():
        servers = json.dumps([{"name": NAME} | launch.server()])
        head = f"# {OwnFile.SIGNATURE}.\nname: {NAME}\nversion: 1.0.0\nschema: v1\n"
        yield folder / "mcpServers" / f"{NAME}.yaml", OwnFile(f"{head}mcpServers: {servers}\n")


def _zed(launch: Launch) -> Edits:
    usual = Path.home() / ".config" / "zed"
    for folder in dict.fromkeys((usual, _settings_of("zed"))):
        if (path := folder / "settings.json").exists() or (folder == usual and folder.is_dir()):
            yield path, JsonServer("context_servers", launch.server())


def _codex(launch: Launch) -> Edits:
    if (folder := Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")).is_dir():
        events = SESSION_EVENTS | {"PostToolUse": "Bash"}
        yield folder / "config.toml", TomlServer(launch.server())
        yield folder / "hooks.json", JsonHooks(launch.hooks(events, nested=True, seconds=3))


def _opencode(launch: Launch) -> Edits:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    if folder.is_dir():
        usual = launch.server()
        server: dict[str, Any] = {"type": "local", "command": [usual["command"], *usual["args"]]}
        server |= {"environment": launch.environment} if launch.environment else {}
        commented = folder / "opencode.jsonc"
        yield (
            commented if commented.exists() else folder / "opencode.json",
            JsonServer("mcp", server),
        )


def _like_gemini(launch: Launch, name: str) -> Edits:
    if (folder := Path.home() / name).is_dir():
        yield folder / "settings.json", JsonServer("mcpServers", launch.server())


def _settings_of(program: str) -> Path:
    return user_config_path(program, appauthor=False, roaming=True)


def _names_headers(settings: Path) -> bool:
    return settings.is_file() and CUSTOM_HEADERS.encode() in settings.read_bytes()
