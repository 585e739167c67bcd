"""The MCP server with the SDK's client, the hooks, and the wiring, all with a scratch home."""

import asyncio
import json
import shlex
import sqlite3
import subprocess
import tomllib
from contextlib import asynccontextmanager

import httpx
import httpx2
import pytest
import yaml
from mcp import Client as McpClient
from mcp import MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from anamnesis_proxy.serving.gateway import free_port

from ..support.client import Client, readable
from ..support.command import PROGRAM, Command
from ..support.files import contents, write
from ..support.proxy import eventually, key

OTHER_HOOK = {"hooks": [{"type": "command", "command": "other-tool"}]}


def over_stdio(anamnesis, *arguments, program=PROGRAM):
    server = StdioServerParameters(
        command=program, args=list(arguments), env=anamnesis.environment, cwd=anamnesis.folder
    )
    return McpClient(server)


@asynccontextmanager
async def over_http(url, token):
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}) as http,
        McpClient(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client


def call_all(connection, *calls):
    async def run():
        async with connection as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return ["ERROR " * result.is_error + result.content[0].text for result in asyncio.run(run())]


def test_the_bridge_says_why_it_cannot_reach_the_teams_memory(anamnesis, proxy):
    async def failure(url):
        async with over_stdio(anamnesis, "mcp", "--remote", url) as client:
            with pytest.raises(MCPError) as caught:
                await client.list_tools()
        return str(caught.value)

    assert "Set LITELLM_API_KEY" in asyncio.run(failure(proxy.url))
    anamnesis.environment["LITELLM_API_KEY"] = "sk-wrong"
    assert "your key" in asyncio.run(failure(proxy.url))
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert f"{nowhere} does not answer" in asyncio.run(failure(nowhere))


def hook(anamnesis, event, *options, **payload):
    payload = {"session_id": "s", "cwd": str(anamnesis.folder)} | payload
    reply = json.loads(
        anamnesis("hook", event, *options, stdin=json.dumps(payload).encode()) or "{}"
    )
    return reply.get("additional_context") or reply.get("hookSpecificOutput", {}).get(
        "additionalContext", ""
    )


def test_the_tools_over_stdio(anamnesis):
    said = call_all(
        over_stdio(anamnesis, program=f"{PROGRAM}-mcp"),
        ("atex_remember", {"key": "db/port", "text": "Port 5433 é"}),
        ("atex_recall", {"key": "manual::db/port"}),
        ("atex_search", {"query": "5433", "k": 1}),
        ("atex_list_keys", {"prefix": "manual::", "max": 5}),
        ("atex_stats", {}),
        ("atex_recall", {"key": "nope"}),
        ("atex_remember", {"key": "../x", "text": ""}),
        ("lesson_learn", {"title": "Forgot await", "fix": "Await it"}),
        ("lesson_recall", {"topic": "await"}),
        ("memory_add_block", {"block_id": "r", "content": "Use TLS.", "pinned": True}),
        ("memory_add_block", {"block_id": "o", "content": "Restart it."}),
        ("memory_set_status", {"block_id": "o", "status": "cancelled"}),
        ("memory_step", {"event_text": "Restart?"}),
        ("memory_assemble", {}),
    )
    assert said[:2] == ["remembered as manual::db/port (12 bytes)", "Port 5433 é"]
    assert "--- manual::db/port (score=" in said[2]
    assert (said[3], said[4][:9]) == ("manual::db/port", "entries=1")
    assert [text[:5] for text in said[5:7]] == ["ERROR"] * 2
    assert "Await it" in said[8]
    assert said[-1] == "[Active]\nUse TLS."


def test_http_needs_its_token(anamnesis, tmp_path):
    port = free_port()
    url, command = f"http://127.0.0.1:{port}/mcp", [PROGRAM, "mcp", "--http", "--port", str(port)]

    def status():
        try:
            return httpx.post(url, headers={"authorization": "Bearer wrong"}).status_code
        except httpx.TransportError:
            return None

    with subprocess.Popen(command, env=anamnesis.environment) as server:
        try:
            assert eventually(status, 30) == 401
            token = (tmp_path / "home" / "mcp.token").read_text()
            assert call_all(over_http(url, token), ("atex_list_keys", {})) == ["(no matches)"]
        finally:
            server.terminate()


def test_a_members_write_waits_for_an_admin(proxy, anamnesis):
    url, member = f"{proxy.url}/anamnesis/v1/mcp", key(team_id="crew")
    admin = key(team_id="crew", team_member={"user_id": "a", "role": "admin"})
    recall = ("atex_recall", {"key": "day"})
    said = call_all(
        over_http(url, member),
        ("atex_remember", {"key": "day", "text": "We deploy on Tuesday."}),
        recall,
        ("candidate_decide", {"id": 1, "approve": True}),
        ("fact_pin", {"key": "day"}),
    )
    assert "candidate" in said[0]
    assert [text[:5] for text in said[1:]] == ["ERROR"] * 3
    call_all(over_http(url, admin), ("candidate_decide", {"id": 1, "approve": True}))
    assert call_all(over_http(url, key(team_id="others")), recall)[0].startswith("ERROR")

    anamnesis.environment["LITELLM_API_KEY"] = member
    assert call_all(over_stdio(anamnesis, "mcp", "--remote", proxy.url), recall) == [
        "We deploy on Tuesday."
    ]
    assert "Tuesday" in hook(
        anamnesis, "UserPromptSubmit", "--remote", proxy.url, prompt="Which day do we deploy?"
    )


def test_hooks_give_each_thing_once_at_its_moment(anamnesis, send, rewriter, tmp_path):
    anamnesis("init")
    anamnesis("remember", "db/port", "The staging database listens on port 5433.")
    anamnesis(
        "learn",
        "--title",
        "Old Jinja",
        "--problem",
        "cannot import name soft_unicode",
        "--fix",
        "Pin markupsafe",
    )
    assert "Old Jinja" in hook(anamnesis, "SessionStart")
    anamnesis("remember", "tls", "Use TLS.", "--pin")
    asked = "Which port does staging use?"
    context = hook(anamnesis, "UserPromptSubmit", prompt=asked)
    assert (
        "5433" in context,
        "Use TLS." in context,
        hook(anamnesis, "UserPromptSubmit", prompt=asked),
    ) == (True, True, "")

    project = (anamnesis.folder / ".anamnesis" / "project").read_text().strip()
    client = Client("messages").ask(f"<system-reminder>{context}</system-reminder>{asked}")
    sent = readable(send(client, rewriter(home=tmp_path / "home", project=project)).body)
    assert (sent.count("5433"), sent.count("Use TLS.")) == (1, 1)

    error = "ImportError: cannot import name 'soft_unicode'"
    assert "Pin markupsafe" in hook(anamnesis, "PostToolUseFailure", error=error)
    assert "lesson_learn" in hook(
        anamnesis, "postToolUse", tool_output='{"exitCode": 2, "stdout": "boom"}'
    )
    assert hook(anamnesis, "PostToolUse", session_id="t", tool_response="Exit code: 0\nfine") == ""
    hook(anamnesis, "SessionEnd")
    assert [proposal["title"] for proposal in anamnesis.json("review")] == ["Old Jinja"]
    anamnesis.environment["ANAMNESIS_MODE"] = "shadow"
    assert hook(anamnesis, "SessionStart") == ""


def test_a_hook_tells_of_what_it_gave_and_no_longer_holds(anamnesis):
    for name in ("host", "port", "style"):
        anamnesis("remember", name, f"The {name}.", "--pin")
    hook(anamnesis, "SessionStart")
    anamnesis("retire", "host")
    anamnesis("remember", "port", "Another port.")
    anamnesis("remember", "style", "The style.", "--unpin")
    told, again = (hook(anamnesis, "UserPromptSubmit", prompt="Go on.") for _ in range(2))
    assert "host that you were given has been deprecated" in told
    assert told.index("port that you were given has been replaced") < told.index("Another port.")
    assert ("style" in told, again) == (False, "")
    anamnesis("remember", "port", "The port.")
    told = hook(anamnesis, "UserPromptSubmit", prompt="Go on.")
    assert told.index("port that you were given has been replaced") < told.index("The port.")


def test_p23_a_hook_exits_0_whatever_happens(anamnesis, tmp_path):
    for arguments, stdin in [
        ((), b""),
        (("Nope", "--what"), b"{}"),
        (("SessionStart",), b"\xff"),
        (("SessionStart",), b"[]"),
    ]:
        assert anamnesis("hook", *arguments, stdin=stdin) == ""
    assert hook(anamnesis, "SessionStart", "--remote", f"http://127.0.0.1:{free_port()}") == ""
    (tmp_path / "home").mkdir(exist_ok=True)
    holder = sqlite3.connect(tmp_path / "home" / "anamnesis.db", isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    assert hook(anamnesis, "SessionStart") == ""


@pytest.fixture
def laptop(tmp_path):
    anamnesis = Command(tmp_path / "data", tmp_path / "user" / "project")
    anamnesis.environment |= {
        "HOME": str(tmp_path / "user"),
        "XDG_CONFIG_HOME": "",
        "CODEX_HOME": "",
        "CLAUDE_CONFIG_DIR": "",
    }
    anamnesis.environment["ANAMNESIS_EMBEDDER"] = "none"
    write(tmp_path / "user", {
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [OTHER_HOOK]}}, indent=2),
        ".claude.json": '\ufeff{\r\n  "mcpServers": {\r\n    "other": {"command": "x"}\r\n  }\r\n}',
        ".config/zed/settings.json": '// mine\n{\n  "a": "b//c", // d\n  /* e */ "f": [1,],\n}\n',
        ".codex/config.toml": '# mine\nmodel = "x"  # why\n\n[mcp_servers.other]\ncommand = "x"\n',
        "project/.claude/settings.local.json": '{"env": {"ANTHROPIC_CUSTOM_HEADERS": "a: b"}}',
        **dict.fromkeys((".config/Claude/x", ".cursor/x", ".cline/x", ".continue/x"), ""),
    })  # fmt: skip
    anamnesis("init")
    return anamnesis


