"""Shapes that providers are particular about."""

import base64
import io

import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from anamnesis_proxy import Profile

from ..support import provider
from ..support.client import Client, code, readable


def attached(kind, write):
    write(file := io.BytesIO())
    source = {"type": "base64", "data": base64.b64encode(file.getvalue()).decode()}
    return {"type": kind, "source": source}


def pdf(pages, text=""):
    writer = PdfWriter()
    for _ in range(pages):
        page, contents = writer.add_blank_page(100, 100), ContentStream(None, None)
        page["/Resources"][NameObject("/Font")] = DictionaryObject()
        contents.set_data(f"BT ({text}) Tj ET".encode())
        page.replace_contents(contents)
    return attached("document", writer.write)


def test_unknown_fields_and_blocks_pass_unchanged(send):
    novel = {"type": "hologram", "depth": [1, 2]}
    client = Client("messages", novelty=7).ask("Go.").work(40).say("Done.")
    body = send(client.ask([novel, {"type": "text", "text": "And this?"}])).body
    assert body["novelty"] == 7
    assert body["messages"][-1] == client.items[-1]


def test_a_running_server_tool_gets_bare_results_and_keeps_its_call(send, rewriter):
    client, worker = Client("messages").ask("Go.").work(40), rewriter()
    send(client, worker)
    client.call(("Read", {}, "ok"))
    client.items[-2]["content"].append(
        {"type": "server_tool_use", "id": "srv", "name": "web_fetch"}
    )
    assert send(client, rewriter(pins=["New."])).body["messages"][-1] == client.items[-1]
    client.call(("Read", {}, code(client.chance, 600)))
    client.items[-2]["content"].insert(0, {"type": "web_fetch_tool_result", "tool_use_id": "srv"})
    assert client.items[-4] in send(client, worker).body["messages"]


def test_the_providers_compaction_stays_whole(send):
    client = Client("responses").ask("Go.")
    client.items.append({"type": "compaction", "encrypted_content": "gAAA" * 50})
    body, report = send(client.ask("Go on.").work(60))
    assert body["input"][:2] == client.items[:2]
    assert report.tokens_out <= 3_000


def test_what_precedes_claudes_compaction_block_is_free(send):
    client = Client("messages").ask("Go.").work(60).say("Done.")
    client.items[-1]["content"].insert(0, {"type": "compaction", "content": "A summary."})
    assert send(client.ask("Next.")).report.action == "untouched"


def test_a_late_system_message_stays_in_its_place(send):
    client = Client("messages").ask("Go.").work(60)
    client.items.append({"role": "system", "content": "A reminder."})
    assert send(client).body["messages"][-2:] == client.items[-2:]


def test_other_providers_reasoning_and_signed_ids_are_kept(send):
    client = Client(model="deepseek-gemini").ask("Go.").work(60)
    for reply, result in zip(client.items[1::2], client.items[2::2], strict=True):
        result["tool_call_id"] = reply["tool_calls"][0]["id"] = (
            f"{result['tool_call_id']}__thought__x"
        )
        reply["reasoning_content"] = "Hm."
    assert send(client).body["messages"][-4:] == client.items[-4:]


def test_a_clients_tool_output_in_a_user_message_is_not_the_request(send):
    client = Client().ask("<task>\nRename the queue.\n</task>")
    for lines in [30] * 30 + [900]:
        texts = ["[read_file for 'a.py'] Result:", code(client.chance, lines)]
        client.say("<read_file>a.py</read_file>").ask([{"type": "text", "text": t} for t in texts])
    body, report = send(client)
    assert body["messages"][1]["content"].startswith("<task>\nRename the queue.")
    assert not report.overrun


def test_tools_documents_and_hidden_reasoning_are_counted(send, rewriter):
    def counted(client):
        return send(client, rewriter(budget=None)).report.tokens_in

    tool = {"name": "t", "description": "word " * 1_000, "input_schema": {}}
    assert 1_000 < counted(Client("messages", tools=[tool]).ask("Hi.")) < 1_100
    assert counted(Client("messages", tools=[tool | {"defer_loading": True}]).ask("Hi.")) < 50

    assert 4_800 < counted(Client("messages").ask([pdf(3)])) < 4_900
    assert 23_500 < counted(Client("messages").ask([pdf(10, "word " * 600)])) < 23_600

    client = Client("responses").ask("Hi.")
    client.say("Hello.", after=client.body()).ask("Bye.").items[1]["encrypted_content"] = (
        "A" * 5_000
    )
    assert 1_000 < counted(client) < 1_100


