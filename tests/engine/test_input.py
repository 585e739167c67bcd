"""Damaged and extreme input: it is read, or refused with a reason. It never causes an error."""

import copy
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anamnesis_proxy import Rewriter, Settings
from anamnesis_proxy.common.errors import UserError
from anamnesis_proxy.logs.reading import read_log

from ..support import provider
from ..support.client import DIALECTS, Client, readable
from ..support.logs import LOGS

NAMES = """type role content text id name input arguments output source data function tool_calls
call_id tool_use_id tool_call_id cache_control thinking signature thinking_blocks caller tools
messages system instructions file_path command old_string timestamp payload message uuid
model""".split()  # noqa: SIM905
KINDS = """user assistant tool system developer text input_text image image_url document file
tool_use tool_result thinking reasoning function_call function_call_output compaction message
server_tool_use search_result shell_call_output computer_call_output content
response_item""".split()  # noqa: SIM905
ODD_TEXTS = ["", " ", "\0", "\ud800", "a\udfffb", "\r\n", "1\t\n2\t\n", "PIN: x", "{", "[" * 2_000]
ODD_TEXTS += ["<system-reminder>", "*** Update File: ", "٣\tx\n٤\ty\n", "9" * 5_000]
LEAVES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(KINDS + ODD_TEXTS)
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=6,
)
DAMAGE = st.lists(st.tuples(st.integers(0, 9_999), st.sampled_from(NAMES), VALUES), max_size=4)
MORE = settings(max_examples=5 * settings().max_examples)


def holders(value):
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from holders(inner)


def damaged(value, damage):
    """With some of its values replaced, and some added."""
    value = copy.deepcopy(value)
    for place, name, replacement in copy.deepcopy(damage):
        every = list(holders(value))
        holder = every[place % len(every)]
        if isinstance(holder, dict):
            holder[[*holder, name][place // 7 % (len(holder) + 1)]] = replacement
        else:
            holder.insert(place // 7 % (len(holder) + 1), replacement)
    return value


@pytest.fixture(scope="module")
def shared_rewriter(tmp_path_factory):
    return Rewriter(Settings(home=tmp_path_factory.mktemp("home"), budget=400, capture=True))


@MORE
@given(dialect=st.sampled_from(DIALECTS), damage=DAMAGE)
def test_a_damaged_body_is_rewritten_or_passed_on(shared_rewriter, dialect, damage):
    client = Client(dialect, marks=True).ask("Go.").work(3)
    client.call(("Bash", {"command": "make"}, "error: no"), after=client.body(), text="So.")
    body = damaged(client.chatter(1).work(1).body(), damage)
    before = json.dumps(body)
    result = shared_rewriter.rewrite(body)
    assert not result.report.fallback
    assert json.dumps(body) == before
    assert result.report.action != "passed" or (result.body is body and result.report.cause)


@MORE
@given(kind=st.sampled_from(sorted(LOGS)), damage=DAMAGE, kept=st.floats(0, 5))
def test_a_damaged_log_is_replayed_or_refused_by_name(kind, damage, kept):
    from anamnesis_proxy.reports import (
        playlist,
        replay,  # they load LiteLLM: see the caps below
    )

    text = "\n".join(map(json.dumps, damaged(LOGS[kind], damage)))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "session.jsonl")).write_text(text[: int(kept * len(text))])
        try:
            conversation = playlist.prepare(read_log(path)[0], None)
        except UserError as error:
            refusal = str(error)
        else:
            refusal = None
            assert replay.play([conversation], 600, lambda: None).summary().calls
    assert refusal is None or "session.jsonl" in refusal


@pytest.mark.parametrize("odd", ["\0", "\ud800", "\u202e\ufeff"])
def test_odd_characters_come_back_as_they_were(send, dialect, odd):
    fact = f"The vault{odd} code is quokka{odd}7."
    client = Client(dialect).ask(fact).call((odd, {"path": f"a{odd}.py"}, odd)).work(40)
    client.say("Done.").ask(f"What is the vault code?{odd}")
    assert fact in readable(send(client).body)


def read(output):
    return "Read", {"path": "a.py"}, output


def edit(number):
    old, new = f"the_count = {number}", f"the_count = {number + 1}"
    return "Edit", {"path": "a.py", "old_string": old, "new_string": new}, "Done."


EXTREMES = {
    "a 50 MB body": lambda c: c.call(*[read("word and\n" * 60_000)] * 93),
    "a 5 MB line": lambda c: c.call(read("Ab1/" * 1_250_000)),
    "a 5 MB argument": lambda c: c.call(("Write", {"content": "a" * 5_000_000}, "Done.")).work(1),
    "100,000 messages": lambda c: [c.call(edit(number)) for number in range(50_000)],
    "5,000 calls at once": lambda c: c.call(*[read("some text")] * 5_000).work(1),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("extreme", EXTREMES)
def test_extreme_sizes_are_cut_under_a_cap_on_memory_and_time(extreme, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    command = [sys.executable, "-m", __name__, extreme, tmp_path]
    done = subprocess.run(
        command, preexec_fn=cap, capture_output=True, cwd=Path(__file__).parents[2]
    )
    assert done.stdout == b"cut 0\n", done.stderr.decode()


def test_a_history_too_long_to_index_whole_keeps_the_persons_words(send, monkeypatch):
    monkeypatch.setattr("anamnesis_proxy.core.tiers.archive.MESSAGES_WITH_CALLS", 40)
    client = Client().ask("Go.").work(5).say("Yes?").ask("The vault code is quokka-7.").work(80)
    assert "quokka-7" in str(send(client).body)


if __name__ == "__main__":
    client = Client().ask("Go.")
    EXTREMES[sys.argv[1]](client)
    body, report = Rewriter(Settings(home=sys.argv[2], budget=32_000)).rewrite(client.body())
    provider.check("chat", body)
    print(report.fallback or report.action, report.overrun)
