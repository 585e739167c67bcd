"""Through a real proxy with the official clients, judged by the first request upstream."""

import re
import threading
import time

import httpx
import pytest

from anamnesis_proxy import Memory, Settings
from anamnesis_proxy.plugin.calibration import Calibration

from ..support import provider
from ..support.client import Client, prose, readable
from ..support.command import Command
from ..support.proxy import ADMIN, MODELS, ROUTES, eventually, key, key_with


def client_for(route, **options):
    dialect = "messages" if route == "passthrough" else route
    return Client(dialect, **{"model": MODELS.get(route, "claude-opus-5-5")} | options)


def tokens_out(response):
    return int(response.headers["x-anamnesis-tokens-out"])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ROUTES)
def test_p06_every_route_is_rewritten(proxy, upstream, route, stream):
    client = (
        client_for(route, seed=stream).ask(f"The {route} vault code is quokka-7.").say("Noted.")
    )
    client.ask("Work.").work(60).say("Done.").ask("What is the vault code?")
    response = proxy.request(route, client.body(), stream=stream)
    answer = list(response.parse()) if stream else response.parse()
    assert "Done." in str(answer)
    (sent,) = upstream.bodies
    assert "quokka-7" in readable(sent)
    assert len(provider.history(sent)) < 20
    assert response.headers["x-anamnesis-action"] == "cut"
    assert tokens_out(response) <= 3_000 < int(response.headers["x-anamnesis-tokens-in"])
    assert response.headers["x-anamnesis-request-id"]


@pytest.mark.parametrize("route", ROUTES)
def test_a_stream_stays_live(proxy, upstream, route):
    heard, was_live = threading.Event(), []
    upstream.mid_stream = lambda: was_live.append(heard.wait(10))
    for event in proxy.request(
        route, client_for(route).ask("Go.").work(40).body(), stream=True
    ).parse():
        if "Done." in str(event):
            heard.set()
    assert was_live == [True]


@pytest.mark.parametrize("route", ["messages", "passthrough"])
def test_bound_thinking_survives_several_cuts(proxy, upstream, route):
    client = client_for(route, marks=True, thinking={"type": "adaptive"}).ask(f"Go {route}.")
    actions = []
    for _ in range(30):
        response = proxy.request(route, client.body())
        actions.append(response.headers["x-anamnesis-action"])
        client.work(1).items[-2]["content"].insert(0, response.parse().content[0].to_dict())
    assert len(upstream.bodies) == 30
    assert 2 <= actions.count("cut") <= 10
    assert any(provider.thoughts(m) for body in upstream.bodies[-3:] for m in body["messages"])


@pytest.mark.parametrize(
    ("route", "model"),
    [("messages", "gpt-4o"), ("chat", "claude-opus-5-5"), ("responses", "claude-opus-5-5")],
)
def test_a_translated_route_is_rewritten_once(proxy, upstream, route, model):
    proxy.request(route, client_for(route, model=model).ask("Translate.").work(60).body())
    assert readable(upstream.bodies[0]).count("<anamnesis-files>") == 1


@pytest.mark.parametrize("method", ["generateContent", "streamGenerateContent?alt=sse"])
@pytest.mark.parametrize("model", ["gemini-3-pro", "gpt-4o"])
def test_geminis_native_format_is_rewritten(proxy, upstream, method, model):
    client = Client("gemini").ask(f"Never touch vendor/, {method} {model}.").work(60)
    body = {key: value for key, value in client.body().items() if key != "model"}
    caller = key_with(pins=["Be brief."])
    for action in ("cut", "append"):
        response = proxy.call("POST", f"/v1beta/models/{model}:{method}", caller, json=body)
        assert ("Done." in response.text, response.headers["x-anamnesis-action"]) == (True, action)
        body["contents"] = client.work(1, lines=1).body()["contents"]
    assert "Never touch vendor/" in readable(sent := upstream.bodies[0])
    assert len(provider.history(sent)) < 20
    route = f"/anamnesis/v1/requests/{response.headers['x-anamnesis-request-id']}"
    assert eventually(lambda: proxy.call("GET", route).json().get("usage"))


def test_a_compaction_call_is_fitted_too(proxy, upstream):
    body = client_for("responses").ask("Compact.").work(60).body()
    response = proxy.call("POST", "/v1/responses/compact", json=body)
    assert (response.status_code, response.headers["x-anamnesis-action"]) == (200, "cut")
    assert len(upstream.bodies[0]["input"]) < 20


