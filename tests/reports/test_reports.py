"""Replay, stats and explain."""

import copy
import json

import pytest

from anamnesis_proxy import Report
from anamnesis_proxy.core.policy.prices import Prices, Usage
from anamnesis_proxy.embedding.static import cache_folder
from anamnesis_proxy.reports.costs import costs
from anamnesis_proxy.reports.figures import saving

from ..support import logs, provider
from ..support.client import Client
from ..support.command import Command
from ..support.files import json_lines, write
from ..support.proxy import eventually, key

MARKUP = "</script><img src=x onerror=\"document.title='hit'\">'"


def long(dialect):
    return Client(dialect, model="claude-sonnet-4-5").ask(MARKUP).work(50, lines=40)


def test_replay_compares_budgets_and_leaves_the_store_alone(anamnesis, tmp_path):
    write(
        anamnesis.folder,
        {".claude/projects/p/one.jsonl": json_lines(logs.claude_code(long("messages")))},
    )
    anamnesis.environment["CLAUDE_CONFIG_DIR"] = str(anamnesis.folder / ".claude")
    anamnesis.environment |= {"CODEX_HOME": str(tmp_path / "none"), "HOME": str(tmp_path / "none")}
    anamnesis.environment["XDG_CACHE_HOME"] = str(cache_folder().parent)
    result = anamnesis.json("replay", "--yes", "--budget", 0, "--budget", 3_000)
    default, small = result["runs"]
    assert (default["calls"], default["cuts"], default["cost_with"]) == (
        51,
        0,
        default["cost_without"],
    )
    assert (small["cuts"] > 3, small["cost_with"] < small["cost_without"]) == (True, True)
    assert result["recommended"] == {"budget": 3_000}
    assert "too short" in anamnesis("replay", "--budget", 0, stdin=b"y\n")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("hello", "unknown format"),
        ('{"a": 1}', "unknown format"),
        ('{"role":"user"}\n{\n{}', "line 2 is not"),
    ],
)
def test_replay_names_what_it_cannot_read(anamnesis, text, said):
    write(anamnesis.folder, {"file": text})
    assert said in anamnesis.error("replay", "file")


def test_replay_takes_the_cost_without_us_and_the_lifetime_from_the_log(anamnesis):
    records = list(logs.claude_code(Client("messages").ask("Go.").work(3).say("Done.")))
    hour = {
        "cache_creation_input_tokens": 1_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 1},
    }
    for record in records[1::2]:
        record["message"]["usage"] = {"input_tokens": 0, "cache_read_input_tokens": 20_000} | hour
    write(anamnesis.folder, {"log.jsonl": json_lines(records)})
    (run,) = anamnesis.json("replay", "log.jsonl", "--budget", 0)["runs"]
    assert (run["measured"], run["cost_without"]) == (4, pytest.approx(4 * (0.006 + 0.006)))


def test_replay_says_how_much_of_the_persons_words_arrive(anamnesis):
    write(anamnesis.folder, {"chat.json": json.dumps(Client().ask("Hi.").chatter(60).body())})
    default, small = anamnesis.json("replay", "chat.json", "--budget", 0, "--budget", 900)["runs"]
    assert (default["words_kept"], small["missed_calls"]) == (1, 0)
    assert 0.1 < small["words_kept"] < 0.7


def test_costs_are_net_of_cache_writes_and_a_loss_is_one():
    prices = Prices(fresh=1, read=0.1, write=1.25)
    cut = Report("cut", "size", tokens_in=10_000, tokens_out=4_000, cached_untouched=9_000)
    assert costs(cut, prices) == (2_150, 5_000)
    assert costs(cut, prices, Usage(8_000, cached=1_000, written=7_000)) == (4_300, 8_850)
    cut.expired = True
    assert costs(cut, prices, Usage(4_000)) == (10_000, 4_000)  # a client that sets no cache marks
    cut.expired, cut.window = False, 5_000  # a longer request would have been refused, not billed
    assert costs(cut, prices) == (1_650, 5_000)
    assert saving(2_150, 5_000) == "$2,850.00 LOSS (133%)"


