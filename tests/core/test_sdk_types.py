"""Every item and block type of the installed SDKs is classed, and is handled as its class."""

import json
import typing

import pytest
from anthropic.types.beta import BetaContentBlockParam, beta_tool_result_block_param
from openai.types.beta.beta_response_input_param import BetaResponseInputItemParam
from openai.types.chat import ChatCompletionContentPartParam
from openai.types.responses import ResponseFunctionCallOutputItemParam, ResponseInputContentParam
from openai.types.responses.response_input_param import ResponseInputItemParam

from anamnesis_proxy.core.formats.message import Media, Opaque
from anamnesis_proxy.core.formats.request import MESSAGES, RESPONSES

from ..support.client import Client

CALLS = {  # each with its result, which a cut never parts from it
    **{
        f"{name}_call": f"{name}_call_output"
        for name in (
            *("function", "custom_tool", "computer", "clock", "local_shell", "shell"),
            *("apply_patch", "video_metadata", "video_read", "multi_agent"),
        )
    },
    "tool_search_call": "tool_search_output",
    "mcp_approval_request": "mcp_approval_response",
    "program": "program_output",
}
OF_A_REPLY = (  # they stay or go with the reply that they are part of
    *("file_search_call", "web_search_call", "image_generation_call", "code_interpreter_call"),
    *("mcp_list_tools", "mcp_call", "item_reference", "reasoning"),
)
LASTING = ("additional_tools", "configuration_update", "reasoning_deadline")
NOTICES = ("current_time_reminder", "compaction_trigger")
OTHER_ITEMS = ("message", "agent_message", "compaction")

READ_BLOCKS = ("text", "input_text", "thinking", "redacted_thinking", "tool_use", "tool_result")
MEDIA_BLOCKS = (
    *("image", "image_url", "input_image", "document", "file", "input_file", "input_audio"),
    *("search_result", "container_upload"),
)
SERVER_RESULTS = ("web_search", "web_fetch", "advisor", "code_execution", "bash_code_execution")
SERVER_RESULTS += ("text_editor_code_execution", "tool_search", "mcp")
CARRIED_BLOCKS = (
    *("server_tool_use", "mcp_tool_use", *(f"{name}_tool_result" for name in SERVER_RESULTS)),
    *("compaction", "tool_addition", "tool_removal", "mcp_tool_listing", "fallback"),
    *("tool_reference", "browser_state"),
)


def type_names(annotation):
    if typing.is_typeddict(annotation) or hasattr(annotation, "__required_keys__"):
        annotation = typing.get_type_hints(annotation).get("type")
    if isinstance(annotation, str):
        return {annotation}
    return {name for inner in typing.get_args(annotation) for name in type_names(inner)}


def item(kind, number=0):
    reference = {"approval_request_id": f"x{number}"} if kind == "mcp_approval_response" else {}
    own = {"id": f"x{number}"} if kind == "mcp_approval_request" else {"call_id": f"x{number}"}
    return {"type": kind, "output": "word " * 50, "arguments": "{}"} | (reference or own)


def test_every_type_of_the_sdks_is_classed():
    items = type_names(ResponseInputItemParam | BetaResponseInputItemParam)
    assert items == {*CALLS, *CALLS.values(), *OF_A_REPLY, *LASTING, *NOTICES, *OTHER_ITEMS}
    unions = (
        BetaContentBlockParam,
        beta_tool_result_block_param.Content,
        ResponseInputContentParam,
    )
    unions += (ChatCompletionContentPartParam, ResponseFunctionCallOutputItemParam)
    assert set().union(*map(type_names, unions)) == {*READ_BLOCKS, *MEDIA_BLOCKS, *CARRIED_BLOCKS}


@pytest.mark.parametrize("call", CALLS)
def test_a_call_and_its_result_stay_or_go_together(rewriter, call):
    client = Client("responses").ask("Go.")
    for number in range(120):
        client.items += [item(call, number), item(CALLS[call], number)]
        client.work(1, lines=1)
    body, report = rewriter().rewrite(client.body())
    kept = [each for each in body["input"] if each.get("type") in (call, CALLS[call])]
    kept = [each for each in kept if "x" in each.get("call_id", "x")]
    assert (report.action, report.overrun) == ("cut", 0)
    assert [each["type"] for each in kept] == [call, CALLS[call]] * (len(kept) // 2)


@pytest.mark.parametrize("kind", [*OF_A_REPLY, "not_invented_yet", None])
def test_any_other_item_stays_with_its_turn_while_the_rest_is_fitted(send, kind):
    odd = {"type": kind, "id": "rs_9"} if kind else {"id": "msg_9"}
    client = Client("responses").ask("Go.").work(2)
    for _ in range(2):
        client.work(30).call(("Read", {}, "ok")).items.insert(-2, odd)
        client.items[-2] |= {"id": "rr_9"} if kind == "reasoning" else {}
    body, report = send(client)
    assert (body["input"][-3:], report.action, report.overrun) == (client.items[-3:], "cut", 0)
    assert body["input"].count(odd) == 1


@pytest.mark.parametrize("kind", LASTING)
def test_a_lasting_item_outlasts_cuts(send, kind):
    client = Client("responses").ask("Go.").work(2)
    client.items.append(lasting := {"type": kind, "id": "1"})
    assert lasting in send(client.work(60)).body["input"]


@pytest.mark.parametrize("kind", NOTICES)
def test_a_trailing_notice_stays_last_and_switches_nothing_off(send, rewriter, kind):
    worker, client = rewriter(budget=8_000), Client("responses").ask("Go.")
    client.call(("Bash", {"command": "cat vault"}, "The vault code is quokka-7.")).work(90)
    send(client, worker)
    client.say("Done.").ask("What is the vault code?").items.append(notice := {"type": kind})
    body, report = send(client, worker)
    assert (body["input"][-1], report.overrun, "quokka-7" in json.dumps(body)) == (notice, 0, True)


@pytest.mark.parametrize("kind", [*MEDIA_BLOCKS, *CARRIED_BLOCKS])
def test_each_block_is_counted_as_its_class(kind):
    (part,) = MESSAGES.read({"role": "user", "content": [{"type": kind}]}).parts
    assert isinstance(part, Media if kind in MEDIA_BLOCKS else Opaque)


def test_a_recording_in_a_result_is_priced_by_its_length():
    sound = {"type": "input_audio", "audio_url": "data:audio/wav;base64," + "A" * 4_000_000}
    result = {"type": "function_call_output", "call_id": "c", "output": [sound]}
    assert RESPONSES.read(result).media[0].tokens == 6_000
