"""Made-up traffic of several shapes. Each yields requests, and is sent the usage of the last."""

import copy

from .client import code, prose


def agent(client):
    client.ask("Tidy the ledger.")
    for _ in range(30):
        yield client.work(1, lines=100).body()


def long_talk(client):
    client.ask("Translate each chunk.")
    for _ in range(25):
        yield client.say(prose(client.chance, 400)).ask(prose(client.chance, 400)).body()


def questions(client):
    """Many, after the same documents."""
    for _ in range(6):
        client.ask("\n".join(prose(client.chance, 12) for _ in range(300))).say("Read.")
    for _ in range(15):
        yield copy.deepcopy(client).ask(prose(client.chance, 8)).body()
        client.chance.random()


def retrieval(client):
    client.ask("Sum up each contract.").call(("retrieve", {}, code(client.chance, 3_000)))
    for _ in range(8):
        yield client.body()
        client.say(prose(client.chance, 200)).ask(prose(client.chance, 8))


def status_line(client):
    """Each request ends with a status that the client does not keep."""
    client.ask("Check the notes.")
    for step in range(30):
        yield copy.deepcopy(client.work(1, lines=100)).say("So.").ask(f"Step {step}").body()


def cleared_results(client):
    """The client blanks all but its last three results."""
    client.ask("Check the notes.")
    for step in range(40):
        client.call(("Read", {}, code(client.chance, 60)), text=prose(client.chance, 400))
        if step >= 3:
            old = client.items[-7]
            (old["content"][0] if client.dialect == "messages" else old)["content"] = "[cleared]"
        yield client.body()


def fan_out(client):
    yield from agent(client)
    branches = [copy.deepcopy(client).say("Split.").ask(f"Part {n}.") for n in range(5)]
    for _ in range(3):
        for branch in branches:
            yield branch.body()
            branch.call(("Read", {}, code(client.chance, 100)))


def compacting_agent(client, at):
    """It sums itself up when its usage passes `at`."""
    client.ask("Tidy the ledger.")
    for _ in range(50):
        if (yield client.work(1, lines=400).body()) > at:
            yield client.say("So.").ask("Sum up the work so far.").body()
            client.items.clear()
            client.ask(f"The work so far: {prose(client.chance, 1_000)}")


SHAPES = [agent, long_talk, questions, retrieval, status_line, cleared_results, fan_out]
