"""Each client's own shapes, made up small: whose words, which calls, and how they ended."""
# ruff: noqa: E501

import json
import re
from pathlib import Path

import pytest

from anamnesis_proxy.core.clients import reader

from ..support.client import Client, code, prose, readable

OLD, NEW = "TAX_RATE_FOR_BOOKS = 0.19", "TAX_RATE_FOR_BOOKS = 0.21"
SOURCE = f"{OLD}\ndef walrus_total(order):\n    return order.net * TAX_RATE_FOR_BOOKS\n"
PATCH = f"*** Begin Patch\n*** Update File: /app/tax.py\n@@\n-{OLD}\n+{NEW}\n*** End Patch"
SCRIPT = "Script completed\nWall time 0.1 seconds\nOutput:\n"
REPLACEMENT = f"------- SEARCH\n{OLD}\n=======\n{NEW}\n+++++++ REPLACE"


def compact(value):
    return json.dumps(value, separators=(",", ":"))


# A read of tax.py, an edit of it, and `make deploy`, which fails.
NATIVE = {
    "cline": [
        (
            "read_files",
            {"files": [{"path": "/app/other.py"}, {"path": "/app/tax.py"}]},
            compact([
                {"query": "/app/other.py", "result": "a = 1\nb = 2", "success": True},
                {"query": "/app/tax.py", "result": SOURCE, "success": True},
            ]),
        ),
        ("editor", {"path": "/app/tax.py", "old_text": OLD, "new_text": NEW}, '{"success":true}'),
        (
            "run_commands",
            {"commands": ["make deploy"]},
            compact([{"result": "boom\n", "error": "Command exited with code 2", "success": False}]),
        ),
    ],
    "roo": [
        ("read_file", {"files": [{"path": "/app/tax.py"}]}, SOURCE),
        ("apply_diff", {"path": "/app/tax.py", "diff": REPLACEMENT.replace("-", "<").replace("+", ">")}, "Done."),
        ("execute_command", {"command": "make deploy"}, "Exit code: 2\nOutput:\nboom"),
    ],
    "opencode": [
        ("read", {"filePath": "/app/tax.py"}, f"<path>/app/tax.py</path>\n<type>file</type>\n<content>\n{SOURCE}"),
        ("edit", {"filePath": "/app/tax.py", "oldString": OLD, "newString": NEW}, "Applied."),
        ("bash", {"command": "make deploy"}, "boom\nmake: *** [deploy] Error 2\n"),
    ],
    "gemini and qwen": [
        ("read_file", {"file_path": "/app/tax.py"}, SOURCE),
        ("replace", {"file_path": "/app/tax.py", "old_string": OLD, "new_string": NEW}, "Done."),
        ("run_shell_command", {"command": "make deploy"}, f"Output: {'ok ' * 99}boom\nExit Code: 2\nProcess Group PGID: 7"),
    ],
    "pi": [
        ("read", {"path": "/app/tax.py"}, SOURCE),
        ("edit", {"path": "/app/tax.py", "edits": [{"oldText": OLD, "newText": NEW}]}, "Done."),
        ("bash", {"command": "make deploy"}, f"{'ok ' * 99}boom\n\n\nCommand exited with code 2"),
    ],
    "agents sdk": [
        ("read_file", {"path": "/app/tax.py"}, json.dumps({"content": SOURCE})),
        ("edit_file", {"path": "/app/tax.py", "old": OLD, "new": NEW}, "ok"),
        ("run", {"command": "make deploy"}, "An error occurred while running the tool. Error: boom"),
    ],
}  # fmt: skip
WRITTEN = {
    "cline": [
        ("<read_file>\n<path>/app/tax.py</path>\n</read_file>", f"[read_file for '/app/tax.py'] Result:\n{SOURCE}"),
        (
            f"<replace_in_file>\n<path>/app/tax.py</path>\n<diff>\n{REPLACEMENT}\n</diff>\n</replace_in_file>",
            "[replace_in_file for '/app/tax.py'] Result:\nSaved.",
        ),
        (
            "<execute_command>\n<command>make deploy</command>\n</execute_command>",
            "[execute_command for 'make deploy'] Result:\nExit code: 2\nboom",
        ),
    ],
    "mini-swe-agent": [
        ("```bash\ncat /app/tax.py\n```", f"<returncode>0</returncode>\n<output>\n{SOURCE}</output>"),
        (f"```bash\napply_patch <<'EOF'\n{PATCH}\nEOF\n```", "<returncode>0</returncode>\n<output>\n</output>"),
        ("```mswea_bash_command\nmake deploy\n```", "<returncode>2</returncode>\n<output>\nboom\n</output>"),
    ],
}  # fmt: skip


