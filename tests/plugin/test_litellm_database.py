"""On LiteLLM's own database: virtual keys, teams, roles and spend logs.

Opt in where Prisma's client has been generated, with an empty database:
LITELLM_DATABASE=postgresql://… pytest -n0 tests/plugin/test_litellm_database.py
"""

import os
import secrets

import psycopg
import pytest

from ..pages.browser import sign_in
from ..support.client import Client, readable
from ..support.command import Command
from ..support.proxy import eventually, started

URL = os.environ.get("LITELLM_DATABASE")
MASTER = "sk-" + "m" * 32
pytestmark = pytest.mark.skipif(not URL, reason="set LITELLM_DATABASE")


class Company:
    def __init__(self, proxy):
        self.proxy, self.alias = proxy, f"Billing {secrets.token_hex(3)}"
        self.team = self.post("/team/new", team_alias=self.alias)["team_id"]

    def post(self, path, **body):
        return self.proxy.call("POST", path, MASTER, json=body).raise_for_status().json()

    def key(self, role="internal_user", in_team="user", **options):
        user = self.post("/user/new", user_role=role, auto_create_key=False)["user_id"]
        if in_team:
            self.post(
                "/team/member_add", team_id=self.team, member={"user_id": user, "role": in_team}
            )
            options["team_id"] = self.team
        return self.post("/key/generate", user_id=user, **options)["key"]

    def chat(self, api_key, client=None):
        client = client or Client(model="gpt-4o").ask("Go.").work(40)
        return self.proxy.request("chat", client.body(), api_key)


@pytest.fixture(scope="module", params=["os.environ/DATABASE_URL", None])
def company(request, tmp_path_factory, _upstream):
    """With our store in LiteLLM's database, and in SQLite."""
    settings = {"budget": 3_000, "pins": ["Use TLS."], "database_url": request.param}
    general = {"master_key": MASTER, "password_policy_check_breached_passwords": False}
    folder, variables = tmp_path_factory.mktemp("company"), {"DATABASE_URL": URL}
    with started(
        folder, _upstream, settings, variables, general=general | {"proxy_batch_write_at": 1}
    ) as proxy:
        made = Company(proxy)
        made.anamnesis = Command(folder / "home", folder)
        made.anamnesis.environment["ANAMNESIS_DATABASE_URL"] = URL if request.param else ""
        yield made


def test_an_alias_works_before_any_request_and_an_unknown_team_is_an_error(company, upstream):
    anamnesis = company.anamnesis
    assert eventually(
        lambda: anamnesis.attempt("keys", "--team", company.alias + "x").returncode, 30
    )
    assert eventually(
        lambda: (
            not anamnesis.attempt(
                "remember", "vault", "quokka-7", "--pin", "--team", company.alias
            ).returncode
        ),
        30,
    )
    assert f"Did you mean {company.alias!r}" in anamnesis.error(
        "keys", "--team", company.alias + "x"
    )
    company.chat(company.key())
    assert "quokka-7" in readable(upstream.bodies)
    assert eventually(lambda: company.alias in anamnesis("stats"))


def test_a_members_key_cannot_undo_the_operators_settings(company, upstream):
    request = company.chat(company.key(metadata={"anamnesis": {"pins": [], "capture": True}}))
    route = f"/anamnesis/v1/requests/{request.headers['x-litellm-call-id']}"
    settings = eventually(lambda: company.proxy.call("GET", route, MASTER).json().get("settings"))
    assert ("Use TLS." in readable(upstream.bodies), settings["capture"][0]) == (True, "False")


def test_the_spend_log_has_our_id_and_action(company, upstream):
    ours = company.chat(company.key(), Client(model="gpt-4o").ask("Spend.").work(40)).headers[
        "x-anamnesis-request-id"
    ]
    query = """SELECT metadata -> 'spend_logs_metadata' FROM "LiteLLM_SpendLogs" """
    with psycopg.connect(URL, autocommit=True) as database:
        expected = ({"anamnesis_request_id": ours, "anamnesis_action": "cut"},)
        assert eventually(lambda: expected in database.execute(query).fetchall(), 60)


def test_each_role_sees_its_share_in_a_browser(company, upstream, page):
    """A team's admin needs LiteLLM's paid licence, so only the tests with custom auth have one."""
    keys = {
        "member": company.key(key_type="llm_api"),
        "viewer": company.key("proxy_admin_viewer", in_team=None),
        "admin": company.key("proxy_admin", in_team=None),
        "outsider": company.key(in_team=None),
    }
    request_id = company.chat(keys["member"]).headers["x-anamnesis-request-id"]
    assert eventually(
        lambda: company.proxy.call("GET", f"/anamnesis/v1/requests/{request_id}", MASTER).is_success
    )
    seen = {
        role: "The client sent" in sign_in(page, company.proxy, key, f"requests/{request_id}")
        for role, key in keys.items()
    }
    assert [role for role in seen if not seen[role]] == ["outsider"]
    assert company.alias in company.proxy.call("GET", "/anamnesis/metrics", keys["viewer"]).text
    writes = {
        role: company.proxy.call("DELETE", "/anamnesis/v1/facts/none", key).is_success
        for role, key in keys.items()
    }
    assert [role for role in writes if writes[role]] == ["admin", "outsider"]
    assert "did not accept" in sign_in(page, company.proxy, "sk-wrong")
