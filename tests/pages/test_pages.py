"""The dashboard and the replay report, in a real browser."""

import csv
import json
import re
import time

from anamnesis_proxy import Memory, Report, Settings
from anamnesis_proxy.core.policy.prices import Prices
from anamnesis_proxy.memory.entries import rules
from anamnesis_proxy.reports.records import Record, day_of, save
from anamnesis_proxy.store.opening import open_store

from ..support.client import Client
from ..support.files import write
from ..support.proxy import ADMIN, eventually, key
from .browser import after, overflows, sign_in

MARKUP = "</script><img src=x onerror=\"document.title='hit'\">'"
DAY = 86_400


def stored(proxy, team, reports, model="m", days_ago=0, **fields):
    """At a dollar for 1,000 tokens."""
    at, prices = time.time() - days_ago * DAY, Prices(0.001, 0.001, 0.001)
    records = [
        Record(report, at, model, prices, owner=f"team:{team}", **fields) for report in reports
    ]
    save(open_store(Settings(home=proxy.folder / "home")), records)


def play(proxy, caller, client, calls):
    responses = [proxy.request("chat", client.work(1).body(), caller) for _ in range(calls)]
    route = f"/anamnesis/v1/requests/{responses[-1].headers['x-anamnesis-request-id']}"
    assert eventually(lambda: proxy.call("GET", route).json().get("answered"))
    return responses


def test_the_overview_gives_a_total_for_any_choice_and_a_spreadsheet(proxy, page):
    formula = "=HYPERLINK(1)" + "x" * 150
    stored(
        proxy, "sums", [Report("append", tokens_in=9_000, tokens_out=1_000)], formula, days_ago=2
    )
    stored(
        proxy, "sums", [Report("cut", "size", tokens_in=1_000, tokens_out=1_010, fallback="store")]
    )
    stored(proxy, "sums", [Report("shadow", tokens_in=4_000, tokens_out=1_000)])
    text = sign_in(page, proxy, key(team_id="sums"))
    assert all(
        said in text for said in ("Estimated\n\n$7.99 saved", "would save $3.00", "Failures\n\n1")
    )
    assert page.locator(".bars a").count() == 30
    page.select_option("[name=model]", "m")
    page.fill("[name=from]", day_of(time.time()))
    assert "$0.0100 lost" in after(page, lambda: page.press("#apply", "Enter"))
    assert "$0.0100 lost" in after(page, page.reload)

    sign_in(page, proxy, ADMIN, "overview?team=team:sums&by=model&by=day")
    with page.expect_download() as download:
        page.click("text=Download CSV")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["model"], row["mode"], row["saved"]) for row in rows] == [
        (f"'{formula}", "live", "8.000000"),
        ("m", "live", "-0.010000"),
        ("m", "shadow", "3.000000"),
    ]
    page.set_viewport_size({"width": 390, "height": 800})
    assert not overflows(page)


def test_a_holdout_makes_the_total_a_measured_one(proxy, page):
    for held_out, spend in ((False, 1.0), (True, 3.0)):
        reports = [Report("untouched", trial=str(n), held_out=held_out) for n in range(40)]
        stored(proxy, "trial", reports, spend=spend)
    assert "Measured against the holdout\n\n$80.00 saved" in sign_in(
        page, proxy, key(team_id="trial")
    )


def test_every_conversation_is_listed_and_losses_are_found(proxy, page):
    stored(proxy, "many", [Report("append", tokens_in=900, tokens_out=800 + n) for n in range(120)])
    sign_in(page, proxy, ADMIN, "conversations?team=team:many")
    counts = []
    while page.locator("[rel=next]").count():
        counts.append(page.locator("tbody tr").count())
        after(page, lambda: page.press("[rel=next]", "Enter"))
    assert [*counts, page.locator("tbody tr").count()] == [50, 50, 20]
    page.select_option("[name=only]", "losses")
    assert after(page, lambda: page.click("#apply")).count(" lost") == 19