def test_p24_wire_merges_is_idempotent_and_is_taken_back(laptop):
    home = laptop.folder.parent
    before = contents(home)
    assert "+" in laptop("wire", "--dry-run")
    laptop.run("wire", stdin=b"n\n", code=1)
    assert contents(home) == before
    shown = laptop("wire", "--yes")
    assert all(
        f"{name}: " in shown
        for name in ("Claude Desktop", "Claude Code", "Cursor", "Cline", "Continue", "Zed", "Codex")
    )
    wired = contents(home)
    laptop("wire", "--yes")
    laptop("upgrade")
    assert contents(home) == wired
    assert {
        check["result"]
        for check in laptop.json("doctor")
        if check["name"] not in ("proxy", "project")
    } == {"ok"}

    other, ours = json.loads(wired[home / ".claude/settings.json"])["hooks"]["SessionStart"]
    assert other == OTHER_HOOK
    assert b"No lessons yet" in subprocess.check_output(
        shlex.split(ours["hooks"][0]["command"]), input=b"{}"
    )
    assert set(tomllib.loads(wired[home / ".codex/config.toml"].decode())["mcp_servers"]) == {
        "other",
        "anamnesis",
    }
    assert yaml.safe_load(wired[home / ".continue/mcpServers/anamnesis.yaml"])["mcpServers"][0][
        "args"
    ] == ["mcp"]
    local = laptop.folder / ".claude/settings.local.json"
    assert "a: b\\nx-anamnesis-project: " in local.read_text()

    laptop("unwire", "--yes")
    after = contents(home)
    assert json.loads(after.pop(local)) == json.loads(before.pop(local))
    assert after == before