def test_what_is_never_cut_may_overrun_and_the_report_says_so(send):
    client = Client().ask("Go.").work(30).say("Done.").ask("word " * 5_000)
    body, report = send(client, profile=Profile(window=4_000))
    assert "word " * 5_000 in readable(body)
    assert 2_000 < report.overrun < 2_300


def test_a_cut_that_would_save_nothing_is_not_made(send, dialect):
    client = Client(dialect).ask("In French.").say("Oui.").ask("word " * 5_000)
    body, report = send(client)
    assert (body, report.action, report.overrun > 2_000) == (client.body(), "untouched", True)


def texts(*strings):
    return [{"type": "text", "text": text} for text in strings]


def test_a_prompt_after_a_slash_commands_output_is_the_request(send):
    prompt = texts("<local-command-stdout>Done</local-command-stdout>", "Now add a cache.")
    client = Client("messages").ask("Old task.").work(9).say("Done.").ask(prompt).work(60)
    assert "Now add a cache.\n\n<anamnesis-files>" in readable(send(client).body)


def test_a_request_in_several_messages_stays_whole(send):
    task = code(Client().chance, 80)
    client = Client("responses").ask(task).ask("In French, please.").work(60)
    assert f"{task}\n\nIn French, please." in readable(send(client).body)


def test_a_prefill_is_no_part_of_the_history(send, rewriter):
    client, worker, actions = Client().ask("Go."), rewriter(pins=["Be brief."]), []
    for _ in range(30):
        body, report = send(client.work(1).say("{"), worker)
        assert body["messages"][-1] == client.items.pop()
        assert client.items[-1]["content"] in readable(body)
        actions.append(report.action)
    assert 2 <= actions.count("cut") <= 8


@pytest.mark.parametrize(
    "shape",
    [
        lambda text: [{"type": "document", "source": {"type": "text", "data": text}}],
        lambda text: [{"type": "search_result", "content": texts(text)}],
    ],
)
def test_a_large_document_in_a_result_is_shortened(send, shape):
    client = Client("messages").ask("Go.")
    assert not send(client.call(("Fetch", {}, shape(code(client.chance, 2_000))))).report.overrun


def test_a_shell_items_output_is_shortened(send):
    client = Client("responses").ask("Go.")
    output = [{"stdout": code(client.chance, 2_000), "stderr": "", "outcome": {"type": "exit"}}]
    client.items += [
        {"type": "shell_call", "call_id": "s"},
        {"type": "shell_call_output", "call_id": "s", "output": output},
    ]
    assert not send(client).report.overrun


@pytest.mark.parametrize("content", [[], "A hook's context."])
def test_a_system_message_that_sets_the_effort_outlasts_cuts(send, content):
    setting = {"role": "system", "content": content, "output_config": {"effort": "high"}}
    client = Client("messages").ask("Go.")
    client.items.append(setting)
    for _ in range(12):
        client.work(5).items.append({"role": "system", "content": "A reminder."})
        assert send(client).body["messages"][1] == setting


def system(*content, **options):
    return {"role": "system", "content": list(content)} | options


def test_a_reminder_for_one_turn_neither_lasts_nor_displaces_a_setting(send):
    client, setting = Client("messages").ask("Go."), system(output_config={"effort": "high"})
    client.items.append(setting)
    client.work(1).items.append(system(*texts("Be brief."), clear_at="next_user_message"))
    body = send(client.work(40)).body
    assert (body["messages"][1], "Be brief." in readable(body)) == (setting, False)


def test_changes_of_tools_outlast_cuts_however_often_they_are_repeated(send):
    define = system({"type": "tool_addition", "tool": {"definition": {"name": "jira"}}})
    withdraw, close = (
        system({"type": "tool_removal", "tool": {"name": name}}) for name in ("jira", "drop")
    )
    client = Client("messages", tools=[{"name": "drop"}]).ask("Go.")
    for change in [close, *[define, withdraw] * 100, define]:
        client.work(1, lines=1).items.append(change)
    body, report = send(client.work(30))
    assert body["messages"][1:6] == [close, define, withdraw, withdraw, define]
    assert (report.action, report.overrun) == ("cut", 0)


