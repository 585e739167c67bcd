"""`recap`, its MCP tool, and the person's words after a client's own compaction."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

from anamnesis_proxy.embedding.vocabulary import count_tokens

from ..support import logs
from ..support.client import Client, prose
from ..support.command import PROGRAM
from ..support.files import contents, json_lines, write

REASON = "We dropped Redis because its eviction lost queued jobs."


def log(client, folder, days_ago):
    stamp = (datetime.now(UTC) - timedelta(days_ago)).isoformat()
    return json_lines(
        r | {"cwd": str(folder), "timestamp": stamp} for r in logs.claude_code(client)
    )


@pytest.fixture
def user(anamnesis, tmp_path):
    old = (
        Client("messages", seed=1)
        .ask("Pick a queue.")
        .work(20)
        .say(REASON)
        .ask("Fine.")
        .chatter(40)
    )
    new = Client("messages", seed=2).ask("Rename the ledger. Never touch vendor/.").work(20)
    new.call(("Bash", {"command": "git push"}, "Exit code 1\nrejected")).say("Renamed, not pushed.")
    other = Client("messages").ask("Redis in another project.").say("So.")
    sessions = {
        "old": (old, anamnesis.folder, 5),
        "new": (new, anamnesis.folder, 1),
        "other": (other, tmp_path, 1),
    }
    write(
        tmp_path / "user",
        {f".claude/projects/p/{name}.jsonl": log(*given) for name, given in sessions.items()},
    )
    anamnesis.environment |= {
        "HOME": str(tmp_path / "user"),
        "CLAUDE_CONFIG_DIR": "",
        "ANAMNESIS_EMBEDDER": "none",
    }
    return tmp_path / "user"


def test_recap_tells_a_day_answers_a_question_and_stores_nothing(anamnesis, user, tmp_path):
    before = contents(tmp_path)
    day = anamnesis("recap", "what did we do yesterday?")
    assert all(text in day for text in ("Never touch vendor/.", "git push → failed", "not pushed"))
    assert "Redis" not in day
    answer = anamnesis("recap", "why did we drop Redis?", "--budget", 300)
    assert (REASON in answer, "another project" in answer) == (True, False)
    assert count_tokens(anamnesis("recap", "--budget", 1_000)) <= 1_000
    assert "speaks of that" in anamnesis("recap", "zebras")
    assert contents(tmp_path) == before


def test_the_mcp_server_recaps_too(anamnesis, user):
    async def ask():
        server = StdioServerParameters(
            command=PROGRAM, args=["mcp"], env=anamnesis.environment, cwd=anamnesis.folder
        )
        async with McpClient(server) as client:
            return (await client.call_tool("session_recap", {"query": "Redis"})).content[0].text

    assert REASON in asyncio.run(ask())


def test_after_a_compaction_the_persons_words_come_back(anamnesis, user):
    client = (
        Client("messages").ask("Rename the ledger.").work(9).say("So.").ask("Never touch vendor/.")
    )
    for _ in range(60):
        client.work(1).say("A reply.").ask(prose(client.chance, 40))
    write(user, {"long.jsonl": log(client, anamnesis.folder, 0)})

    def context(source):
        payload = json.dumps({"source": source, "transcript_path": str(user / "long.jsonl")})
        reply = json.loads(anamnesis("hook", "SessionStart", stdin=payload.encode()))
        return reply["hookSpecificOutput"]["additionalContext"]

    given = context("compact")
    assert all(
        words in given
        for words in ("Rename the ledger.", "Never touch vendor/.", client.items[-1]["content"])
    )
    assert ("A reply." in given, len(given) < 10_000, "vendor" in context("startup")) == (
        False,
        True,
        False,
    )
