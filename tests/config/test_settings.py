from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from anamnesis_proxy import Rewriter, Settings
from anamnesis_proxy.config.caller import Caller
from anamnesis_proxy.config.settings import SettingsError
from anamnesis_proxy.plugin.calibration import Calibration
from anamnesis_proxy.plugin.profiles import Model, _window
from anamnesis_proxy.reports.tariffs import Tariff


def test_each_layer_outranks_the_one_before(monkeypatch, tmp_path):
    section, caller = {"home": tmp_path, "budget": 1_000}, Caller(team="my-team")

    def budget():
        return (
            Rewriter(Settings.from_config(section))
            .policies.resolve(caller, "ollama/x")
            .policy.budget
        )

    assert budget() == 1_000
    monkeypatch.setenv("ANAMNESIS_BUDGET", "2000")
    assert budget() == 2_000
    section["models"] = {"Ollama*": {"budget": 3_000}}
    assert budget() == 3_000
    section["teams"] = {"My-Team": {"budget": 4_000}}
    assert budget() == 4_000
    caller = Caller(team="my-team", metadata=({"budget": 5_000}, None))
    assert budget() == 5_000
    caller = Caller(team="my-team", metadata=({"budget": 5_000}, {"budget": None}))
    assert budget() is None
    monkeypatch.setenv("ANAMNESIS_TEAM_MY_TEAM_BUDGET", "7000")
    assert budget() == 7_000


def test_a_team_does_not_get_the_entry_of_one_that_is_named_alike(rewriter, caplog):
    policies = rewriter(teams={"a-b": {"budget": 1_000}}).policies
    assert policies.resolve(Caller(team="a_b")).policy.budget == 3_000
    assert "teams.a-b does not apply to the team 'a_b'" in caplog.text


def test_a_key_adds_pins_and_changes_nothing_that_is_locked(rewriter):
    def resolved(team, key, headers=None, **settings):
        policies = rewriter(pins=["Operator's."], **settings).policies
        return policies.resolve(Caller(team="t", metadata=(team, key)), headers=headers or {})

    policy = resolved(
        None, {"pins": ["Mine."], "capture": True, "locked": [], "budget": 999}
    ).policy
    assert (policy.pins, policy.capture, policy.budget) == (("Operator's.", "Mine."), False, 999)
    assert resolved(None, {"pins": []}).policy.pins == ("Operator's.",)
    assert not resolved({"locked": []}, {"capture": True}).policy.capture
    headers = {"x-anamnesis-mode": "OFF", "x-anamnesis-budget": "lots"}
    policy, _, ignored, _ = resolved(None, None, headers, locked=["mode"])
    assert (policy.mode, policy.budget, len(ignored)) == ("on", 3_000, 2)


def test_colliding_team_names_keep_their_own_settings(rewriter):
    policies = rewriter(teams={"a-b": {"budget": 1_000}, "a_b": {"budget": 2_000}}).policies
    assert [policies.resolve(Caller(team=t)).policy.budget for t in ("a-b", "a_b", "a.b")] == [
        1_000,
        2_000,
        3_000,
    ]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("budgte: 5", "budgte is not a setting"),
        ("budget: -1", "budget: Input should be greater"),
        ("teams: {a: {home: /x}}", "teams.a.home is not a setting"),
        ("mode: maybe", "mode: Input should be 'on'"),
        ("database_url: mysql://u:hunter2@h", "must start with postgresql://"),
    ],
)
def test_a_wrong_setting_is_named(text, named):
    with pytest.raises(SettingsError, match=named) as error:
        Settings.from_config(yaml.safe_load(text))
    assert "hunter2" not in str(error.value)


def test_values_are_read_as_people_write_them(monkeypatch, rewriter, caplog):
    assert Settings.from_config(yaml.safe_load("mode: off")).mode == "off"
    for name, value in {"MODE": "Shadow", "PINS": "[ops] Be brief.", "SERVICE_HOST": "x"}.items():
        monkeypatch.setenv(f"ANAMNESIS_{name}", value)
    settings = rewriter().settings
    assert (settings.mode, settings.pins) == ("shadow", ("[ops] Be brief.",))
    assert "ANAMNESIS_SERVICE_HOST is not a setting" in caplog.text
    monkeypatch.setenv("ANAMNESIS_TEAM_X_WINDOW", "wide")
    with pytest.raises(SettingsError, match=r"ANAMNESIS_TEAM_X_\*: window"):
        rewriter()


def test_the_window_is_the_real_one(upstream):
    def window(info=None, **params):
        params = {"model": "ollama_chat/llama3", "api_base": upstream.url} | params
        return _window({"litellm_params": params, "model_info": info})

    assert window() is None  # LiteLLM's map has its trained maximum
    upstream.loaded = [{"name": "llama3:latest", "context_length": 4_096}]
    assert window() == 4_096
    assert window({"max_input_tokens": 6_000}) == 6_000
    assert window({"max_input_tokens": 6_000}, num_ctx=7_000) == 7_000
    assert window(model="openai/gpt-4o") == 128_000


def test_a_low_count_is_believed_only_at_two_sizes():
    calibration = Calibration()
    calibration.observe(5_000, 4_000)
    assert calibration.ratio == 1
    calibration.observe(10_000, 8_000)
    assert calibration.ratio == 0.8


def test_an_idle_ollama_model_is_loaded_once_to_learn_its_window(upstream):
    upstream.installed = [{"name": "llama3:latest", "context_length": 4_096}]
    model = Model({"": Tariff.of("ollama_chat/llama3")}, in_ollama=(upstream.url, "llama3"))
    assert (model.profile({"num_ctx": 999}).window, upstream.bodies) == (999, [])
    with ThreadPoolExecutor() as threads:
        assert 4_096 in [profile.window for profile in threads.map(model.profile, [{}] * 8)]
    assert upstream.bodies == [{"model": "llama3"}]


def test_a_misspelt_section_stops_start_up():
    with pytest.raises(SettingsError, match="anamnesys must be named anamnesis"):
        Settings.from_gateway({"otel": {}, "anamnesys": {"mode": "shadow"}})
