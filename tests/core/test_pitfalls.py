"""Faults that users have reported against similar tools, one test each."""

import base64
import io
import json

import pytest
from PIL import Image

from ..support import provider
from ..support.client import Client, code, readable

UNCHANGED = "Wasted call — file unchanged since your last Read. Refer to that earlier tool_result."


def test_p01_calls_keep_all_their_results(send, dialect):
    client = Client(dialect).ask("Read them.")
    client.call(*(("Read", {"path": f"f{n}.py"}, code(client.chance, 200)) for n in range(6)))
    body, report = send(client)
    assert report.tokens_out <= 3_000
    assert dialect == "gemini" or all(readable(body).count(f"call_{n}") == 2 for n in range(6))
    assert all(f"f{n}.py" in readable(body) for n in range(6))


def test_p02_under_the_budget_output_equals_input(send, dialect):
    client = Client(dialect).ask("Read it.").work(1)
    assert send(client).body == client.body()


def test_p03_string_list_and_null_content_are_all_cut(send):
    client = Client().ask([{"type": "text", "text": code(Client().chance, 900)}])
    client.call(
        ("Read", {}, [{"type": "text", "text": code(client.chance, 900)}]), ("Nop", {}, None)
    )
    client.say("Done.").ask([{"type": "text", "text": "Next?"}])
    assert send(client).report.tokens_out <= 3_000


def test_p04_an_output_whose_call_the_provider_holds_stays(send):
    client = Client("responses", previous_response_id="resp_1").ask("Go.").work(40)
    del client.items[:2]
    assert send(client).body == client.body()


def test_p05_the_system_prompt_stays_in_its_own_field(send):
    client = Client("messages").ask("Go.").work(40)
    body, report = send(client)
    assert report.action == "cut"
    assert body["system"] == client.system
    assert {message["role"] for message in body["messages"]} == {"user", "assistant"}


def test_p07_thinking_before_a_cut_stays_out_and_later_thinking_stays_in(send, rewriter):
    client, worker = Client("messages").ask("Go."), rewriter()
    while (result := send(client, worker)).report.action != "cut":
        client.call(("Read", {}, code(client.chance, 40)), after=result.body)
    for later in range(3):
        assert sum(len(provider.thoughts(m)) for m in result.body["messages"]) == later
        result = send(client.call(("Read", {}, "ok"), after=result.body), worker)


def test_p08_a_mark_moves_whole(send):
    mark = {"type": "ephemeral", "ttl": "1h"}
    client = Client("messages", marks=True)
    client.ask([{"type": "text", "text": "Hello.", "cache_control": mark}]).chatter(80)
    body = send(client).body
    assert body["messages"][0]["content"][-1]["cache_control"] == mark
    assert provider.marks(body) == [mark] * 3


