"""Replay, stats, explain, and the pages in a real browser."""

import copy
import json
import os
import shutil

import pytest
from anamnesis_proxy.reports.logs import read_log
from playwright.sync_api import sync_playwright

from anamnesis_proxy import Memory, Report, Settings
from anamnesis_proxy.core.policy.prices import Prices, Usage
from anamnesis_proxy.reports.costs import costs
from anamnesis_proxy.reports.figures import saving

from .support import logs
from .support.client import Client
from .support.command import Command
from .support.proxy import ADMIN, eventually, key
from .test_project import write

MARKUP = "</script><img src=x onerror=\"document.title='hit'\">'"


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def long(dialect):
    return Client(dialect, model="claude-sonnet-4-5").ask(MARKUP).work(50, lines=40)


def test_every_format_is_read(tmp_path):
    chat, messages, responses = map(long, ("chat", "messages", "responses"))
    files = {
        "claude.jsonl": lines(logs.claude_code(messages)) + '{"type": "us',
        "codex.jsonl": "\ufeff" + lines(logs.codex(responses)).replace("\n", "\r\n\n"),
        "swe.traj": json.dumps(*logs.swe_agent(chat), indent=1),
        "body.json": json.dumps(responses.body()),
        "list.json": json.dumps(chat.items),
    }
    write(tmp_path, files)
    assert [len(read_log(tmp_path / name).items) for name in files] == [101] * 5
    assert read_log(tmp_path / "swe.traj").items[2] == chat.items[2]


def test_rewound_attempts_and_side_requests_are_not_joined_to_the_conversation(tmp_path):
    client = Client("messages").ask("Go.").say("Yes?").ask("One way.").say("No.").ask("Another.")
    records = list(logs.claude_code(client))
    for record, parent in zip(records, (None, "0.0", "1.0", "2.0", "1.0"), strict=True):
        record["parentUuid"] = parent
    bodies = [client.body(), Client("messages").ask("A title?").body()]
    write(tmp_path, {"rewound": lines(records), "bodies": lines(bodies)})
    said = [item["content"][0]["text"] for item in read_log(tmp_path / "rewound").items]
    assert said == ["Go.", "Yes?", "Another."]
    assert read_log(tmp_path / "bodies").items == client.items


def test_replay_compares_budgets_and_leaves_the_store_alone(anamnesis, tmp_path):
    write(
        anamnesis.folder,
        {".claude/projects/p/one.jsonl": lines(logs.claude_code(long("messages")))},
    )
    anamnesis.environment["CLAUDE_CONFIG_DIR"] = str(anamnesis.folder / ".claude")
    anamnesis.environment["CODEX_HOME"] = str(tmp_path / "none")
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
    write(anamnesis.folder, {"log.jsonl": lines(records)})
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
            "whole a recent turn",
            "the provider reported",
        )
    )
    assert "Reports" not in told
    assert "No request" in anamnesis.error("explain", last, "--team", "other")


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        assert not os.environ.get("CI"), "CI must test the pages"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=browser).new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "http://127.0.0.1")) or problems.append(request)
            ),
        )
        yield page
        assert (problems, page.locator("img").count()) == ([], 0)


def test_the_replay_page_shows_a_chosen_call(anamnesis, page):
    client = long("chat").call(("Bash", {"command": "git push"}, "")).work(20)
    write(anamnesis.folder, {"<b>.json": json.dumps(client.body())})
    anamnesis("replay", "<b>.json", "--budget", 4_000, "--html", "page.html")
    page.goto((anamnesis.folder / "page.html").as_uri())
    assert page.locator(".cut").count() > 2
    assert all(
        text in page.inner_text(".timeline")
        for text in ("<b>.json", "evicted", "stub", "a recent turn", MARKUP)
    )
    page.locator(".picker").click(position={"x": 2, "y": 50})
    assert page.inner_text("output").startswith("1 · untouched")


def test_the_dashboard_shows_a_key_its_teams_totals_and_its_own_conversations(
    proxy, upstream, page
):
    Memory.open(Settings(home=proxy.folder / "home"), "board").remember("note", MARKUP)
    mine, colleagues = (key(team_id="board", key_alias=name) for name in "ab")
    play(proxy, mine, 3)
    play(proxy, key(team_id="elsewhere"), 4)

    def show(api_key):
        page.goto(f"{proxy.url}/anamnesis/")
        page.fill("input", api_key)
        page.click("button")
        page.wait_for_selector("text=/Savings by day|did not accept/")
        return page.inner_text("main")

    assert eventually(lambda: "team:elsewhere" in show(ADMIN))
    assert "did not accept" in show("sk-wrong")
    for api_key, timelines in ((mine, 1), (colleagues, 0)):
        text = show(api_key)
        assert ("team:board\t12" in text, MARKUP in text, "elsewhere" in text) == (
            True,
            True,
            False,
        )
        assert page.locator(".timeline").count() == timelines
