from anamnesis_proxy import Profile
from anamnesis_proxy.config.caller import Caller
from anamnesis_proxy.config.settings import Policy
from anamnesis_proxy.store.erasure import purge_traffic
from anamnesis_proxy.store.opening import open_store

from ..support import provider
from ..support.client import Client


def test_off_and_shadow_leave_a_conversation_alone(send, rewriter, dialect):
    client = Client(dialect).ask("Go.").work(40)
    off, shadow = (send(client, rewriter(mode=mode, pins=["x"])) for mode in ("off", "shadow"))
    assert off.body == shadow.body == client.body()
    assert (off.report.action, off.report.tokens_out) == ("untouched", off.report.tokens_in)
    assert (shadow.report.action, shadow.report.cause) == ("shadow", "size")
    assert shadow.report.tokens_out <= 3_000


def test_shadow_keeps_rows_of_its_own(send, rewriter):
    client = Client().ask("Go.").work(40)
    send(client, rewriter(mode="shadow"))
    assert send(client.work(1), rewriter(mode="shadow")).report.cause == ""
    assert send(client, rewriter(mode="off")).body == client.body()
    assert send(client, rewriter(mode="on")).report.action == "cut"


def test_a_rewritten_conversation_is_sent_whole_at_once_and_can_be_switched_on_again(
    send, rewriter
):
    client = Client("messages").ask("Go.").work(40)
    last = send(client).body
    for step, mode in enumerate(["off", "shadow"] * 3):
        client.call(("Read", {}, "ledger " * 300), after=last)
        last, report = send(client, rewriter(mode=mode))
        assert provider.prompt(last, thinking=False) == provider.prompt(
            client.body(), thinking=False
        )
        assert sum(len(provider.thoughts(message)) for message in last["messages"]) == step
        assert report.action == {"off": "whole", "shadow": "shadow"}[mode]
    small = send(client, rewriter(mode="off"), profile=Profile(window=5_000)).report
    assert (small.action, small.tokens_out < 5_000) == ("cut", True)
    assert send(client.work(9), rewriter(mode="on")).report.tokens_out <= 3_000


def test_one_callers_way_out_changes_nothing_for_a_teammate(send, rewriter):
    client, worker = Client().ask("Go.").work(40), rewriter()
    cut = send(client, worker).body
    assert send(client, worker, policy=Policy(mode="off")).body == client.body()
    assert send(client, worker).body == cut
    assert send(client.work(1, lines=1), worker).report.action == "append"
    assert send(client, worker, policy=Policy(budget=500_000)).body == client.body()


def test_after_a_purge_no_worker_keeps_the_view(send, rewriter):
    client, worker = Client().ask("Go.").work(40), rewriter()
    send(client, worker)
    purge_traffic(open_store(worker.settings), Caller())
    assert send(client, worker, policy=Policy()).report.action == "untouched"


def test_a_changed_pin_replaces_the_old_one(send, rewriter):
    client = Client("messages").ask("Go.")
    first = send(client, rewriter(pins=["Use tabs."])).body
    body, report = send(
        client.say("Yes.", after=first).ask("More."), rewriter(pins=["Use spaces."])
    )
    assert (report.action, report.cause) == ("cut", "memory")
    assert "Use spaces." in str(body)
    assert "Use tabs." not in str(body)


def test_a_large_view_is_cut_when_its_cache_has_expired(send, rewriter):
    def cause_after(idle, marks):
        client, worker = (
            Client(marks=marks, seed=idle + marks).ask("Go.").work(90),
            rewriter(budget=12_000),
        )
        while send(client, worker, now=0).report.tokens_out < 11_000:
            client.work(1, lines=5)
        return send(client.work(1, lines=1), worker, now=idle).report.cause

    assert [cause_after(200, False), cause_after(400, False)] == ["", "expired"]
    assert [cause_after(400, True), cause_after(4_000, True)] == ["", "expired"]