def test_a_call_opens_by_either_id_and_tells_what_was_done(proxy, upstream, page):
    Memory.open(Settings(home=proxy.folder / "home"), "calls").remember("rule", MARKUP, pinned=True)
    mine, colleagues = (key(team_id="calls", key_alias=name) for name in "ab")
    responses = play(proxy, mine, Client(model="gpt-4o").ask("hi").work(8), 10)
    cut = next(r.headers for r in responses if r.headers["x-anamnesis-action"] == "cut")
    sign_in(page, proxy, mine, "conversations")
    page.fill("[name=id]", f" {cut['x-litellm-call-id']} ")
    text = after(page, lambda: page.press("[name=id]", "Enter"))
    assert all(
        said in text
        for said in ("We left out", "outgrown its budget", "Left out", "the model, tools")
    )
    assert "A conversation of 10 calls" in after(page, lambda: page.click("text=Its conversation"))
    first = after(page, lambda: page.click("text='Call 1'"))
    assert re.search(r"(?s)We added \d+, so the model got.*rule: it is pinned", first)
    page.set_viewport_size({"width": 390, "height": 800})
    assert (overflows(page), MARKUP in after(page, lambda: page.click("text='rule'"))) == (
        False,
        True,
    )
    address = f"requests/{cut['x-anamnesis-request-id']}"
    assert "No request with that id" in sign_in(page, proxy, colleagues, address)


def test_chats_that_open_alike_are_apart(proxy, upstream, page):
    caller, chats = (
        key(team_id="alike"),
        [Client(model="gpt-4o", seed=n).ask("hi") for n in range(2)],
    )
    for client in chats:
        proxy.request("chat", client.body(), caller)
    for client in chats * 2:
        play(proxy, caller, client, 1)
    sign_in(page, proxy, caller, "conversations")
    assert page.locator("[data-label=Calls]").all_inner_texts() == ["3", "3"]


def test_all_memory_can_be_found_read_and_reviewed(proxy, page):
    memory = Memory.open(Settings(home=proxy.folder / "home"), "library")
    memory.remember("k" * 154, "注意" * 265, pinned=True)
    memory.take_in(rules.fact(f"note/{n}", f"Fact number {n}.", "") for n in range(300))
    memory.learn("Await it", "Add await.", "A coroutine was never awaited.")
    memory.propose(rules.fact("draft", "Not yet approved.", ""))
    lead = key(team_id="library", user_id="lead", team_member={"user_id": "lead", "role": "admin"})
    page.set_viewport_size({"width": 390, "height": 800})
    text = sign_in(page, proxy, key(team_id="library"), "memory")
    assert "302 entries" in text
    assert "1 awaiting review" not in text
    assert not overflows(page)
    assert "注意" * 265 in after(page, lambda: page.click(".entries a"))
    sign_in(page, proxy, lead, "memory")
    page.fill("#search", "COROUTINE never")
    assert "1 entry" in after(page, lambda: page.press("#search", "Enter"))
    after(page, lambda: page.click("text=1 awaiting review"))
    after(page, lambda: page.click(".entries a"))
    assert "Nothing matches" in after(page, lambda: page.click("button:text('Approve')"))
    assert memory.get("draft").status == "active"


def test_an_empty_page_says_what_to_do_and_errors_name_their_cause(proxy, page):
    assert "anamnesis wrap claude" in sign_in(page, proxy, key(team_id="newcomers"))
    assert "year-month-day" in sign_in(page, proxy, ADMIN, "overview?from=soon")
    assert "did not accept that key" in sign_in(page, proxy, "sk-wrong")
    sign_in(page, proxy, ADMIN)
    page.route("**/v1/pages/**", lambda route: route.abort())
    assert "does not answer" in after(page, lambda: page.click("#refresh"))


def test_the_replay_page_compares_budgets_and_shows_both_texts(anamnesis, page):
    client = (
        Client(model="claude-sonnet-4-5")
        .ask(MARKUP)
        .call(("Bash", {"command": "ls"}, "old_name_77"))
    )
    client.work(50, lines=40).call(("Bash", {"command": "cat old_name_77"}, "")).work(5)
    write(anamnesis.folder, {"<b>.json": json.dumps(client.body())})
    report = anamnesis.folder / "page.html"
    anamnesis("replay", "<b>.json", "--budget", 0, "--budget", 3_000, "--html", report)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(report.as_uri())
    assert ("<b>.json" in page.inner_text("#conversation"), page.locator(".line").count()) == (
        True,
        2,
    )
    assert page.locator("#sent details").count() == page.locator("#original details").count()
    page.check("[name=budget][value='1']")
    page.click("#next-missed")
    assert "went on to use old_name_77" in page.inner_text("#missed")
    assert all(text in page.inner_text("#sent") for text in (MARKUP, "<anamnesis-files>"))
    assert ("not sent whole" in page.inner_text("#original"), overflows(page)) == (True, False)
