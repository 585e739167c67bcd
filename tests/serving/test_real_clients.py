"""The real Claude Code and Codex programs, through the proxy, against the strict upstream.

Opt in with the folder that holds them: REAL_CLIENTS=node_modules/.bin uv run pytest -k clients
"""

import json
import os
import random
import re
import shlex
import subprocess
import threading
from contextlib import contextmanager
from itertools import pairwise

import pytest

from ..support import offline, provider
from ..support.client import code, readable
from ..support.command import Command
from ..support.files import write
from ..support.proxy import eventually

pytestmark = pytest.mark.skipif(not os.environ.get("REAL_CLIENTS"), reason="set REAL_CLIENTS")
FILES = 60
TASK = "Read every part. And what is the name of our mascot?"
FAILURE = "error: the walrus enclosure is locked"
CLAUDE, CODEX = ("Any Anthropic", "Claude Code, after"), ("Any OpenAI", "Codex")
TRUST = "--dangerously-bypass-hook-trust"  # Codex's flag for scripts; the hooks are this test's


class Laptop:
    """A scratch home with a wired project. Clients start by the lines that `serve` prints."""

    def __init__(self, folder, upstream):
        self.upstream = upstream
        self.anamnesis = anamnesis = Command(folder / "home", folder / "user" / "project")
        self.shell = offline.VARIABLES | {
            "HOME": str(folder / "user"),
            "PATH": offline.search_path(),
            "ANAMNESIS_HOME": str(folder / "home"),
            "ANAMNESIS_EMBEDDER": "none",
        }
        anamnesis.environment = self.shell.copy()
        self.files = {f"part_{n}.txt": code(random.Random(n), 120) for n in range(FILES)}
        write(anamnesis.folder, self.files)
        write(folder / "user", offline.FILES)
        anamnesis.git("init")
        anamnesis("init", "--no-ingest")
        anamnesis("remember", "vault", "The vault code is quokka-7.")
        anamnesis("remember", "mascot", "The team mascot is an otter named Biscuit.")
        anamnesis("learn", "--title", "Mind the walrus", "--problem", FAILURE, "--fix", "Feed it")
        anamnesis("wire", "--yes")

    @contextmanager
    def serving(self, *options, **variables):
        url = self.upstream.url
        providers = {"ANTHROPIC_API_BASE": url, "OPENAI_BASE_URL": f"{url}/v1", "OLLAMA_HOST": url}
        self.anamnesis.environment |= providers | {"ANAMNESIS_BUDGET": "28000"} | variables
        with self.anamnesis.serving(*options) as (_, self.printed):
            yield

    def run(self, titles, *arguments, on_line=lambda line: None):
        """Runs the printed lines that stand under these titles."""
        lines = [re.search(rf"(?m)^{title}.*:\n  (.*)", self.printed)[1] for title in titles]
        script, output = " ".join(["\n".join(lines), shlex.join(arguments)]), ""
        with subprocess.Popen(
            ["timeout", "300", "sh", "-c", script],
            cwd=self.anamnesis.folder,
            env=self.shell,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as client:
            for line in client.stdout:
                on_line(line)
                output += line
        assert client.returncode == 0, output
        return output

    def streams_live(self, run, *arguments):
        """Whether the client shows a reply while the upstream still holds back its end."""
        heard, was_live = threading.Event(), []
        self.upstream.script = lambda body: "Still talking."
        self.upstream.mid_stream = lambda: was_live.append(heard.wait(20))
        run(*arguments, on_line=lambda line: "Still talking." in line and heard.set())
        self.upstream.mid_stream = lambda: None
        return bool(was_live) and all(was_live)

    def breaks_are_cuts(self, bodies, least):
        """Whether the prefix broke often enough for a test, and only where we counted a cut."""
        return eventually(lambda: least <= breaks(bodies) <= self._cuts() < 30)

    def _cuts(self):
        return sum(total["cuts"] for total in self.anamnesis.json("stats")["team"])

    def assert_hooks_fired(self, main):
        given = [re.findall(r"(?s)<anamnesis-memory>.*?</", readable(body)) for body in main]
        assert "Lessons learned here: 1" in str(given[0])  # at the start
        assert "Biscuit" in str(given[0])  # for the prompt
        assert readable(main[0]).count("Biscuit") == 1
        assert "Fix: Feed it" in str(given[2])  # after the failure
        assert eventually(lambda: self.anamnesis.json("review"))  # at the end


@pytest.fixture
def laptop(tmp_path, upstream, capfd):
    yield Laptop(tmp_path, upstream)
    assert "Please report" not in capfd.readouterr().err


@pytest.fixture
def local_model(laptop, upstream):
    params = {"model": "hosted_vllm/qwen3", "api_base": f"{upstream.url}/v1"}
    config = {"model_list": [{"model_name": "qwen3", "litellm_params": params}]}
    write(laptop.anamnesis.folder, {"own.yaml": json.dumps(config)})
    with laptop.serving("--config", "own.yaml"):
        yield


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


def claudes_reads(laptop):
    return [("Read", {"file_path": str(laptop.anamnesis.folder / name)}) for name in laptop.files]


def test_claude_code(laptop, upstream):
    reads = claudes_reads(laptop)
    brief = {"description": "Help", "prompt": "Say done.", "subagent_type": "general-purpose"}
    helper = ("Agent", brief | {"run_in_background": False})
    recall = ("mcp__anamnesis__atex_recall", {"key": "vault"})
    failing = ("Bash", {"command": f"echo {FAILURE}; false"})
    main = scripted(upstream, [recall, failing, *reads[:30], helper, *reads[30:], reads[0]])
    # Its compaction keeps the last reply, whose thinking is then stale with or without us.
    upstream.thinks_before_text = False

    def claude(*arguments, **options):
        allowed = "--allowedTools=Read,Agent,Bash(echo *),Bash(false),mcp__anamnesis"
        return laptop.run(CLAUDE, "--model=claude-opus-5-5", allowed, "-p", *arguments, **options)

    with laptop.serving(ANTHROPIC_API_KEY="unused"):
        assert "All read." in claude(TASK)
        laptop.assert_hooks_fired(main)
        assert "quokka-7" in readable(main[1]["messages"][-2:])  # the MCP server
        assert "ToolSearch" in [tool["name"] for tool in main[0]["tools"]]
        assert "advanced-tool-use" in upstream.headers[-1]["anthropic-beta"]
        reread = readable(main[FILES + 4])
        assert all(line in reread for line in laptop.files["part_0.txt"].splitlines())
        others = (body for body in upstream.bodies if body not in main)
        assert any("Say done." in readable(body["messages"][0]) for body in others)
        claude("--continue", "Anything else?")
        assert laptop.breaks_are_cuts(main, least=3)
        partial = ("--output-format=stream-json", "--include-partial-messages", "--verbose")
        assert laptop.streams_live(claude, *partial, "--continue", "Go on.")
        claude("--continue", "/compact")
        claude("--continue", "And now?")
        assert re.search("Summary:|continued from", readable(upstream.bodies[-1]))


def test_claude_code_with_a_subscription(laptop, upstream, tmp_path):
    login = laptop.shell["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-made-up"
    main = scripted(upstream, claudes_reads(laptop)[:20])
    with laptop.serving():
        titles = ("Any Anthropic", "Claude Code with your subscription")
        assert "All read." in laptop.run(titles, "--allowedTools=Read", "-p", TASK)
        assert laptop.breaks_are_cuts(main, least=1)
    assert {headers["authorization"] for headers in upstream.headers} == {f"Bearer {login}"}
    kept = (path for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert not any(login.encode() in path.read_bytes() for path in kept)


@pytest.mark.usefixtures("local_model")
def test_claude_code_on_a_local_model(laptop, upstream):
    main = scripted(upstream, claudes_reads(laptop)[:30])
    assert "All read." in laptop.run(CLAUDE, "--allowedTools=Read", "-p", TASK)
    assert {body["model"] for body in upstream.bodies} == {"qwen3"}
    assert laptop.breaks_are_cuts(main, least=1)


def codexs_reads(laptop):
    return [("exec_command", {"cmd": f"cat {name}"}) for name in laptop.files]


def test_codex(laptop, upstream):
    reads = codexs_reads(laptop)
    recall = ("mcp__anamnesis.atex_recall", {"key": "vault"})
    failing = ("exec_command", {"cmd": f"echo {FAILURE}; false"})
    helper = ("multi_agent_v1.spawn_agent", {"message": "Say done."})
    main = scripted(upstream, [helper, failing, *reads, recall, reads[0]])

    def codex(*arguments, **options):
        return laptop.run(CODEX, "-m", "gpt-4o", "exec", TRUST, *arguments, **options)

    with laptop.serving(OPENAI_API_KEY="unused"):
        assert "All read." in codex(TASK)
        laptop.assert_hooks_fired(main)
        assert "quokka-7" in readable(main[-2]["input"][-1])  # the MCP server
        others = (body for body in upstream.bodies if body not in main)
        assert any("Say done." in readable(body["input"]) for body in others)
        assert laptop.files["part_0.txt"] in readable(main[-1])
        codex("resume", "--last", "Anything else?")
        assert laptop.breaks_are_cuts(main, least=3)
        assert laptop.streams_live(codex, "--json", "resume", "--last", "Go on.")
        codex("-c", "model_auto_compact_token_limit=5000", "resume", "--last", "And now?")
        assert any("handoff summary" in readable(b["input"][-1]) for b in upstream.bodies[-3:])


@pytest.mark.usefixtures("local_model")
def test_codex_on_a_local_model(laptop, upstream):
    main = scripted(upstream, codexs_reads(laptop)[:30])
    assert "All read." in laptop.run(CODEX, "exec", TRUST, TASK)
    assert {body["model"] for body in upstream.bodies} == {"qwen3"}
    assert laptop.breaks_are_cuts(main, least=1)
