"""The real Claude Code and Codex programs, through the proxy, against the strict upstream.

Opt in with the folder that holds them: REAL_CLIENTS=node_modules/.bin uv run pytest -k real_clients
"""

import os
import random
import re
import shlex
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from anamnesis_proxy.serving.serve import instructions

from .support import provider
from .support.client import code, readable
from .support.command import Command
from .support.proxy import ADMIN, started
from .test_project import write

pytestmark = pytest.mark.skipif(not os.environ.get("REAL_CLIENTS"), reason="set REAL_CLIENTS")
FILES = 60
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
}
CODEX_QUIET = (
    "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
    "[features]\nplugins = false\napps = false\n"
)


class Laptop:
    """A scratch home with a wired project, and the lines that `serve` prints."""

    def __init__(self, folder, url):
        self.anamnesis = anamnesis = Command(folder / "home", folder / "user" / "project")
        clients = Path(os.environ["REAL_CLIENTS"]).resolve()
        anamnesis.environment = QUIET | {
            "HOME": str(folder / "user"),
            "PATH": f"{clients}:{os.environ['PATH']}",
            "ANAMNESIS_HOME": str(folder / "home"),
            "ANAMNESIS_EMBEDDER": "none",
        }
        self.files = {f"part_{n}.txt": code(random.Random(n), 120) for n in range(FILES)}
        write(anamnesis.folder, self.files)
        write(folder / "user", {".claude/settings.json": "{}", ".codex/config.toml": CODEX_QUIET})
        anamnesis.git("init")
        anamnesis("init", "--no-ingest")
        anamnesis("remember", "vault", "The vault code is quokka-7.")
        anamnesis("learn", "--title", "Mind the walrus", "--fix", "Feed it")
        anamnesis("wire", "--yes")
        models = {"model_list": [{"model_name": "claude-*"}, {"model_name": "gpt-*"}]}
        self.printed = instructions(models, url, ADMIN, folder)

    def run(self, export, program, *arguments):
        lines = [
            re.search(rf"^  (?:{start}).*", self.printed, re.MULTILINE)[0]
            for start in (f"export {export}", program)
        ]
        done = subprocess.run(
            ["sh", "-c", f"{lines[0]}\n{lines[1]} {shlex.join(arguments)}"],
            cwd=self.anamnesis.folder,
            env=self.anamnesis.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def laptop(tmp_path, upstream):
    with started(tmp_path, upstream, {"budget": 28_000, "embedder": "none"}) as proxy:
        yield Laptop(tmp_path, proxy.url)
        assert "Please report" not in proxy.log


def scripted(upstream, calls):
    """The main conversation makes these calls. Side requests and subagents just get an answer."""
    remaining, main = list(calls), []

    def script(body):
        opening = readable(provider.history(body)[:6])
        if not body.get("tools") or "Read every part" not in opening:
            return "Done."
        main.append(body)
        return remaining.pop(0) if remaining else "All read."

    upstream.script = script
    return main


def breaks(bodies):
    prompts = [provider.prompt(provider.history(body)) for body in bodies]
    return sum(after[: len(before)] != before for before, after in pairwise(prompts))


def cuts(laptop):
    return sum(total["cuts"] for total in laptop.anamnesis.json("stats")["team"])


def test_claude_code(laptop, upstream):
    reads = [("Read", {"file_path": str(laptop.anamnesis.folder / name)}) for name in laptop.files]
    helper = (
        "Agent",
        {
            "description": "Help",
            "prompt": "Say done.",
            "subagent_type": "general-purpose",
            "run_in_background": False,
        },
    )
    recall = ("mcp__anamnesis__atex_recall", {"key": "vault"})
    main = scripted(upstream, [recall, *reads[:30], helper, *reads[30:], reads[0]])

    # Its compaction keeps the last reply, whose thinking is then stale with or without us.
    upstream.thinks_before_text = False

    def claude(*arguments):
        allowed = "--allowedTools=Read,Agent,mcp__anamnesis"
        return laptop.run(
            "ANTHROPIC", ".* claude$", "--model", "claude-opus-5-5", allowed, "-p", *arguments
        )

    assert "All read." in claude("Read every part.")
    assert "Mind the walrus" in readable(main[0])  # the start hook
    assert "quokka-7" in readable(main[1]["messages"][-2:])  # the MCP server
    assert all(
        line in readable(main[FILES + 3]) for line in laptop.files["part_0.txt"].splitlines()
    )
    assert any(
        "Say done." in readable(body["messages"][0]) for body in upstream.bodies if body not in main
    )
    claude("--continue", "Anything else?")
    assert 3 <= breaks(main) <= cuts(laptop) < 30
    claude("--continue", "/compact")
    claude("--continue", "And now?")
    assert "Summary:" in readable(upstream.bodies[-1]) or "continued from" in readable(
        upstream.bodies[-1]
    )


def test_codex(laptop, upstream):
    reads = [("exec_command", {"cmd": f"cat {name}"}) for name in laptop.files]
    recall = ("mcp__anamnesis.atex_recall", {"key": "vault"})
    helper = ("multi_agent_v1.spawn_agent", {"message": "Say done."})
    main = scripted(upstream, [recall, helper, *reads, reads[0]])

    def codex(*arguments):
        trust = "--dangerously-bypass-hook-trust"  # its flag for scripts; the hooks are this test's
        return laptop.run("OPENAI", "codex", "-m", "gpt-4o", "exec", trust, *arguments)

    assert "All read." in codex("Read every part.")
    assert "Mind the walrus" in readable(main[0])  # the start hook
    assert "quokka-7" in readable(main[1]["input"][-1])  # the MCP server
    assert any(
        "Say done." in readable(body["input"]) for body in upstream.bodies if body not in main
    )
    assert laptop.files["part_0.txt"] in readable(main[-1])
    codex("resume", "--last", "Anything else?")
    assert 3 <= breaks(main) <= cuts(laptop) < 30
    codex("-c", "model_auto_compact_token_limit=5000", "resume", "--last", "And now?")
    assert any("handoff summary" in readable(body["input"][-1]) for body in upstream.bodies[-3:])
