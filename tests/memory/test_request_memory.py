"""Facts and lessons in requests."""

import pytest

from anamnesis_proxy import Memory, Settings
from benchmarks import reworded, unrelated

from ..support.client import Client, readable

PORT = "The staging database listens on port 5433."
ASKED = "Which port does the staging DB use?"
ERROR = "Exit code 1\ncollecting…\nImportError: cannot import name 'soft_unicode' from 'markupsafe'"


@pytest.fixture
def memory(tmp_path):
    memory = Memory.open(Settings(home=tmp_path))
    memory.remember("db/port", PORT)
    memory.learn("Old Jinja breaks", "Pin markupsafe below 2.1.", "cannot import name soft_unicode")
    return memory


def test_a_fact_comes_once_with_its_source_and_stays_put(send, memory, dialect):
    client = Client(dialect).ask(ASKED)
    first = send(client).body
    assert "[#fact db/port, remembered 20" in readable(first)
    memory.remember("db/host", "The staging database host is elm.")
    second = send(client.say("5433.", after=first).ask("Again, which port does staging use?"))
    assert second.report.action == "append"
    assert readable(second.body).count(PORT) == 1


def test_irrelevant_memory_adds_nothing(send, memory):
    client = Client().ask("Write a haiku about rain.").work(2)
    assert send(client).body == client.body()


def test_a_failing_command_calls_for_its_lesson(send, rewriter, memory, dialect):
    client = Client(dialect).ask("Go.").call(("Bash", {"command": "pytest"}, ERROR))
    assert "Fix: Pin markupsafe below 2.1." in readable(send(client, rewriter()).body)
    other = Client(dialect).ask("Go on.").call(("Bash", {"command": "pytest"}, ERROR))
    assert send(other, rewriter(lessons=False)).body == other.body()


def test_most_reworded_questions_get_their_fact(send, rewriter, memory, embedder):
    for key, text, *_ in unrelated.facts(300) + reworded.PAIRS:
        memory.remember(key, text)
    worker = rewriter()
    got = [fact in readable(send(Client().ask(q), worker).body) for _, fact, q, _ in reworded.PAIRS]
    assert sum(got) >= 0.9 * len(got)


@pytest.mark.parametrize("status", ["deprecated", "cancelled"])
def test_a_conversation_is_told_that_its_fact_was_retired(send, rewriter, memory, status):
    client, worker = Client().ask(ASKED), rewriter()
    first = send(client, worker).body["messages"]
    memory.retire("db/port", status)
    for _ in range(2):
        messages = send(client.chatter(1), worker).body["messages"]
        assert messages[:2] == first
        assert readable(messages).count(f"db/port that you were given has been {status}") == 1
    assert PORT not in readable(send(Client().ask(ASKED), worker).body)


def test_p22_a_conversation_gets_the_new_value_after_the_old(send, memory):
    client = Client().ask(ASKED)
    send(client)
    memory.remember("db/port", "The staging database listens on port 6543.")
    text = readable(send(client.chatter(1)).body)
    assert text.index("5433") < text.index("replaced by a newer version") < text.index("6543")


def test_a_projects_value_replaces_the_general_one_in_a_conversation(send, rewriter, memory):
    client, worker = Client().ask(ASKED), rewriter(project="p")
    send(client, worker)
    own = Memory.open(memory.library.settings, project="p")
    own.remember("db/port", "The staging database listens on port 6543.")
    text = readable(send(client.chatter(1), worker).body)
    assert text.index("5433") < text.index("replaced by a newer version") < text.index("6543")


@pytest.mark.parametrize("steps", [0, 40])
def test_no_request_carries_a_forgotten_fact(send, rewriter, memory, steps):
    client, worker = Client("messages").ask("Go.").work(steps).say("Yes?").ask(ASKED), rewriter()
    first = send(client, worker).body
    assert PORT in readable(first)
    memory.forget("db/port")
    body, report = send(client.say("It is as noted.", after=first).ask(ASKED), worker)
    assert PORT not in readable(body)
    assert report.cause == "memory"


def test_a_pinned_fact_is_in_every_request_of_its_scope(send, rewriter, tmp_path):
    client, worker = Client().ask("Go."), rewriter(project="p")
    send(client, worker)
    Memory.open(Settings(home=tmp_path), project="p").remember("tls", "Use TLS 1.3.", pinned=True)
    for _ in range(40):
        assert readable(send(client.work(1), worker).body).count("Use TLS 1.3.") == 1
    assert "TLS" not in readable(send(client.work(1), rewriter(project="q")).body)
    assert "TLS" not in readable(send(client, worker, team="other").body)


def test_recalled_memory_keeps_to_its_share(send, rewriter, memory):
    client, worker = Client().ask("Hello."), rewriter(budget=5_000)
    for key, fact, question, _ in reworded.PAIRS:
        memory.remember(key, fact)
        report = send(client.say("Yes.").ask(question), worker).report
    assert 200 < report.tiers.recalled <= 400


def test_p21_requests_add_nothing_to_memory(send, memory):
    before = memory.entries.mark("local")
    client = (
        Client().ask(ASKED).call(("Bash", {"command": "pytest"}, ERROR)).say("Remember: x is 1.")
    )
    for _ in range(3):
        send(client.ask("PIN: remember that y is 2.").work(20).say("Done.").ask("More."))
        client.say("Yes.")
    assert memory.entries.mark("local") == before
