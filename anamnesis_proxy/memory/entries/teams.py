"""Finds the team that a person means. Memory and reports go by its id."""

from difflib import get_close_matches

from ...common.errors import UserError
from ...config.caller import Caller
from ...store.names import Names


def team_id(names: Names, name: str) -> str:
    """From an id or an alias. Where we cannot know all the teams, any other name is an id."""
    aliases, is_complete = names.teams()
    if name in aliases:
        return name
    exact = [id_ for id_, alias in aliases.items() if alias == name]
    ids = exact or [id_ for id_, alias in aliases.items() if alias.casefold() == name.casefold()]
    if len(ids) > 1:
        raise UserError(f"Several teams are called {name!r}. Give an id: {', '.join(ids)}.")
    if not ids and is_complete and not names.has_data(Caller(team=name).owner):
        alike = get_close_matches(name, [*aliases, *aliases.values()], 1)
        advice = (
            f"Did you mean {alike[0]!r}?" if alike else "A new one takes a few seconds to show."
        )
        raise UserError(f"The gateway has no team {name!r}. {advice}")
    return ids[0] if ids else name
