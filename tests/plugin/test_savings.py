"""What we report, against the bill of a provider that keeps a prefix cache."""

import random
from contextlib import suppress
from functools import partial
from itertools import count

import openai
import pytest

from anamnesis_proxy import Profile, Report, Settings
from anamnesis_proxy.core.policy.prices import Prices, Usage
from anamnesis_proxy.plugin.cache_watch import CacheWatch
from anamnesis_proxy.reports.comparison import compare
from anamnesis_proxy.reports.costs import costs
from anamnesis_proxy.reports.records import Records
from anamnesis_proxy.reports.tariffs import Tariff
from anamnesis_proxy.store.opening import open_store
from anamnesis_proxy.store.requests import Filter

from ..support import provider, traffic
from ..support.cache import PromptCache
from ..support.client import Client, prose, readable
from ..support.command import Command
from ..support.proxy import eventually, key

# By route: the model, its price for a million tokens, and its cache's multiples.
TARIFFS = {"messages": ("claude-opus-5-5", 4.0, 0.05, 1.25), "chat": ("gpt-5.5", 5.0, 0.1, 1.0)}
TEAMS = (f"savings-{number}" for number in count())


def totals(proxy, team, requests):
    records = Records(open_store(Settings(home=proxy.folder / "home")), Filter(f"team:{team}"))
    assert eventually(lambda: sum(t.answered for t in records.totals()["team"]) == requests)
    return records.totals()["model"]


@pytest.fixture
def play(proxy, upstream):
    """Gives the provider's bill for some traffic, and what we report of it."""

    def run(shape, route="chat", seconds=300, **settings):
        (model, price, read, write), team = TARIFFS[route], next(TEAMS)
        upstream.bodies, upstream.cache = [], PromptCache(read, write, seconds)
        requests, caller = shape(Client(route, model=model)), key(team_id=team, **own(settings))
        with suppress(StopIteration):
            body = next(requests)
            while True:
                proxy.request(route, body, caller)
                body = requests.send(upstream.reported)
        (total,) = totals(proxy, team, len(upstream.bodies))
        return upstream.cache.bill * price / 1e6, total

    return run


def own(settings):
    return {"metadata": {"anamnesis": settings}}


@pytest.mark.parametrize(
    ("shape", "route"), zip(traffic.SHAPES, ["messages", "chat"] * 4, strict=False)
)
def test_both_reported_costs_are_near_the_bills(play, shape, route):
    (without, shadow), (with_us, live) = (
        play(shape, route, mode=mode, budget=12_000) for mode in ("shadow", "on")
    )
    assert live.cuts
    for total in (shadow, live):
        assert (total.cost_without, total.cost_with) == pytest.approx((without, with_us), rel=0.1)


def test_a_provider_that_never_caches_is_believed(play):
    (without, _), (with_us, live) = (
        play(traffic.agent, seconds=-1, mode=mode, budget=4_000) for mode in ("off", "on")
    )
    assert (live.cost_without, live.cost_with) == pytest.approx((without, with_us), rel=0.1)


def test_the_saving_on_an_agent_that_compacts_itself_is_never_overstated(play):
    shape = partial(traffic.compacting_agent, at=60_000)
    (without, _), (with_us, live) = (
        play(shape, mode=mode, budget=16_000, client_compacts_at=60_000) for mode in ("off", "on")
    )
    assert live.cost_with == pytest.approx(with_us, rel=0.01)
    assert 0.75 * without < live.cost_without <= without


def test_an_agent_is_assumed_to_compact_itself_before_the_window(send, rewriter):
    client, worker = Client().ask("Go.").work(30, lines=400), rewriter(budget=None)
    assert send(client, worker, profile=Profile(window=1_000_000)).report.compacted == 0
    assert send(client.work(1), worker, profile=Profile(window=100_000)).report.compacted > 79_000


def test_a_refused_request_costs_and_saves_nothing(proxy, upstream):
    team, body = next(TEAMS), Client(model="gpt-4o").ask("Refused.").work(40).body()
    upstream.refuses = lambda body: "Slow down."
    with pytest.raises(openai.BadRequestError):
        proxy.request("chat", body, key(team_id=team))
    anamnesis = Command(proxy.folder / "home", proxy.folder)
    (total,) = eventually(lambda: anamnesis.json("stats", "--team", team)["team"])
    assert (total["requests"], total["cost_without"], total["cost_with"]) == (1, 0, 0)
    assert "1 request that no provider answered" in anamnesis("stats", "--team", team)


@pytest.mark.parametrize("route", ["chat", "messages", "responses"])
def test_a_fallback_gets_a_body_that_fits_it_and_sets_the_price(proxy, upstream, route):
    team, client = next(TEAMS), Client(route, model="busy").ask("Fall back.").chatter(300)
    upstream.refuses = lambda body: body["model"] == "busy" and "Overloaded."
    response = proxy.request(route, client.body(), key(team_id=team, **own({"budget": None})))
    first, second = (len(readable(provider.history(body))) for body in upstream.bodies)
    assert (second < first / 2, response.headers["x-anamnesis-action"]) == (True, "cut")
    (total,) = totals(proxy, team, 1)
    assert (total.name, total.requests) == ("spare", 1)
    assert total.cost_with == pytest.approx(upstream.reported * 7e-6, rel=0.3)

    upstream.refuses = lambda body: None
    proxy.request(route, client.chatter(1).body(), key(team_id=team, **own({"budget": None})))
    assert len(readable(provider.history(upstream.bodies[-1]))) > first