def play(proxy, caller, seed):
    client = Client(model="gpt-4o", seed=seed).ask(f"Reports {seed}.").work(8)
    return [proxy.request("chat", client.work(1).body(), caller) for _ in range(12)]


def test_explain_does_not_take_a_conversation_that_opens_alike_for_this_one(proxy, upstream):
    def send(client):
        return proxy.request("chat", client.body()).headers["x-anamnesis-request-id"]

    def choices(request_id):
        return anamnesis.json("explain", request_id)["choices"]

    ours, other = (Client(model="gpt-4o", seed=seed).ask("A common opening.") for seed in (1, 2))
    opening = copy.deepcopy(ours)
    send(opening)
    cut, others_cut = send(ours.work(30)), send(other.work(25))
    after_cut, last = send(ours.work(1, lines=1)), send(opening)
    anamnesis = Command(proxy.folder / "home", proxy.folder)
    assert eventually(lambda: anamnesis.json("stats")["team"] and last in anamnesis("explain"))
    assert choices(after_cut) == choices(cut) != choices(others_cut)
    assert choices(last) == []


def test_stats_and_explain_tell_of_live_and_shadow_traffic(proxy, upstream):
    anamnesis = Command(proxy.folder / "home", proxy.folder)
    watching = key(team_id="live", metadata={"anamnesis": {"mode": "shadow"}})
    play(proxy, watching, 1)
    last = play(proxy, key(team_id="live"), 2)[-1].headers["x-anamnesis-request-id"]

    def totals():
        return anamnesis.json("stats", "--team", "live")["model"]

    assert eventually(lambda: [total["measured"] for total in totals()] == [12, 12])
    assert [(t["name"], t["shadow"], t["cuts"] > 0) for t in totals()] == [
        ("gpt-4o", False, True),
        ("gpt-4o", True, True),
    ]
    assert " live (shadow)" in anamnesis("stats")
    told = " ".join(anamnesis("explain", last).split())
    assert all(
        text in told
        for text in (
            "budget 3000 YAML",
            "mode on default",
            "Kept whole a recent turn",
            "the provider reported",
        )
    )
    assert "Reports" not in told
    assert "No request" in anamnesis.error("explain", last, "--team", "other")


def test_explain_shows_the_text_from_the_clients_log(proxy, upstream, anamnesis):
    client = Client("responses", model="gpt-4o").ask("Never touch vendor/.").work(40)
    request_id = proxy.request("responses", client.body()).headers["x-anamnesis-request-id"]
    anamnesis.environment["ANAMNESIS_HOME"] = str(proxy.folder / "home")
    write(anamnesis.folder, {"log.jsonl": json_lines(logs.codex(client.say("Done.")))})
    assert eventually(lambda: proxy.call("GET", f"/anamnesis/v1/requests/{request_id}").is_success)
    shown = anamnesis.run("explain", request_id, "--log", "log.jsonl")
    assert (
        provider.blocks(upstream.bodies[0]["input"][0]["content"])[0]["text"]
        in shown.stdout.decode()
    )
    assert b"This is the text" in shown.stderr

    client.items[0]["content"] += " Please."
    write(anamnesis.folder, {"log.jsonl": json_lines(logs.codex(client))})
    shown = anamnesis.run("explain", request_id, "--log", "log.jsonl", "--html", "call.html")
    assert b"nearest call" in shown.stderr
    assert "Never touch vendor/" in (anamnesis.folder / "call.html").read_text()


def test_a_page_never_takes_the_place_of_a_log(anamnesis):
    (log := anamnesis.folder / "log.json").write_text("[]")
    assert "no .html file" in anamnesis.error("replay", log, "--html", log)
    assert log.read_text() == "[]"
