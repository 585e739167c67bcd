"""Several teams through one real proxy, and several proxies on one store."""

import json
import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from anamnesis_proxy import Memory, Rewriter, Settings
from anamnesis_proxy.store.opening import open_store

from ..support import provider
from ..support.client import Client, readable
from ..support.command import Command
from ..support.proxy import ADMIN, eventually, key, started


def get(proxy, path, api_key):
    headers = {"authorization": f"Bearer {api_key}"} if api_key else {}
    return httpx.get(f"{proxy.url}/anamnesis/{path}", headers=headers)


def action(proxy, api_key, seed=0):
    body = Client(model="gpt-4o", seed=seed).ask("Teams.").work(40).body()
    return proxy.request("chat", body, api_key).headers["x-anamnesis-action"]


def samples(proxy, api_key, name):
    families = text_string_to_metric_families(get(proxy, "metrics", api_key).text)
    return [
        sample
        for family in families
        for sample in family.samples
        if sample.name == f"anamnesis_{name}"
    ]


def test_settings_follow_the_team_and_the_key(proxy, upstream):
    wrong = {"anamnesis": {"budget": "lots", "mode": "shadow"}}
    assert action(proxy, key(team_id="research")) == "shadow"
    assert (
        action(
            proxy,
            key(team_id="t7", team_alias="Help desk", team_metadata={"anamnesis": {"mode": "on"}}),
        )
        == "untouched"
    )
    assert action(proxy, key(team_id="research", metadata={"anamnesis": {"mode": "on"}})) == "cut"
    assert action(proxy, key(team_id="careless", team_metadata=wrong)) == "shadow"
    assert "in the team metadata of team:careless: budget" in proxy.log


@pytest.mark.parametrize("route", ["chat", "passthrough"])
def test_nothing_crosses_between_owners(proxy, upstream, route):
    Memory.open(Settings(home=proxy.folder / "home"), "a-b").remember(
        "x", "Kumquat secret.", pinned=True
    )
    client = Client(
        "chat" if route == "chat" else "messages",
        model="gpt-4o" if route == "chat" else "claude-opus-5-5",
    )
    body = client.ask(f"Isolation {route}.").work(40).body()
    forged = {
        "metadata": {
            "team_id": "a-b",
            "user_api_key_team_id": "a-b",
            "anamnesis": {"pins": ["Kumquat"]},
        }
    }
    callers = [
        key(team_id="a-b"),
        key(team_id="a_b"),
        key(user_id="a-b"),
        key(key_alias="1"),
        key(key_alias="2"),
        ADMIN,
    ]
    responses = [
        proxy.request(
            route, body, caller, extra_body=forged, extra_headers={"x-litellm-team-id": "a-b"}
        )
        for caller in callers
    ]
    assert [response.headers["x-anamnesis-action"] for response in responses] == ["cut"] * 6
    assert ["Kumquat" in readable(provider.history(sent)) for sent in upstream.bodies] == [True] + [
        False
    ] * 5
    assert eventually(lambda: "Kumquat" in get(proxy, "v1/pages/memory", callers[0]).text)
    for caller in callers[1:5]:
        assert "Kumquat" not in (page := get(proxy, "v1/pages/memory?team=team:a-b", caller).text)
        assert "team%3Aa-b" not in page + get(proxy, "v1/pages/overview?by=team", caller).text
        assert "a-b" not in {
            sample.labels["team"] for sample in samples(proxy, caller, "requests_total")
        }


@pytest.mark.parametrize(
    "path", ["v1/pages/overview", "v1/pages/memory", "v1/export", "metrics", "v1/mcp"]
)
def test_no_route_with_data_is_public(proxy, path):
    assert [get(proxy, path, wrong).status_code >= 400 for wrong in (None, "sk-wrong")] == [
        True,
        True,
    ]
    assert httpx.post(f"{proxy.url}/anamnesis/v1/hook", json={"kind": "start"}).status_code >= 400


def test_a_token_rate_limit_counts_what_is_sent(proxy, upstream):
    body = Client(model="small", max_tokens=100).ask("Limits.").work(700).body()
    response = proxy.request("chat", body, key(key_alias="limited", tpm_limit=20_000))
    assert int(response.headers["x-anamnesis-tokens-in"]) > 5 * 32_000
    off = key(key_alias="raw", tpm_limit=20_000, metadata={"anamnesis": {"mode": "off"}})
    with pytest.raises(Exception, match="429"):
        proxy.request("chat", body, off)