def custom(number, script, printed=""):
    output = [{"type": "input_text", "text": text} for text in (SCRIPT, printed) if text]
    call = {"call_id": f"c{number}", "type": "custom_tool_call", "name": "exec", "input": script}
    return [call, {"call_id": f"c{number}", "type": "custom_tool_call_output", "output": output}]


ITEMS = {
    "codex": [
        *custom(1, 'text((await tools.exec_command({"cmd": "cat /app/tax.py"})).output)', SOURCE),
        *custom(2, f"const patch = {json.dumps(PATCH)};\nawait tools.apply_patch(patch)"),
        *custom(3, "text(await tools.exec_command({cmd: 'make deploy'}))", compact({"exit_code": 2, "output": "boom\n"})),
    ],
    "built-in tools": [
        {"type": "shell_call", "call_id": "1", "action": {"commands": ["cat /app/tax.py"]}},
        {"type": "shell_call_output", "call_id": "1", "output": [{"stdout": SOURCE}]},
        {"type": "apply_patch_call", "call_id": "2", "operation": {"path": "/app/tax.py", "diff": f"@@\n-{OLD}\n+{NEW}"}},
        {"type": "apply_patch_call_output", "call_id": "2", "status": "completed"},
        {"type": "shell_call", "call_id": "3", "action": {"commands": ["make deploy"]}},
        {"type": "shell_call_output", "call_id": "3", "output": [{"stderr": "boom", "outcome": {"exit_code": 2}}]},
    ],
}  # fmt: skip


def assert_understood(client, send, rewriter):
    client.work(80).say("Done.").ask("What does walrus_total return?")
    text = readable(send(client, rewriter(budget=7_000)).body)
    assert "make deploy → failed" in text or "make deploy → printed errors" in text
    assert "\n    return order.net * TAX_RATE_FOR_BOOKS\n" in text
    assert "file changed since" in text
    assert f"\n{OLD}\n" not in text
    assert "boom\\n" not in text


@pytest.mark.parametrize("name", NATIVE)
def test_native_calls(send, rewriter, name):
    client = Client().ask("Fix the tax.")
    for call in NATIVE[name]:
        client.call(call)
    assert_understood(client, send, rewriter)


@pytest.mark.parametrize("name", WRITTEN)
def test_calls_that_are_written_as_text(send, rewriter, name):
    client = Client().ask("Fix the tax.")
    for call, output in WRITTEN[name]:
        client.say(f"Next step.\n\n{call}").ask(output)
    assert_understood(client, send, rewriter)


@pytest.mark.parametrize("name", ITEMS)
def test_calls_in_scripts_and_in_items_of_their_own(send, rewriter, name):
    client = Client("responses").ask("Fix the tax.")
    client.items += ITEMS[name]
    assert_understood(client, send, rewriter)


