"""The docs say what the code does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from anamnesis_proxy import Settings
from anamnesis_proxy.cli.app import app
from anamnesis_proxy.plugin.metrics import COUNTERS

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
EVERYTHING = "\n".join(PAGES.values())


def snippets(language):
    return re.findall(rf"```{language}\n(.*?)```", EVERYTHING, re.DOTALL)


def test_the_settings_page_has_every_setting_with_its_default():
    rows = re.findall(
        r"^\| `(\w+)` \| (?:`(.+?)` )?\|", PAGES[ROOT / "docs/settings.md"], re.MULTILINE
    )
    fields = Settings.model_fields.items()
    assert dict(rows) == {name: "" if f.default_factory else str(f.default) for name, f in fields}


def test_every_command_and_metric_is_documented():
    commands = typer.main.get_command(app).commands
    assert [
        name for name in commands if not re.search(rf"(`|anamnesis ){name}\b", EVERYTHING)
    ] == []
    assert [name for name in COUNTERS if f"`{name}_total`" not in EVERYTHING] == []


def test_the_sample_configurations_are_valid():
    texts = [*snippets("yaml"), (ROOT / "config/litellm_config.yaml").read_text()]
    sections = [
        c["callback_settings"] for c in map(yaml.safe_load, texts) if "callback_settings" in c
    ]
    assert [Settings.from_config(s["anamnesis"]).teams["support"].budget for s in sections] == [
        8_000
    ] * 3


@pytest.mark.parametrize("program", snippets("python"), ids=lambda program: program.split("\n")[0])
def test_the_python_snippets_run(anamnesis, program):
    assert subprocess.check_output([sys.executable, "-c", program], env=anamnesis.environment)


def test_every_link_leads_somewhere():
    links = [
        (p, link) for p, text in PAGES.items() for link in re.findall(r"\]\(([^)#:]+)[#)]", text)
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
