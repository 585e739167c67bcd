"""What must be sent although its turn is old, and what we cannot read."""

import pytest

from ..support import provider
from ..support.client import Client, code, readable


def test_a_call_stays_until_its_late_result_has_come_and_gone(send, rewriter):
    worker, client = rewriter(), Client("responses").ask("Go.").work(3)
    call = {"type": "function_call", "call_id": "slow", "name": "build", "arguments": "{}"}
    client.items.append(call := call | {"async": True})
    assert call in send(client.work(60), worker).body["input"]
    client.items.append({"type": "function_call_output", "call_id": "slow", "output": "Built."})
    for late in (worker, rewriter(budget=2_500)):
        assert send(client, late).report.overrun == 0
    assert call not in send(client.work(60), worker).body["input"]


def test_a_running_tool_keeps_its_call_for_later_results(send, rewriter):
    worker, client = rewriter(), Client("messages").ask("Go.").call(("build", {}, "Started."))
    client.items[-1]["content"][0]["status"] = "running"
    assert send(client.work(60), worker).body["messages"][1:3] == client.items[1:3]
    late = {"type": "tool_result", "tool_use_id": "call_0", "content": "Built."}
    client.work(1).items[-1]["content"].append(late)
    assert send(client, worker).report.overrun == 0
    assert client.items[1] not in send(client.work(60), worker).body["messages"]


def test_each_setting_of_several_updates_lasts(send):
    updates = [
        {"type": "configuration_update", "tools": {"remove": [{"name": "drop"}]}},
        {"type": "configuration_update", "reasoning": {"effort": "low"}},
    ]
    client = Client("responses").ask("Go.")
    for update in updates:
        client.work(2).items.append(update)
    assert send(client.work(60)).body["input"][1:3] == updates


def test_a_result_without_an_id_is_carried_and_the_rest_fitted(send):
    client = Client("responses").ask("Go.").work(2)
    client.items.append({"type": "function_call_output", "output": code(client.chance, 900)})
    assert (report := send(client.work(60)).report).action == "cut"
    assert not report.overrun


@pytest.mark.parametrize("odd", [{"role": "ipython", "content": "x"}, {"content": 7}])
def test_a_message_that_we_cannot_read_stays_with_its_turn(rewriter, odd):
    client = Client().ask("Go.").work(60)
    client.items.append(odd)
    body, report = rewriter().rewrite(client.body())
    assert (body["messages"][-3:], report.action, report.overrun) == (client.items[-3:], "cut", 0)


def test_an_upload_that_is_left_out_is_said_to_be(send):
    upload = {"type": "container_upload", "file_id": "file_1"}
    client = Client("messages").ask([upload, {"type": "text", "text": code(Client().chance, 300)}])
    assert "an uploaded file" in readable(send(client.say("So.").ask("Go.").work(60)).body)


@pytest.mark.parametrize("model", ["deepseek-v4", "kimi-k3"])
def test_providers_that_need_their_reasoning_get_it_back(send, model):
    client = Client(model=model).ask("Go.").work(60)
    for reply in client.items[1::2]:
        reply["reasoning_content"] = "Hm."
    assert send(client).body["messages"][-2]["reasoning_content"] == "Hm."


def test_documents_that_are_left_out_keep_the_numbers_of_the_others(send):
    def document(text):
        source = {"type": "text", "media_type": "text/plain", "data": text}
        return {"type": "document", "source": source, "citations": {"enabled": True}}

    client = Client("messages").ask("Go.")
    for text in (code(client.chance, 300), "The small one.", code(client.chance, 300)):
        client.say("So.").ask([document(text), {"type": "text", "text": "Read it."}])
    body, report = send(client.work(30).say("So.").ask([document("The last one.")]))
    blocks = (
        block for message in body["messages"] for block in provider.blocks(message["content"])
    )
    texts = [block["source"]["data"] for block in blocks if block["type"] == "document"]
    assert (texts[1::2], len(texts), report.overrun) == (["The small one.", "The last one."], 4, 0)


def test_geminis_structured_results_are_shortened_inside_the_response(send):
    client = Client("gemini").ask("Go.")
    rows = [{"id": number, "name": "walrus"} for number in range(3_000)]
    body, report = send(client.call(("query", {}, rows)))
    (part,) = body["contents"][-1]["parts"]
    assert (report.overrun, "left out" in part["functionResponse"]["response"]["output"]) == (
        0,
        True,
    )


def test_a_request_that_names_geminis_stored_cache_is_passed_by(rewriter):
    body = Client("gemini", cachedContent="cachedContents/1").ask("Go.").work(60).body()
    assert rewriter().rewrite(body).report.action == "passed"