def test_a_new_client_needs_only_its_own_description(send, rewriter, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/contributing.md").read_text()
    module = {"__package__": reader.__package__}
    exec(re.search(r"(?s)```py\n(.*?)```", page)[1], module)
    monkeypatch.setattr(reader, "CLIENTS", (*reader.CLIENTS, module["CLIENT"]))
    client = Client().ask("Fix the tax.<acme-status>battery low</acme-status>")
    client.call(("peek", {"target": "/app/tax.py"}, SOURCE))
    client.call(("swap", {"target": "/app/tax.py", "before": OLD, "after": NEW}, "ok"))
    assert_understood(client.call(("sh", {"line": "make deploy"}, "boom [exit 2]")), send, rewriter)


@pytest.mark.parametrize("is_apart", [False, True])
def test_geminis_results_are_paired_by_their_ids(rewriter, is_apart):
    def part(kind, name, **fields):
        return {kind: {"id": name, "name": "run_shell_command", **fields}}

    calls = [part("functionCall", n, args={"command": f"make {n}"}) for n in ("deploy", "migrate")]
    outputs = {"migrate": "migrated", "deploy": "Exit Code: 2\nProcess Group PGID: 7"}
    results = [part("functionResponse", n, response={"output": o}) for n, o in outputs.items()]
    answers = [[result] for result in results] if is_apart else [results]
    body = Client("gemini").ask("-").work(80).body()
    body["contents"][:1] = [
        {"role": "user", "parts": {"text": "Never touch vendor/."}},
        {"role": "model", "parts": calls},
        *({"role": "user", "parts": parts} for parts in answers),
    ]
    sent, report = rewriter(budget=7_000).rewrite(body)
    said = ("Never touch vendor/.", "make deploy → failed", "make migrate → done")
    assert ([text in readable(sent) for text in said], report.fallback) == ([True] * 3, "")


def test_a_command_in_a_chats_reply_is_no_call(send, rewriter):
    client = Client().ask("How do I deploy?").say("Run this:\n```bash\nmake deploy\n```").ask("Go.")
    text = readable(send(client.work(40, lines=300), rewriter(budget=None)).body)
    assert ("anamnesis-files" in text, "```bash\nmake deploy\n```" in text) == (True, True)


def test_a_clients_nudge_is_not_the_request(send):
    nudge = "[SYSTEM] This run is not complete until you call submit_and_exit."
    client = Client().ask("Rename the queue.").work(3).say("Done.").ask(nudge).work(60)
    assert send(client).body["messages"][1]["content"].startswith("Rename the queue.")


def test_a_subagents_task_outlasts_cuts_and_follows_its_parents_request(send):
    def message(author, recipient, content):
        return {
            "type": "agent_message",
            "author": author,
            "recipient": recipient,
            "content": content,
        }

    sealed = [{"type": "encrypted_content", "encrypted_content": "gAAA"}]
    task = message("/root", "/root/helper", [{"type": "input_text", "text": "NEW_TASK"}, *sealed])
    report = [{"type": "input_text", "text": "The cause is a missing lock."}]
    client = Client("responses").ask("Ship the release.").work(2)
    client.items.append(task)
    client.work(2).items.append(message("/root/helper/scout", "/root/helper", report))
    client.work(2).items.append(message("/root/helper/scout", "/root/helper", sealed))
    opening, sent, *_ = send(client.work(60)).body["input"]
    assert (opening.keys(), sent) == ({"role", "content"}, task)
    assert "a subagent's report]\nThe cause is a missing lock." in readable(opening)


def test_aiders_files_yield_last_and_whole_and_its_examples_are_no_history(send, rewriter):
    client = Client().ask("Change get_factorial() to use math.factorial").say("Made-up edit.")
    client.ask("I switched to a new code base. Please don't consider the above files.").say("Ok.")
    client.ask("Never touch vendor/.").say(prose(client.chance, 900))
    files = {f"src/part_{n}.py": code(client.chance, 90 + (n == 3) * 30) for n in range(10)}
    listed = "".join(f"\n{name}\n```\n{text}\n```\n" for name, text in files.items())
    client.ask(f"I have *added these files to the chat* so you can edit them.\n{listed}").say("Ok.")
    body, report = send(client.ask("Tidy part_3.py."), rewriter(budget=8_000))
    text = readable(body)
    whole = [name for name in files if f"{name}\n```\n{files[name]}\n```" in text]
    assert "src/part_3.py" in whole
    assert 7 <= len(whole) == 10 - text.count("this file was left out") < 10
    assert not any(files[name][:40] in text for name in files.keys() - whole)
    assert ("Never touch vendor/." in text, "factorial" in text, report.overrun) == (True, False, 0)
