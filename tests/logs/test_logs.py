"""Each client's log of one made-up session: a request, a read, and a reply."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from anamnesis_proxy.common.errors import UserError
from anamnesis_proxy.logs.finding import usual_logs
from anamnesis_proxy.logs.reading import read_log
from anamnesis_proxy.reports.losses import text_of

from ..support import logs
from ..support.client import Client, readable
from ..support.files import json_lines, write

ASKED, READ, SAID, GIVEN = "Fix the rate.", "RATE = 0.19", "It is fixed.", {"path": "a.py"}
AT = {"timestamp": "2027-01-04T10:00:00Z"}


def text(words):
    return [{"type": "text", "text": words}]


def session(dialect):
    return Client(dialect).ask(ASKED).call(("read", GIVEN, READ)).say(SAID)


def files_of(folder):
    """By client: its files, under a home."""
    cwd, stamp = {"cwd": str(folder)}, {"ts": 1_799_000_000_000}
    claude = [record | cwd for record in logs.claude_code(session("messages"))]
    codex = json_lines(
        [{"type": "turn_context", "payload": cwd}, *logs.codex(session("responses"))]
    )
    call = {"id": "1", "name": "read", "args": GIVEN}
    result = [{"functionResponse": {"name": "read", "response": {"output": READ}}}]
    gemini = [
        {"projectHash": "x"},
        {"id": "a", "type": "user", "content": [{"text": ASKED}]} | AT,
        {"id": "b", "type": "gemini", "content": "", "toolCalls": [call]} | AT,
        {"$set": {"lastUpdated": "x"}},
        {"id": "b", "type": "gemini", "content": "", "toolCalls": [call | {"result": result}]} | AT,
        {"id": "c", "type": "user", "content": result} | AT,
        {"id": "d", "type": "gemini", "content": SAID} | AT,
    ]
    kinds, contents = (
        ("user", "assistant", "tool_result", "assistant"),
        session("gemini").body()["contents"],
    )
    qwen = [
        {"uuid": "u", "type": k, "message": m} | cwd | AT
        for k, m in zip(kinds, contents, strict=True)
    ]
    pi_messages = [
        {"role": "user", "content": text(ASKED)},
        {
            "role": "assistant",
            "content": [{"type": "toolCall", "id": "1", "name": "read", "arguments": GIVEN}],
        },
        {"role": "toolResult", "toolCallId": "1", "content": text(READ)},
        {"role": "assistant", "content": text("An abandoned branch.")},
        {"role": "assistant", "content": text(SAID)},
    ]
    pi = [
        {"id": n + 1, "parentId": min(n, 3), "message": m} | AT for n, m in enumerate(pi_messages)
    ]
    copilot = [
        ("session.start", {"context": cwd}),
        ("user.message", {"content": ASKED}),
        (
            "assistant.message",
            {"toolRequests": [{"toolCallId": "1", "name": "read", "arguments": GIVEN}]},
        ),
        (
            "tool.execution_complete",
            {"toolCallId": "1", "success": True, "result": {"content": READ}},
        ),
        ("assistant.message", {"content": SAID}),
    ]
    events = [
        {"kind": "MessageEvent", "source": "user", "llm_message": {"content": text(ASKED)}},
        {"kind": "ActionEvent", "tool_call_id": "1", "tool_name": "read", "action": GIVEN},
        {"kind": "ObservationEvent", "tool_call_id": "1", "observation": {"content": text(READ)}},
        {"kind": "MessageEvent", "source": "agent", "llm_message": {"content": text(SAID)}},
    ]
    cline = {
        "version": 1,
        "sessionId": "s",
        "messages": [m | stamp for m in session("messages").items],
    }
    return {
        "Claude Code": {".claude/projects/p/s.jsonl": json_lines(claude) + '{"type": "us'},
        "Codex": {".codex/sessions/2027/rollout-1.jsonl.zst": zstandard.compress(codex.encode())},
        "Gemini CLI": {
            ".gemini/tmp/p/chats/session-1.jsonl": json_lines(gemini).encode("utf-16"),
            ".gemini/tmp/p/.project_root": str(folder),
        },
        "Qwen Code": {
            ".qwen/projects/p/chats/s.jsonl": "\ufeff" + json_lines(qwen).replace("\n", "\r\n\n")
        },
        "pi": {
            ".pi/agent/sessions/p/s.jsonl": json_lines([{"type": "session", "id": "s"} | cwd, *pi])
        },
        "Copilot CLI": {
            ".copilot/session-state/s/events.jsonl": json_lines(
                {"type": k, "data": d} | AT for k, d in copilot
            )
        },
        "Cline": {
            ".cline/data/sessions/s/s.messages.json": json.dumps(cline),
            ".cline/data/sessions/s/s.json": json.dumps(cwd),
        },
        "OpenHands": {
            ".openhands/conversations/c/base_state.json": json.dumps(
                {"workspace": {"working_dir": str(folder)}}
            ),
            **{
                f".openhands/conversations/c/events/event-0000{n}-x.json": json.dumps(e | AT)
                for n, e in enumerate(events)
            },
        },
    }


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def assert_found_and_read(home, client):
    (log,) = usual_logs(home / "project")
    (transcript,) = read_log(log.path, log.session)
    said = text_of(transcript.body(3)) + readable(transcript.items[3])
    assert (transcript.client, len(transcript.items)) == (client, 4)
    assert all(words in said for words in (ASKED, "a.py", READ, SAID))
    assert list(usual_logs(home / "elsewhere")) == []


@pytest.mark.parametrize("client", files_of(""))
def test_a_clients_log_is_found_by_its_project_and_read(home, client):
    write(home, files_of(home / "project" / "src")[client])
    assert_found_and_read(home, client)


def test_opencodes_database_is_found_and_read(home):
    (path := home / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    tool = {
        "type": "tool",
        "tool": "read",
        "callID": "1",
        "state": {"input": GIVEN, "output": READ},
    }
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE session (id, parent_id, directory, time_updated)")
        database.execute("CREATE TABLE message (id, session_id, time_created, data)")
        database.execute("CREATE TABLE part (id, message_id, session_id, time_created, data)")
        database.execute("INSERT INTO session VALUES ('s', NULL, ?, 1)", (str(home / "project"),))
        for n, (role, part) in enumerate(
            [("user", *text(ASKED)), ("assistant", tool), ("assistant", *text(SAID))]
        ):
            info = json.dumps({"role": role, "time": {"created": 1}})
            database.execute("INSERT INTO message VALUES (?, 's', 1, ?)", (n, info))
            database.execute("INSERT INTO part VALUES (?, ?, 's', 1, ?)", (n, n, json.dumps(part)))
    assert_found_and_read(home, "opencode")


def test_aiders_file_holds_several_chats(home):
    chat = "\n# aider chat started at 2027-01-0{} 10:00:00\n\n> Model: gpt-4o\n"
    chat += "\n#### {}  \n\nOk.\n\n> Tokens: 9\n"
    write(home, {"project/.aider.chat.history.md": chat.format(3, "One.") + chat.format(4, "Two.")})
    (log,) = usual_logs(home / "project")
    assert [text_of(each.body(2)).split() for each in read_log(log.path)] == [["Two."], ["One."]]


@pytest.mark.parametrize("dialect", ["chat", "responses", "gemini"])
def test_a_body_a_list_and_a_trajectory_are_read(tmp_path, dialect):
    body = session(dialect).body()
    items = next(body[key] for key in ("messages", "input", "contents") if key in body)
    steps = next(logs.swe_agent(session("chat")))
    write(
        tmp_path, {"body": json.dumps(body), "list": json.dumps(items), "traj": json.dumps(steps)}
    )
    assert [read_log(tmp_path / name)[0].items for name in ("body", "list")] == [items, items]
    filled = [{k: v for k, v in item.items() if v is not None} for item in session("chat").items]
    assert read_log(tmp_path / "traj")[0].items == filled


def test_a_rewound_attempt_is_not_joined_to_the_conversation(tmp_path):
    client = Client("messages").ask("Go.").say("Yes?").ask("One way.").say("No.").ask("Another.")
    records = list(logs.claude_code(client))
    for record, parent in zip(records, (None, "0.0", "1.0", "2.0", "1.0"), strict=True):
        record["parentUuid"] = parent
    write(tmp_path, {"rewound": json_lines(records)})
    said = [item["content"][0]["text"] for item in read_log(tmp_path / "rewound")[0].items]
    assert said == ["Go.", "Yes?", "Another."]


def test_saved_bodies_are_played_as_they_were_sent(tmp_path, rewriter):
    from anamnesis_proxy.reports import playlist, replay

    client, bodies = Client().ask("Go."), []
    for step in range(30):
        client.items[0]["content"] = f"Go {step // 4}."  # the client changes its history
        bodies.append(client.work(4).body())
    write(tmp_path, {"bodies": json_lines(bodies)})
    prepared = playlist.prepare(*read_log(tmp_path / "bodies"), None)
    live = rewriter()
    cuts = [
        live.rewrite(step.body, now=step.time, profile=prepared.profile).report.is_cut
        for step in prepared.steps
    ]
    assert [step.body for step in prepared.steps] == bodies
    assert replay.play([prepared], 3_000, lambda: None).summary().cuts == sum(cuts) > 7


def test_a_refusal_lists_the_formats(tmp_path):
    write(tmp_path, {"file": '{"a": 1}'})
    with pytest.raises(UserError, match=r"aider, Codex, .*OpenHands, .*request bodies"):
        read_log(tmp_path / "file")