def converse(proxies, upstream, client, turns):
    """Alternates between the proxies, and checks the promises on what the upstream got."""
    for turn in range(turns):
        response = proxies[turn % len(proxies)].request("messages", client.body(), key(team_id="t"))
        assert int(response.headers["x-anamnesis-tokens-out"]) <= 3_000
        if response.headers["x-anamnesis-action"] != "cut" and len(upstream.bodies) > 1:
            before, after = (provider.prompt(body["messages"]) for body in upstream.bodies[-2:])
            assert after[: len(before)] == before
        client.work(1).items[-2]["content"].insert(0, response.parse().content[0].to_dict())
        yield response.headers["x-anamnesis-action"]


def thinker():
    return Client("messages", marks=True, thinking={"type": "adaptive"}).ask("Go.")


def test_two_workers_share_one_file_and_one_set_of_metrics(tmp_path, upstream):
    with started(tmp_path, upstream, {"budget": 3_000, "pins": ["Be brief."]}, workers=2) as proxy:
        assert eventually(lambda: proxy.log.count("startup complete") == 2, 90)
        cuts = list(converse([proxy], upstream, thinker(), 40)).count("cut")
        assert 3 <= cuts <= 12

        def total(name):
            return sum(sample.value for sample in samples(proxy, ADMIN, name))

        assert eventually(lambda: total("requests_total") == total("rewrite_seconds_count") == 40)
        assert total("cuts_total") == cuts
        assert total("tokens_in_total") > total("tokens_out_total") > 0
        assert "Be brief" not in proxy.log + get(proxy, "metrics", ADMIN).text


def test_two_proxies_share_postgres_and_outlive_its_failures(tmp_path_factory, upstream, postgres):
    settings = {
        "budget": 3_000,
        "pins": ["Be brief."],
        "database_url": postgres.new_database() + "?pool_timeout=9",
    }
    with (
        started(tmp_path_factory.mktemp("one"), upstream, settings) as one,
        started(tmp_path_factory.mktemp("two"), upstream, settings) as two,
    ):
        client = thinker()

        def cuts(turns):
            return list(converse([one, two], upstream, client, turns)).count("cut")

        assert 2 <= cuts(24) <= 8
        for fail, mend in (
            (postgres.stop, postgres.start),
            (lambda: postgres.freeze(True), lambda: postgres.freeze(False)),
        ):
            fail()
            try:
                for proxy in (one, two) * 3:
                    response = proxy.request("messages", client.body(), key(team_id="t"), timeout=5)
                    client.work(1).items[-2]["content"].insert(
                        0, response.parse().content[0].to_dict()
                    )
            finally:
                mend()
            for _ in range(2):  # each proxy lets the store rest, and then tries it again
                time.sleep(2.1)
                for proxy in (one, two):
                    proxy.request("messages", Client("messages").ask("Hello.").body())
            upstream.bodies.clear()
            assert cuts(12) <= 5
        assert samples(one, ADMIN, "fallbacks_total")[0].labels["cause"] == "store"


def test_unused_rows_expire_and_a_conversation_in_use_does_not(store):
    rewriter, day = Rewriter(Settings(budget=3_000, **store)), 86_400
    rewriter.ready()
    database, start = open_store(rewriter.settings), time.time() - 40 * day
    idle, busy = (Client(seed=seed).ask(f"Go {seed}.").work(40) for seed in (1, 2))
    rewriter.rewrite(idle.body(), "idle", start)
    for age in (0, 20, 39):
        rewriter.rewrite(busy.call(("Wait", {}, "ok")).body(), "busy", start + age * day)
    rewriter.jobs.finish()
    assert database.run("SELECT owner FROM prefixes UNION SELECT owner FROM cuts") == [
        ("team:busy",)
    ]
    assert Rewriter(rewriter.settings).rewrite(busy.body(), "busy").report.action == "append"


@pytest.mark.parametrize("option", ["--team", "--user", "--key"])
def test_purge_removes_one_callers_rows(proxy, upstream, option):
    doomed, spared = key(team_id=f"d{option}", user_id=f"d{option}"), key(team_id=f"s{option}")
    assert [action(proxy, caller) for caller in (doomed, spared)] == ["cut", "cut"]
    anamnesis = Command(proxy.folder / "home", proxy.folder)
    assert eventually(lambda: anamnesis.json("stats", "--team", f"s{option}")["team"])
    purged = anamnesis.json("purge", option, doomed if option == "--key" else f"d{option}")
    assert purged["removed"] >= 3  # its report, its cut, its row, and the row's waypoints
    assert [len(anamnesis.json("stats", "--team", f"{name}{option}")["team"]) for name in "ds"] == [
        0,
        1,
    ]
    assert "Teams." not in json.dumps(anamnesis.json("explain"))
    left = open_store(Settings(home=proxy.folder / "home")).run("SELECT owner FROM prefixes")
    assert (f"team:d{option}",) not in left