def test_wire_knows_more_clients_speaks_only_of_those_and_follows_the_home(anamnesis, tmp_path):
    user = tmp_path / "user"
    files = (".config/opencode/opencode.jsonc", ".gemini/settings.json", ".qwen/settings.json")
    write(user, dict.fromkeys(files, '{\n  "theme": "dark"\n}\n'))
    before = contents(user)
    anamnesis.environment = {
        "HOME": str(user),
        "ANAMNESIS_HOME": str(tmp_path / "home"),
        "XDG_DATA_HOME": str(tmp_path),
    }
    said = anamnesis("wire", "--yes")
    assert ("Restart opencode, Gemini CLI, Qwen Code." in said, "Codex" in said) == (True, False)
    assert json.loads((user / files[0]).read_text())["mcp"]["anamnesis"]["command"][1:] == ["mcp"]
    del anamnesis.environment["ANAMNESIS_HOME"]
    anamnesis("wire", "--yes")
    assert b"ANAMNESIS_HOME" not in b"".join(contents(user).values())
    anamnesis("unwire", "--yes")
    assert contents(user) == before


def test_doctor_takes_no_other_server_for_ours(anamnesis, upstream):
    anamnesis.environment |= {"HOME": str(anamnesis.folder), "ANAMNESIS_EMBEDDER": "none"}
    assert b"lacks the plugin" in anamnesis.run("doctor", "--url", upstream.url, code=1).stdout


