"""Memory, erasure and export over HTTP, with LiteLLM's roles."""

import json

import pytest

from anamnesis_proxy import Memory, Settings

from ..support.client import Client
from ..support.command import Command
from ..support.proxy import ADMIN, eventually, key

V1 = "/anamnesis/v1"


def chat(proxy, caller):
    return proxy.request("chat", Client(model="gpt-4o").ask("Hello.").body(), caller)


def member(team, user, role="user", **fields):
    return key(team_id=team, user_id=user, team_member={"user_id": user, "role": role}, **fields)


def test_an_admin_manages_memory_by_a_teams_alias(proxy, upstream):
    lead, plain = member("t-81", "lead", "admin", team_alias="Billing"), member("t-81", "plain")
    anamnesis = Command(proxy.folder / "home", proxy.folder)
    chat(proxy, lead)
    fact = f"{V1}/facts/db/port"
    assert eventually(lambda: "Billing" in anamnesis("stats"))
    assert proxy.call("PUT", f"{fact}?team=billing", json={"text": "5433"}).is_success
    assert (
        anamnesis("get", "db/port", "--team", "Billing")
        == anamnesis("get", "db/port", "--team", "t-81")
        == "5433"
    )
    assert [entry["key"] for entry in proxy.call("GET", f"{V1}/memory", plain).json()] == [
        "manual::db/port"
    ]

    exported = proxy.call("GET", f"{V1}/export", lead).content
    assert {json.loads(line)["owner"] for line in exported.splitlines()[1:]} == {"team:t-81"}
    assert (
        proxy.call("POST", f"{V1}/import?team=copy", files={"file": exported}).json()["changed"]
        == 1
    )
    assert proxy.call("DELETE", fact, lead).json() == {"forgotten": 1}
    assert (
        "not valid"
        in proxy.call("PUT", f"{V1}/facts/a b", lead, json={"text": "x"}).json()["detail"]
    )


@pytest.mark.parametrize(
    ("caller", "allowed"),
    [
        (ADMIN, "read other, write, export, purge"),
        (key(user_id="v", user_role="proxy_admin_viewer"), "read other, export"),
        (member("t", "lead", "admin"), "write, export"),
        (member("t", "plain"), ""),
        (key(user_id="w", user_role="internal_user_viewer"), "export"),
    ],
)
def test_roles_mean_what_they_mean_in_litellm(proxy, caller, allowed):
    responses = {
        "read other": proxy.call("GET", f"{V1}/memory?team=other", caller),
        "write": proxy.call("DELETE", f"{V1}/facts/none", caller),
        "export": proxy.call("GET", f"{V1}/export", caller),
        "purge": proxy.call("POST", f"{V1}/purge", caller, json={"user": "nobody"}),
    }
    assert {r.status_code for r in responses.values()} <= {200, 403}
    assert ", ".join(name for name, response in responses.items() if response.is_success) == allowed


def test_logins_to_litellms_pages_share_nothing(proxy):
    one, two = (key(team_id="litellm-dashboard", user_id=name) for name in ("login-1", "login-2"))
    proxy.call("PUT", f"{V1}/facts/mine", one, json={"text": "x"}).raise_for_status()
    assert [len(proxy.call("GET", f"{V1}/memory", each).json()) for each in (one, two)] == [1, 0]


@pytest.mark.parametrize("by", ["command", "http"])
def test_one_command_erases_a_user(proxy, upstream, by):
    user, home = f"leaver-{by}", proxy.folder / "home"
    alone, in_team = key(user_id=user, key_alias=f"{user}-key"), member(f"stay-{by}", user, "admin")
    Memory.open(Settings(home=home), f"stay-{by}").remember("others", "A colleague's.")
    for caller in (alone, in_team):
        proxy.call(
            "PUT", f"{V1}/facts/mine", caller, json={"text": f"Written by {user}.", "pinned": True}
        )
        request_id = chat(proxy, caller).headers["x-anamnesis-request-id"]
    assert eventually(
        lambda: proxy.call("GET", f"{V1}/requests/{request_id}").json().get("answered")
    )
    assert user in proxy.call("GET", "/anamnesis/metrics").text
    if by == "http":
        assert proxy.call("POST", f"{V1}/purge", json={"user": user}).json()["entries"] == 2
    else:
        assert Command(home, proxy.folder).json("purge", "--user", user)["entries"] == 2
    left = "".join(proxy.call("GET", path).text for path in ("/anamnesis/metrics", f"{V1}/export"))
    assert (user in left, "A colleague's." in left) == (False, True)
    assert not any(user.encode() in path.read_bytes() for path in home.iterdir() if path.is_file())
    chat(proxy, in_team)
    assert user not in str(upstream.bodies[-1])
