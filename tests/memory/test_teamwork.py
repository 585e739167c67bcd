"""Several people and teams in one store."""

import pytest

from anamnesis_proxy import Memory
from anamnesis_proxy.common.errors import UserError
from anamnesis_proxy.config.caller import Caller
from anamnesis_proxy.memory import exchange
from anamnesis_proxy.memory.entries import rules
from anamnesis_proxy.memory.purge import purge
from anamnesis_proxy.store.entries import Content, Scope


@pytest.fixture
def of(memory):
    return lambda team, user="": Memory(memory.library, Scope(f"team:{team}"), author=user)


def test_one_team_is_restored_from_everyones_export_without_the_others(of, memory):
    of("a").remember("port", "1")
    of("b").remember("port", "2")
    of("b").remember("plan", "Secret.")
    lines = exchange.export_lines(memory.entries, memory.entries.owners())
    found = exchange.read_export(b"".join(lines), "all")
    exchange.take_in(of("a"), found, keep_owners=False)
    assert (of("a").get("port").content.text, of("a").get("plan")) == ("1", None)
    with pytest.raises(UserError, match="several owners"):
        exchange.take_in(of("c"), found, keep_owners=False)


def test_a_members_correction_awaits_review_and_reinforces_nothing(of):
    of("a").learn("Old Jinja", "The wrong fix.")
    of("a").propose(rules.lesson(Content("The right fix.", "Old Jinja"), ""))
    assert of("a").lessons(1)[0].reinforced == 1
    assert of("a").decide(of("a").candidates()[0].id, True).content.text == "The right fix."


def test_an_approval_cannot_make_a_pin_too_large(of):
    of("a").remember("rule", "Short.", pinned=True)
    of("a").propose(rules.fact("rule", "Long. " * 2_000, ""))
    with pytest.raises(UserError, match="A pin"):
        of("a").decide(of("a").candidates()[0].id, True)
    assert (of("a").get("rule").content.text, len(of("a").candidates())) == ("Short.", 1)


def test_erasing_a_user_takes_all_their_words_and_no_others(of, memory):
    of("a", "second").remember("port", "5433")
    of("a", "first").remember("port", "5433", pinned=True)
    of("a", "first").learn("Old Jinja", "Pin it.", "The first one's words.")
    of("a", "second").learn("Old Jinja", "Upgrade it.")
    purge(memory.library, Caller(user="first"), with_memory=True)
    assert of("a").get("port").content.text == "5433"
    assert "first one" not in str(memory.entries.find("team:a"))
