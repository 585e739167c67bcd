"""A view belongs to its prefix: any request that shares the history up to a cut reuses it."""

import copy

import pytest

from ..support import provider
from ..support.client import Client, code, prose, readable


def opening(result):
    return provider.prompt(provider.history(result.body)[: 1 + ("system" not in result.body)])


@pytest.fixture(params=["one worker", "restarts"])
def workers(request, rewriter):
    worker = rewriter(budget=12_000)
    return lambda: worker if request.param == "one worker" else rewriter(budget=12_000)


def test_questions_after_one_opening_share_its_cut_and_each_gets_its_answer(send, workers):
    client, results = Client(), []
    for animal in ("walrus", "marmot", "quokka"):
        paper = "\n".join(prose(client.chance, 12) for _ in range(600))
        client.ask(f"{paper}\nThe {animal} is called {animal[::-1]}.\n{paper}").say("Read.")
    for animal in ("walrus", "marmot", "quokka"):
        results.append(send(copy.deepcopy(client).ask(f"What is the {animal} called?"), workers()))
        assert animal[::-1] in readable(results[-1].body)
    assert [result.report.action for result in results] == ["cut", "append", "append"]
    assert opening(results[0]) == opening(results[2])
    assert results[2].report.cached > 0.7 * results[2].report.tokens_out


def test_p31_a_message_that_moves_each_turn_costs_no_more_cuts(send, workers):
    client, cuts = Client().ask("Go.").chatter(200), 0
    for _ in range(30):
        moved = copy.deepcopy(client.chatter(1))
        moved.items.insert(-4, {"role": "system", "content": "The ferry runs at dawn."})
        cuts += send(moved, workers()).report.is_cut
    assert cuts <= 4


def test_thinking_after_a_message_that_the_client_took_back_is_left_out(send, workers):
    client, cuts = Client("messages").ask("Go.").work(60), 0
    for step in range(12):
        status = copy.deepcopy(client)
        status.items[-1]["content"].append({"type": "text", "text": f"Step {step}"})
        body, report = send(status, workers())
        client.call(("Read", {}, "ok"), after=body)
        cuts += report.is_cut
    assert cuts == 1


def test_a_branch_takes_the_cut_that_another_has_made(send, workers):
    trunk = Client("messages").ask("Go.")
    while (sent := send(trunk.work(1), workers())).report.tokens_out < 11_000:
        pass
    first, second = (
        send(
            copy.deepcopy(trunk).call((tool, {}, code(trunk.chance, 150)), after=sent.body),
            workers(),
        )
        for tool in ("Read", "Grep")
    )
    assert (first.report.cause, second.report.cause) == ("size", "shared")
    assert opening(first) == opening(second)


def test_a_cut_adds_to_the_last_account_and_marks_its_end(send, rewriter):
    client, worker, accounts = (
        Client("messages", marks=True).ask("Go."),
        rewriter(budget=12_000),
        [],
    )
    while len(accounts) < 2:
        body, report = send(client.say(prose(client.chance, 30)).ask("On.").work(2), worker)
        if report.is_cut:
            blocks = body["messages"][0]["content"]
            (marked,) = (n for n, block in enumerate(blocks) if "cache_control" in block)
            accounts.append([block["text"] for block in blocks[: marked + 1]])
    assert accounts[1][:-1] == accounts[0]
    assert report.cached > report.tiers.fixed + 300
