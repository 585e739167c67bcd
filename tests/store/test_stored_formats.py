"""What a release stored opens whole in every later one. The samples are never made anew."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from anamnesis_proxy import Rewriter, Settings
from anamnesis_proxy.store.opening import FILE_NAME

from ..support import provider

SAMPLES = Path(__file__).parents[1] / "samples"


def restore(number, home):
    home.mkdir()
    with closing(sqlite3.connect(home / FILE_NAME)) as store:
        store.executescript((SAMPLES / f"store-{number}.sql").read_text())
    return json.loads((SAMPLES / f"store-{number}.json").read_text())


def test_a_conversation_of_format_1_goes_on_after_one_cut(tmp_path):
    sample = restore(1, tmp_path / "home")
    rewriter = Rewriter(Settings(home=tmp_path / "home", budget=700, embedder="none"))
    first, again = (rewriter.rewrite(sample["received"], now=sample["time"]) for _ in range(2))
    provider.check("messages", first.body)
    assert (first.report.action, again.report.action, again.body) == ("cut", "append", first.body)


@pytest.mark.parametrize("settings", [{}, {"budget": None, "facts": False}, {"mode": "off"}])
def test_conversations_of_format_3_go_on_with_valid_thinking(tmp_path, settings):
    sample = restore(3, tmp_path / "home")
    for conversation in sample["conversations"]:
        chosen = {"home": tmp_path / "home", "budget": conversation["budget"]} | settings
        body, report = Rewriter(Settings(**chosen)).rewrite(
            conversation["next"], now=sample["time"]
        )
        provider.check("messages", body)
        assert not report.fallback


def test_the_memory_and_reports_of_format_3_are_whole(anamnesis, tmp_path):
    sample = restore(3, tmp_path / "home")
    assert anamnesis("export") == sample["export"]
    assert holds(anamnesis.json("explain"), sample["explain"])
    del sample["stats"]["method"]
    assert holds(anamnesis.json("stats", "--days", 36_500), sample["stats"])


def holds(new, old):
    """A later release may say more."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


def test_the_memory_and_reports_of_format_1_are_whole(anamnesis, tmp_path):
    restore(1, tmp_path / "home")
    assert anamnesis("export") == (SAMPLES / "export-1.jsonl").read_text()
    assert anamnesis.json("explain")["usage"] == {"total": 600, "cached": 100, "written": 400}


def test_an_export_of_format_1_is_taken_in_whole(anamnesis):
    anamnesis("import", SAMPLES / "export-1.jsonl")
    assert anamnesis("export") == (SAMPLES / "export-1.jsonl").read_text()