def test_a_call_that_is_passed_by_says_so(proxy, upstream):
    caller, contents = key(team_id="passing"), Client("gemini").ask("Hi.").body()["contents"]
    calls = {
        "/gemini/v1beta/models/gemini-3-pro:generateContent": {"contents": contents},
        "/v1/responses": {"model": "gpt-4o", "input": "Hi.", "previous_response_id": "resp_1"},
    }
    responses = [
        proxy.call("POST", f"{path}?key={caller}", caller, json=calls[path]) for path in calls
    ]
    assert [
        (r.headers["x-anamnesis-action"], r.headers["x-anamnesis-cause"]) for r in responses
    ] == [
        ("passed", "it is a passthrough route"),
        ("passed", "the provider holds the history"),
    ]
    anamnesis = Command(proxy.folder / "home", proxy.folder)
    assert eventually(lambda: "Passed by unread: 2" in anamnesis("stats", "--team", "passing"))


@pytest.mark.parametrize("route", ["chat", "passthrough"])
def test_headers_take_effect_at_once_and_leave_the_operators_pins(proxy, upstream, route):
    def sent(**headers):
        named = {f"x-anamnesis-{name}": value for name, value in headers.items()}
        response = proxy.request(route, client.body(), caller, extra_headers=named)
        assert "Use TLS." in readable(upstream.bodies[-1])
        return len(provider.history(upstream.bodies[-1])) > 80, response.headers

    caller = key(team_id=f"headers {route}", team_metadata={"anamnesis": {"pins": ["Use TLS."]}})
    client = client_for(route).ask("Go.").work(40)
    choices = [{}, {"mode": "off"}, {}, {"mode": "shadow"}, {"budget": "90000"}, {}]
    assert [sent(**chosen)[0] for chosen in choices] == [False, True, False, True, True, False]
    assert sent(budget="lots")[1]["x-anamnesis-ignored"].startswith("x-anamnesis-budget: ")


def test_the_project_is_named_by_a_header_on_passthrough_or_by_the_address(proxy, upstream):
    for project, text in (("", "General."), ("atlas", "Of atlas.")):
        memory = Memory.open(Settings(home=proxy.folder / "home"), "projects", project)
        memory.remember("rule", text, pinned=True)
    caller, body = key(team_id="projects"), client_for("messages").ask("Hi.").body()
    proxy.request("passthrough", body, caller, extra_headers={"x-anamnesis-project": "atlas"})
    proxy.call("POST", "/anamnesis/project/atlas/v1/messages", caller, json=body)
    assert [("Of atlas." in readable(b), "General." in readable(b)) for b in upstream.bodies] == [
        (True, False)
    ] * 2


@pytest.mark.parametrize("route", ["chat", "messages"])
def test_what_memory_adds_passes_the_guardrails(proxy, upstream, route):
    memory = Memory.open(Settings(home=proxy.folder / "home"), f"guarded {route}")
    memory.remember("db", "The walrus database's password is hunter2.")
    memory.remember("plan", "This plan is top secret.", pinned=True)
    client = client_for(route).ask("What is the walrus database's password?")
    for _ in range(2):
        response = proxy.request(route, client.body(), key(team_id=f"guarded {route}"))
        assert response.headers["x-anamnesis-action"] == "append"
        client.say("So.").ask("Thanks.")
    assert ["password is [masked]" in readable(body) for body in upstream.bodies] == [True, True]
    assert not re.search("hunter2|top secret", readable(upstream.bodies))


@pytest.mark.parametrize("route", ROUTES)
def test_litellms_logs_have_our_id_and_we_take_theirs(proxy, upstream, route):
    headers = proxy.request(route, client_for(route).ask("Log it.").body()).headers
    ours, logged = headers["x-anamnesis-request-id"], proxy.folder / "logged"
    assert eventually(
        lambda: (
            logged.exists() and f"'{ours}', 'anamnesis_action': 'untouched'" in logged.read_text()
        )
    )
    assert eventually(
        lambda: (
            ours in proxy.call("GET", f"/anamnesis/v1/requests/{headers['x-litellm-call-id']}").text
        )
    )
    assert "anamnesis" not in str(upstream.bodies)


def test_other_call_types_pass_untouched(proxy, upstream):
    texts = [prose(Client().chance, 3_000)] * 3
    headers = {"authorization": f"Bearer {ADMIN}"}
    body = {"model": "embedder", "input": texts}
    response = httpx.post(f"{proxy.url}/v1/embeddings", json=body, headers=headers)
    assert upstream.bodies[0]["input"] == texts
    assert "x-anamnesis-action" not in response.headers


@pytest.mark.parametrize("messages", ["hi", [None, 3]])
def test_a_malformed_body_is_left_to_the_gateway(rewriter, messages):
    body = {"model": "m", "messages": messages}
    result = rewriter().rewrite(body)
    assert result.body is body
    assert (result.report.action, result.report.fallback) == ("passed", "")