def test_p09_a_mark_pins_nothing(send):
    client = Client("messages", marks=True).ask("Go.").work(60)
    client.system = [
        {"type": "text", "text": "Hi.", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    ]
    report = send(client).report
    assert report.tokens_out < report.tokens_in / 4


def test_p10_recalled_text_is_replayed_where_it_was(send, rewriter):
    client = Client().ask("The vault code is quokka-7.").say("Noted.").ask("Work.").work(150)
    worker = rewriter(budget=12_000)
    send(client.call(("Read", {"path": "zoo.md"}, "The marmot keeper is Dana.")).work(99), worker)
    first = send(client.say("Done.").ask("Who is the marmot keeper?"), worker).body["messages"]
    assert "keeper is Dana" in first[-1]["content"]
    second = send(client.say("Dana.").ask("And the marmot?"), rewriter(budget=12_000)).body
    assert second["messages"][: len(first)] == first
    assert readable(second).count("keeper is Dana") == 1


def test_p11_a_shared_opening_is_not_an_identity(send, rewriter):
    worker, clients = rewriter(), [Client(seed=seed).ask("Go.") for seed in (1, 2)]
    for _ in range(30):
        for client, other in (clients, clients[::-1]):
            text = readable(send(client.work(1), worker).body)
            assert client.items[-1]["content"] in text
            assert other.items[-1].get("content") not in text or len(other.items) == 1


def test_p12_a_history_far_past_the_window_fits_even_to_be_compacted(send, dialect):
    client = Client(dialect).ask("Go.").work(1_500).say("Done.").ask("Summarise all of the above.")
    report = send(client).report
    assert report.tokens_in > 100 * report.tokens_out
    assert not report.overrun


@pytest.mark.parametrize("in_result", [False, True])
def test_p13_media_is_priced_as_media(send, dialect, in_result):
    picture = io.BytesIO()
    Image.effect_noise((560, 560), 90).save(picture, "PNG")
    data = base64.b64encode(picture.getvalue()).decode()
    url = f"data:image/png;base64,{data}"
    block = {
        "chat": {"type": "image_url", "image_url": {"url": url}},
        "messages": {"type": "image", "source": {"type": "base64", "data": data}},
        "responses": {"type": "input_image", "image_url": url},
    }[dialect.replace("gemini", "messages")]
    client = Client(dialect).ask("Look." if in_result else [block])
    report = send(client.call(("Shot", {}, [block])) if in_result else client).report
    assert 400 < report.tokens_in < 450


@pytest.mark.parametrize("seen_before", [False, True])
def test_p15_a_read_that_a_stub_points_at_is_supplied(send, rewriter, dialect, seen_before):
    client, worker = Client(dialect).ask("Go."), rewriter(budget=6_000)
    source = code(client.chance, 120)
    client.call(("Read", {"file_path": "/app/old.py"}, source)).work(80)
    if seen_before:
        send(client, worker)
    text = readable(
        send(client.call(("Read", {"file_path": "/app/old.py"}, UNCHANGED)), worker).body
    )
    assert all(line in text for line in source.splitlines())


@pytest.mark.parametrize("tool", ["Skill", "mcp__docs__house_style"])
def test_p16_the_latest_copy_of_a_skill_stays(send, rewriter, tool):
    client = Client().ask("Go.")
    for text in (
        "Indent with two spaces, says version one.",
        "Indent with a tab, says version two.",
    ):
        client.call((tool, {"skill": "style"}, text)).work(60)
    text = readable(send(client, rewriter(protected_tools=["house_style"])).body)
    assert "says version two" in text


def test_p17_a_shortened_listing_is_whole_lines_and_marked_gaps(send, dialect):
    listing = [f"src/module_{n}.py:{n}: def handler_{n}(request):" for n in range(3_000)]
    client = Client(dialect).ask("Where is handler_1500?")
    client.call(("Grep", {"pattern": "def handler"}, "\n".join(listing)))
    lines = [
        line
        for line in readable(send(client).body).splitlines()
        if "module_" in line or "…" in line
    ]
    kept = [line for line in lines if line in listing]
    gaps = [int(line.split()[1]) for line in lines if line not in listing]
    assert {listing[0], listing[1500], listing[-1]} <= set(kept)
    assert len(kept) + sum(gaps) == len(listing)


def test_p18_a_call_is_never_shortened(send):
    client = Client().ask("Go.")
    for _ in range(12):
        client.call(("Write", {"path": "a.py", "content": code(client.chance, 90)}, "ok"))
    calls = [c for m in send(client).body["messages"] for c in m.get("tool_calls", [])]
    originals = [c for m in client.items for c in m.get("tool_calls", [])]
    assert calls == originals[-len(calls) :]
    assert json.loads(calls[-1]["function"]["arguments"])


def test_p19_our_own_recall_tools_output_stays_whole(send):
    client = Client().ask("Go.").work(30)
    fact, log = code(client.chance, 200), code(client.chance, 200)
    client.call(("mcp__anamnesis__atex_recall", {"key": "k"}, fact), ("Bash", {}, log))
    text = readable(send(client).body)
    assert fact in text
    assert log not in text


def test_p20_an_old_request_is_shown_as_past(send):
    client = Client().ask("Task A: rename the queue.").work(30).say("Renamed.")
    opening = send(client.ask("Task B: add a cache.").work(30)).body["messages"][1]["content"]
    past, _, after = opening.partition("</anamnesis-history>")
    assert "finished requests are past" in past
    assert "Task A: rename the queue." in past
    assert after.startswith("\n\nTask B: add a cache.")