def test_tools_and_settings_that_responses_items_add_outlast_cuts(send):
    tools = [{"type": "function", "name": "jira"}]
    lasting = [
        {"type": "additional_tools", "role": "developer", "tools": tools},
        {"type": "configuration_update", "reasoning": {"effort": "high"}},
        {"type": "tool_search_call", "call_id": "s", "execution": "client"},
        {"type": "tool_search_output", "call_id": "s", "execution": "client", "tools": tools},
    ]
    client = Client("responses").ask("Go.").work(2)
    client.items += lasting
    body, report = send(client.work(40))
    assert (body["input"][1:5], report.action) == (lasting, "cut")


def load_tool(client, name):
    return client.call(("ToolSearch", {}, [{"type": "tool_reference", "tool_name": name}]))


def test_the_latest_tool_searches_outlast_cuts(send):
    client = Client("messages").ask("Go.")
    for number in range(100):
        load_tool(client, f"tool{number}").work(1, lines=1)
    body, report = send(client.work(30).say("Done.").ask("Next.").work(10))
    assert ("tool99" in readable(body), "tool0" in readable(body)) == (True, False)
    assert not report.overrun


def test_a_tool_search_does_not_bring_an_old_request_after_the_newest(send):
    client = Client("messages").ask("Can you drop tables?")
    load_tool(client, "drop").items[-1]["content"] += texts("Drop the orders.")
    text = readable(send(client.say("Sure?").ask("No, keep them.").work(40)).body)
    assert text.rfind("Drop the orders.") < text.rfind("No, keep them.")


def test_an_old_tool_search_does_not_open_a_loop_that_must_open_with_thinking(send):
    client = Client("messages", model="claude-sonnet-4-5", thinking={"type": "enabled"}).ask("Go.")
    load_tool(client, "jira").say("Done.").ask("Next.")
    client.call(("Read", {}, "ok"), after=client.body()).work(40)
    assert provider.thoughts(send(client, profile=Profile(client.model)).body["messages"][1])


@pytest.mark.parametrize("evicts", [True, False])
def test_citations_go_when_a_cut_leaves_out_a_document(send, rewriter, evicts):
    citing = texts("It says so.")[0] | {"citations": [{"document_index": 0}]}
    client = Client("messages").ask("Go.").work(60).say("Done.").ask([pdf(1), *texts("Read it.")])
    if evicts:
        client.say("Read.").ask("Go on.").work(30)
    client.items.append({"role": "assistant", "content": [citing]})
    body, report = send(client.ask("Sure?"), rewriter(budget=8_000))
    reply = texts("It says so.") if evicts else [citing]
    assert (body["messages"][-2]["content"], report.action) == (reply, "cut")


def test_a_deck_stays_for_the_next_question(send, rewriter):
    client = Client("messages").ask([pdf(45, "Sales are up."), *texts("Sum it up.")])
    client.say("Sales.").ask("And slide 12?")
    report = send(client, rewriter(budget=None), profile=Profile(window=128_000)).report
    assert report.action == "untouched"


def test_a_screenshot_does_not_take_the_place_of_the_latest_document(send, rewriter):
    screenshot = attached("image", lambda file: Image.new("1", (2_880, 1_800)).save(file, "PNG"))
    client = Client("messages").ask("word " * 75_000).say("Read.")
    client.ask([screenshot, *texts("Translate all of it, laid out like this.")])
    assert send(client, rewriter(budget=None)).report.action == "untouched"


def test_a_note_leads_a_short_request_and_follows_a_long_one(send, rewriter, dialect):
    worker = rewriter(pins=["Use tabs."])
    short, long = (Client(dialect).ask(text) for text in ("Why?", "A document. " * 600))
    assert readable(provider.history(send(short, worker).body)).endswith("pins>\n\nWhy?")
    assert readable(provider.history(send(long, worker).body)).endswith("</anamnesis-pins>")


def test_a_note_before_a_picture_is_a_block_of_its_own(send, rewriter):
    picture = {"type": "image_url", "image_url": {"url": "x", "detail": "low"}}
    blocks = [picture, {"type": "text", "text": "What is this?"}]
    body = send(Client().ask(blocks), rewriter(pins=["Use tabs."])).body
    note, *rest = body["messages"][-1]["content"]
    assert "Use tabs." in note["text"]
    assert rest == blocks
