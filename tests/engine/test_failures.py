"""Our failure never fails a request."""

import sqlite3
from unittest.mock import patch

import pytest

from anamnesis_proxy import Memory
from anamnesis_proxy.core.attention.scorer import Scorer
from anamnesis_proxy.embedding.loader import Loader
from anamnesis_proxy.store import opening

from ..support import provider
from ..support.client import Client, readable


def locked(path, worker):
    holder = sqlite3.connect(path, isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    return holder


def full(path, worker):
    worker._database.run("PRAGMA max_page_count = 1")


def read_only(path, worker):
    worker._database.run("PRAGMA query_only = ON")  # file modes do not bind root


def corrupt(path, worker):
    worker._database.database._connection = None
    for file in path.parent.iterdir():
        file.unlink()
    path.write_bytes(b"not a database" * 999)


def newer(path, worker):
    worker._database.run("UPDATE compatibility SET oldest_reader = 999")
    worker._database.run("PRAGMA user_version = 999")
    worker._database.database._connection = None


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (locked, "locked"),
        (full, "full"),
        (read_only, "readonly"),
        (corrupt, "not a database"),
        (newer, "newer"),
    ],
)
def test_a_broken_store_fails_no_request_and_is_logged_once(
    rewriter, tmp_path, caplog, damage, said
):
    worker, client = rewriter(), Client("messages").ask("Go.")
    worker.ready()
    _held = damage(tmp_path / opening.FILE_NAME, worker)
    last, fallbacks = {"messages": []}, set()
    for _ in range(60):
        body, report = worker.rewrite(client.body())
        provider.check("messages", body)
        assert report.tokens_out <= 3_000
        assert (
            report.action == "cut" or body["messages"][: len(last["messages"])] == last["messages"]
        )
        fallbacks.add(report.fallback)
        last = body
        client.work(1)
    assert "store" in fallbacks
    assert len([record for record in caplog.records if said in record.getMessage()]) == 1


def test_a_new_conversation_gets_no_stored_pin_that_may_have_been_forgotten(rewriter, tmp_path):
    worker = rewriter(pins=["Be brief."])
    Memory.open(worker.settings).remember("vault", "quokka-7", pinned=True)
    assert "quokka-7" in readable(worker.rewrite(Client().ask("One.").body()).body)
    holder = locked(tmp_path / opening.FILE_NAME, worker)
    for opening_words in ("Two.", "Three."):  # reads go on while another process writes
        assert "quokka-7" in readable(worker.rewrite(Client().ask(opening_words).body()).body)
    holder.close()
    corrupt(tmp_path / opening.FILE_NAME, worker)
    sent = readable(worker.rewrite(Client().ask("Four.").body()).body)
    assert ("quokka-7" in sent, "Be brief." in sent) == (False, True)


def test_a_damaged_row_is_replaced_by_a_cut(send, rewriter, tmp_path):
    client = Client().ask("Go.").work(40)
    send(client)
    with sqlite3.connect(tmp_path / opening.FILE_NAME) as store:
        store.execute("UPDATE cuts SET body = x'00ff'")
    assert send(client.work(1)).report.action == "cut"


def test_a_bug_falls_back_to_the_last_view_and_then_to_recent_turns(
    send, rewriter, caplog, dialect
):
    worker, client = rewriter(), Client(dialect).ask("Go.").work(40)
    last = provider.history(send(client, worker).body)
    with patch.object(Scorer, "intensity", side_effect=KeyError("private words")):
        body, report = worker.rewrite(client.chatter(1).body())
        assert provider.history(body)[: len(last)] == last
        assert report.fallback == "error"
        body, report = worker.rewrite(client.work(30).body())
    provider.check(dialect, body)
    assert (report.cause, report.overrun) == ("failure", 0)
    assert client.items[-1 - 2 * 30]["content"] in readable(body)
    assert caplog.text.count("KeyError") == 1
    assert "private words" not in caplog.text


def test_an_embedder_that_cannot_load_leaves_words(caplog):
    assert not Loader("no/such-model").wait()
    assert "matched by its words alone" in caplog.text


def test_past_the_limits_a_request_still_goes_on(send, rewriter):
    with patch("anamnesis_proxy.core.policy.planner.MOST_INDEXED", 5_000):
        body, report = send(Client().ask("Go.").work(60))
    assert (report.cause, report.overrun, "[#" in readable(body)) == ("size", 0, False)
    nested = []
    for _ in range(300):
        nested = [nested]
    body = {"messages": [{"role": "user", "content": "Hi", "extra": nested}]}
    assert rewriter().rewrite(body).report.cause == "a message is nested more than 200 deep"