def test_guardrails_run_first(proxy, upstream):
    """Unmasked, the two histories would differ, and the second would be a cut of its own."""
    actions = []
    for secret in ("hunter2", "[masked]"):
        client = client_for("chat").ask(f"My password is {secret}").work(40)
        actions.append(proxy.request("chat", client.body()).headers["x-anamnesis-action"])
    assert actions == ["cut", "append"]
    assert "hunter2" not in readable(upstream.bodies)


@pytest.mark.parametrize("route", ["chat", "messages", "responses"])
def test_the_spend_log_gets_no_saving_that_it_would_price_as_uncached(proxy, upstream, route):
    log = proxy.folder / "savings"
    before = log.read_text() if log.exists() else ""
    proxy.request(route, client_for(route).ask(f"Save {route}.").work(47).body())
    assert eventually(lambda: log.exists() and log.read_text() != before)
    assert set(log.read_text().split()) == {"null"}


def test_a_group_has_its_smallest_window(proxy, upstream):
    client = client_for("chat", model="mixed").ask("Go.").work(60)
    assert tokens_out(proxy.request("chat", client.body(), key_with(budget=None))) <= 3_000


@pytest.mark.parametrize(("reply", "most"), [(2_000, 30_000), (16_000, 28_000)])
def test_a_large_fixed_prompt_in_a_small_window(proxy, upstream, reply, most):
    client = client_for("chat", model="small", max_tokens=reply).ask("Go on.").work(90)
    client.system = "word " * 24_000
    upstream.usage = lambda tokens: 0
    for _ in range(2):
        assert (
            tokens_out(proxy.request("chat", client.work(1).body(), key_with(budget=None)))
            <= most + 5
        )
    assert client.items[-1]["content"] in readable(upstream.bodies[-1])
    assert proxy.log.count("has a window of 32000 tokens") == (reply == 16_000)


def test_an_unknown_window_is_logged_once(proxy, upstream):
    for _ in range(2):
        proxy.request("chat", client_for("chat", model="unlisted").ask("Hi.").body())
    assert proxy.log.count("The window of openai/unlisted is unknown") == 1


def test_the_count_is_corrected_by_the_reported_usage(proxy, upstream):
    reported = []
    upstream.usage = lambda tokens: reported.append(tokens * 3 // 2) or reported[-1]
    client = client_for("chat", model="wordy").ask("Go.")
    for _ in range(25):
        response = proxy.request("chat", client.chatter(2).body())
    assert max(reported[5:]) <= 3_100
    assert tokens_out(response) == pytest.approx(reported[-1], rel=0.1)


def test_what_a_provider_fetches_does_not_change_the_count(proxy, upstream):
    def counted(words, **options):
        client = client_for("chat", model="searching", **options).ask("a " * words)
        response = proxy.request("chat", client.body())
        time.sleep(0.2)  # its usage is logged after the response
        return tokens_out(response)

    before = counted(2_000)
    upstream.usage = lambda tokens: tokens + 20_000
    for words in (300, 500, 2_500):
        counted(words)
    upstream.usage = lambda tokens: 2 * tokens
    for words in (1_000, 2_000, 2_500):
        counted(words, tools=[{"type": "web_search"}])
    assert counted(2_000) == pytest.approx(before, rel=0.1)


def test_counts_that_merely_vary_are_not_taken_for_truncation():
    calibration = Calibration()
    for counted, reported in ((23_000, 22_000), (30_000, 22_500), (12_000, 11_000)):
        calibration.observe(counted, reported)
    assert calibration.plateau is None


def test_usage_that_plateaus_is_reported_as_truncation(proxy, upstream):
    upstream.usage = lambda tokens: min(tokens, 1_000)
    client = client_for("chat", model="truncating").ask("Go.")
    for _ in range(20):
        response = proxy.request("chat", client.chatter(2).body())
    assert int(response.headers["x-anamnesis-tokens-in"]) > 3_000
    assert eventually(lambda: proxy.log.count("so its server is truncating") == 1)


def test_p14_a_small_request_passes_a_large_one(proxy, upstream):
    large = client_for("chat").ask("A large one.").work(4_000).body()
    headers = {"authorization": f"Bearer {ADMIN}"}
    sender = threading.Thread(
        target=httpx.post,
        args=(f"{proxy.url}/v1/chat/completions",),
        kwargs={"json": large, "headers": headers, "timeout": 120},
    )
    sender.start()
    while sender.is_alive():
        proxy.request("chat", client_for("chat").ask("A small one.").body())
    order = ["A large one." in readable(body) for body in upstream.bodies]
    assert order.index(True) >= 4
