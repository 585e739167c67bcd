"""Commands for what live traffic saved, and for removing its traces."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import UserError
from ..common.words import counted
from .common import (
    AnyTeam,
    AsJson,
    Unasked,
    open_memory,
    print_json,
    print_table,
    say,
    settings,
    show,
)

if TYPE_CHECKING:
    from ..reports.comparison import Comparison
    from ..reports.records import Total

app = typer.Typer()
PANEL = "Proxy"


@app.command(rich_help_panel=PANEL)
def stats(
    team: AnyTeam = "", days: Annotated[int, typer.Option(min=1)] = 30, as_json: AsJson = False
) -> None:
    """Show what live traffic saved, by team, model and day, and how much memory there is."""
    from ..reports.costs import METHOD
    from ..reports.records import Records, day_of
    from ..store.requests import Filter

    memory = open_memory(team)
    wanted = Filter(
        memory.scope.owner if team else None, first_day=day_of(time.time() - days * 86_400)
    )
    records = Records(memory.library.database, wanted)
    groups = records.totals()
    counts, comparison = memory.counts(), records.comparison()
    if as_json:
        return print_json(groups | {"holdout": comparison, "memory": counts, "method": METHOD})
    if groups["team"]:
        print_table(list(_rows(groups)))
        say(f"\n{METHOD}")
        if unanswered := sum(total.requests - total.answered for total in groups["team"]):
            say(f"Not priced: {counted(unanswered, 'request')} that no provider answered.")
        if passed := sum(total.passed for total in groups["team"]):
            say(f"Passed by unread: {counted(passed, 'request')}. Each has a header that says why.")
        if failed := sum(total.failed for total in groups["team"]):
            say(f"Served without the store, or after an error: {counted(failed, 'request')}.")
        if unmeasured := sum(total.answered - total.measured for total in groups["team"]):
            say(f"{counted(unmeasured, 'request')} had no usage: all estimated.")
        if comparison:
            _show_comparison(comparison)
    else:
        say(f"No requests in the last {counted(days, 'day')}.")
    return say("Memory: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()) + ".")


@app.command(rich_help_panel=PANEL)
def purge(
    team: Annotated[str, typer.Option(help="A team's id or alias.")] = "",
    user: Annotated[str, typer.Option(help="A user's id.")] = "",
    key: Annotated[str, typer.Option(help="A key, or its SHA-256.")] = "",
    local: Annotated[bool, typer.Option("--local", help="The master key's.")] = False,
    memory: Annotated[
        bool | None,
        typer.Option(
            "--memory/--keep-memory",
            help="Their entries too. By default, a user's.",
        ),
    ] = None,
    yes: Unasked = False,
    as_json: AsJson = False,
) -> None:
    """Erase one team's, user's or key's ledger rows, reports and metrics, and a user's entries."""
    from ..config.caller import Caller, key_id
    from ..memory.purge import purge
    from ..memory.retrieval.library import Library

    if sum(map(bool, (team, user, key, local))) != 1:
        raise UserError("Give one of --team, --user, --key and --local.")
    library = Library(settings())
    caller = Caller(team=team and library.team_id(team), user=user, key=key and key_id(key))
    done = purge(library, caller, bool(user) if memory is None else memory)
    removed = f"{counted(done.removed, 'row')}, and {counted(done.entries, 'entry', 'entries')}"
    show(done._asdict(), as_json, f"Removed {removed} of memory.")


def _rows(groups: dict[str, list["Total"]]) -> Iterator[tuple[object, ...]]:
    from ..reports.figures import dollars, saving, short

    yield "", "Requests", "Cuts", "In", "Out", "Without", "With", "Result"
    for grouping, totals in groups.items():
        yield (f"By {grouping}",)
        for total in totals:
            name = f"  {total.alias or total.name.removeprefix('team:')}"
            name += " (shadow)" if total.shadow else ""
            tokens = map(short, (total.tokens_in, total.tokens_out))
            costs = total.cost_without, total.cost_with
            yield (
                name,
                total.requests,
                total.cuts,
                *tokens,
                *map(dollars, costs),
                saving(*costs, total.shadow),
            )


def _show_comparison(comparison: "Comparison") -> None:
    from ..reports.comparison import CONFIDENCE, FEWEST
    from ..reports.figures import dollars

    groups = f"{counted(comparison.rewritten, 'conversation')} rewritten, {comparison.held_out:,}"
    say(f"\nHoldout: {groups} left alone. Spend is the gateway's own, with output.")
    rows = [("For each conversation", "With us", "Without", f"Difference ({CONFIDENCE:.0%})", "")]
    for name, found in comparison.measures.items():
        worded = dollars if name == "spend" else "{:.1f}".format
        interval = " to ".join(map(worded, found.interval or ()))
        means = worded(found.rewritten), worded(found.held_out)
        rows.append((name.replace("_", " "), *means, interval, found.verdict))
    print_table(rows)
    if not comparison.enough_data:
        say(f"Too little data: each group needs {FEWEST} conversations.")