@pytest.mark.parametrize(
    "printed",
    [
        "./main.go:7:2: undefined: walrus",
        "src/a.ts(3,1): error TS2304: Cannot find name 'walrus'.",
        "a.c:3:5: error: 'walrus' undeclared",
        "make: *** [Makefile:2: all] Error 2",
    ],
)
def test_a_failure_is_known_without_an_exit_code(anamnesis, printed):
    payload = json.dumps({"tool_response": f"building\n{printed}\n"}).encode()
    assert "That command failed" in anamnesis("hook", "PostToolUse", stdin=payload)


def test_a_comment_below_our_table_is_not_ours(laptop):
    file = laptop.folder.parent / ".codex/config.toml"
    before, added = file.read_text(), "# For work\n[profiles.work]\n"
    laptop("wire", "--yes")
    file.write_text(f"{file.read_text()}\n{added}")
    for command in (("wire", "--remote", "http://127.0.0.1:1"), ("unwire",)):
        laptop(*command, "--yes")
        assert added in file.read_text()
    assert file.read_text().split() == (before + added).split()


@pytest.mark.parametrize("place", ["shell", "settings"])
def test_the_projects_header_never_hides_the_users_own(laptop, place):
    local = laptop.folder / ".claude/settings.local.json"
    local.unlink()
    laptop("wire", "--yes")
    assert "x-anamnesis-project" in local.read_text()
    own = {"ANTHROPIC_CUSTOM_HEADERS": "x-litellm-api-key: sk-mine"}
    if place == "shell":
        laptop.environment |= own
    else:
        write(laptop.folder, {".claude/settings.json": json.dumps({"env": own})})
    laptop("wire", "--yes")
    assert json.loads(local.read_text()) == {}


@pytest.mark.parametrize("text", ['{"hooks": {', '{"hooks": []}', "{} x"])
def test_a_file_that_does_not_parse_is_left_alone(laptop, text):
    write(laptop.folder.parent, {".claude/settings.json": text})
    assert "settings.json was left alone" in laptop.error("wire", "--yes")
    assert (laptop.folder.parent / ".claude/settings.json").read_text() == text
    assert "Mend it" in laptop.run("doctor", code=1).stdout.decode()


def test_wire_remote_keeps_the_key_out_of_every_config(laptop):
    laptop.environment["LITELLM_API_KEY"] = "sk-mine"
    laptop("wire", "--yes")
    laptop("wire", "--remote", "https://llm.example.com/", "--yes")
    everything = b"".join(contents(laptop.folder.parent).values())
    assert (
        everything.count(b"hook SessionStart")
        == everything.count(b"hook SessionStart --remote https://llm.example.com")
        == 2
    )
    assert b"sk-mine" not in everything