def test_a_route_to_a_larger_window_takes_the_request_whole(proxy, upstream):
    document = "\n".join(prose(random.Random(n), 12) for n in range(2_000))
    client = Client(model="narrow").ask(document).say("Read.").ask("Translate it.")
    upstream.refuses = lambda body: (
        body["model"] == "narrow" and "This model's maximum context length is 8000 tokens."
    )
    proxy.request("chat", client.body(), key(**own({"budget": None})))
    assert (upstream.bodies[-1]["model"], upstream.bodies[-1]["messages"]) == (
        "gpt-4o",
        client.body()["messages"],
    )


def test_holdout_leaves_whole_conversations_alone_on_every_worker(send, rewriter):
    held = []
    for number in range(40):
        client = Client().ask(f"Task {number}.")
        reports = [send(client.work(n), rewriter(holdout=0.3)).report for n in (0, 15, 5)]
        (is_held,) = {report.held_out for report in reports}
        assert (reports[-1].action == "untouched") == is_held
        held.append(is_held)
    assert 6 <= sum(held) <= 18


def test_stats_compares_the_groups_of_a_holdout(proxy, upstream):
    team, anamnesis = next(TEAMS), Command(proxy.folder / "home", proxy.folder)

    def converse(numbers):
        for number in numbers:
            client = Client(model="gpt-4o", seed=number).ask(f"Trial {number}.").work(30)
            client.call(("Read", {"file_path": "a.py"}, "x")).call(
                ("Read", {"file_path": "a.py"}, "x")
            )
            proxy.request("chat", client.body(), key(team_id=team, **own({"holdout": 0.5})))
        totals(proxy, team, numbers.stop)
        return anamnesis("stats", "--team", team)

    assert "Too little data" in converse(range(5))
    assert "lower with us" in converse(range(5, 90))
    found = anamnesis.json("stats", "--team", team)["holdout"]
    assert found["rewritten"] + found["held_out"] == 90
    assert found["measures"]["repeated_reads"] == {
        "rewritten": 1,
        "held_out": 1,
        "interval": [0, 0],
    }


def test_the_interval_covers_the_true_difference_about_as_often_as_it_says():
    chance = random.Random(0)

    def group(mean):
        spends = [chance.expovariate(1 / mean) for _ in range(40)]
        return [len(spends), *[sum(spends), sum(spend**2 for spend in spends)] * 3]

    intervals = (compare(group(2), group(3)).measures["spend"].interval for _ in range(400))
    assert 365 <= sum(low <= -1 <= high for low, high in intervals) <= 392


@pytest.mark.parametrize(
    ("model", "usage", "is_long", "dollars"),
    [
        ("anthropic/claude-opus-5-5", Usage(100_000, written=100_000), True, 0.8),
        ("openai/gpt-5.5", Usage(300_000), False, 3.0),
        ("claude-haiku-5-5", Usage(150_000), False, 0.075),
        ("dashscope/qwen-flash", Usage(300_000), False, 0.075),
    ],
)
def test_prices_are_those_of_litellms_calculator(model, usage, is_long, dollars):
    tariff = Tariff.of(model)
    assert (tariff.long_lived if is_long else tariff.prices).paid(usage) == pytest.approx(dollars)


def test_a_local_model_is_cut_only_by_its_window(send, rewriter):
    client, worker = Client().ask("Go.").work(30, lines=400), rewriter(budget=None)
    local = Tariff.of("ollama_chat/qwen3")
    assert send(client, worker, profile=local.profile(200_000)).report.action == "untouched"
    assert send(client.work(1), worker, profile=local.profile(32_000)).report.cause == "size"


def test_a_cut_waits_until_it_pays(send, rewriter):
    def first_cut(read, write):
        client, worker = Client(seed=int(1 / read)).ask("Go."), rewriter(budget=None)
        profile = Profile(cache_read=read, cache_write=write)
        reports = (send(client.work(1, 500), worker, profile=profile).report for _ in count())
        return next(report for report in reports if report.is_cut).tokens_in

    assert 64_000 < first_cut(0.5, 1) < 70_000 < first_cut(0.02, 2)


@pytest.mark.parametrize(
    "options", [{"prompt_cache_options": {"ttl": "12h"}}, {"prompt_cache_retention": "24h"}]
)
def test_a_lifetime_that_the_request_asks_for_is_heeded(send, rewriter, options):
    client, worker = Client(**options).ask("Go."), rewriter()
    send(client, worker, now=0)
    assert not send(client.work(1), worker, now=7_200).report.expired


def test_a_lifetime_that_the_gateway_injects_is_heeded():
    points = [{"location": "message", "index": -1, "control": {"type": "ephemeral", "ttl": "1h"}}]
    profile = Tariff.of(
        "claude-opus-5-5", params={"cache_control_injection_points": points}
    ).profile()
    assert (profile.cache_seconds, profile.cache_write) == (3_600, pytest.approx(2))


def test_a_cache_that_outlives_its_lifetime_is_believed():
    prices, watch, usage = Prices(1, 0.1, 1), CacheWatch(), Usage(10_000, cached=9_000)
    report = Report("append", "", 50_000, 10_000, cached=9_000, cached_untouched=49_000)
    report.expired, report.idle = True, 7_200
    watch.observe(report, usage, prices)
    assert watch.corrected(Profile()).cache_seconds > 7_200
    assert costs(report, prices, usage) == (5_900, 1_900)


def test_an_explicit_breakpoint_is_carried_past_a_cut(send):
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    client = Client().ask([{"type": "text", "text": "Go."} | mark]).chatter(80)
    assert send(client).body["messages"][1]["content"][-1].items() >= mark.items()


def test_the_opening_gets_no_mark_where_each_mark_is_a_stored_cache(send):
    client = Client(marks=True).ask("Go.").work(40)
    body = send(client, profile=Tariff.of("gemini/gemini-2.5-pro").profile()).body
    assert provider.marks(body["messages"][1]) == []
