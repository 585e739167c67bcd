"""The command that tells what was done to one live request."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import UserError
from ..common.words import counted
from .common import AnyTeam, AsJson, check_page, open_memory, print_json, print_table, say

if TYPE_CHECKING:
    from ..memory.retrieval.library import Library
    from ..reports.records import Record

app = typer.Typer()
EXACT = "This is the text that the model got, before any guardrail changed what memory added."
REPLAYED = (
    "The log does not hold this request just as the client sent it. So this is the log's nearest"
    " call, replayed with the same budget: the model got something much like it."
)


@app.command(rich_help_panel="Proxy")
def explain(
    request_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="Our id, or LiteLLM's call id. By default, the latest."
        ),
    ] = None,
    log: Annotated[
        Path | None, typer.Option(exists=True, help="The client's log, to show the text from.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="With --log: write both texts side by side.")
    ] = None,
    team: AnyTeam = "",
    as_json: AsJson = False,
) -> None:
    """Show what was done to one request, and why. Its text is only in the client's own log."""
    from ..reports.records import Records, explained
    from ..store.requests import Filter

    check_page(html)
    if html and not log:
        raise UserError("The proxy keeps no text, so --html needs the client's --log.")
    memory = open_memory(team, "")
    wanted = Filter(memory.scope.owner if team else None)
    if not (records := Records(memory.library.database, wanted).leading_to(request_id)):
        which = f" {request_id!r}" if request_id else ""
        raise UserError(f"No request{which} is on record.")
    if log:
        _show_text(memory.library, records[-1], log, html)
    elif as_json:
        print_json(explained(records))
    else:
        _tell(records)


def _tell(records: list["Record"]) -> None:
    from ..reports import telling

    say("".join(f"{name:<9}{text}\n" for name, text in _summary(records[-1]).items() if text))
    origins = ((name, *found) for name, found in records[-1].settings.items())
    print_table([("Setting", "Value", "From"), *origins], figures=False)
    if fates := telling.fates(records):
        say(" ")
        rows = (
            (f"{first} to {last}" if last > first else first, authors, telling.FATES[fate], why)
            for first, last, authors, fate, why in fates
        )
        print_table([("Messages", "From", "Shown as", "Why"), *rows], figures=False)


def _show_text(library: "Library", record: "Record", log: Path, html: Path | None) -> None:
    from ..logs.reading import read_log
    from ..pages import comparison
    from ..reports import resending
    from ..reports.playlist import prepare
    from ..reports.texts import Texts

    texts, playlists = Texts(), [prepare(transcript, None) for transcript in read_log(log)]
    exact = resending.exactly(library, record, playlists, texts)
    call, how = (
        (exact, EXACT) if exact else (resending.replayed(record, playlists, texts), REPLAYED)
    )
    say(how, err=True)
    if html:
        comparison.write(
            html,
            texts,
            [(log.name, [[call]])],
            [str(resending.budget_of(record) or "default")],
            [],
            [how],
        )
        say(f"Wrote {html}.", err=True)
    else:
        messages = (message for start, end in call.sent for message in texts.all[start:end])
        say("\n\n".join(f"── {role} ──\n{text}" for role, text in messages))


def _summary(record: "Record") -> dict[str, object]:
    from msgspec.structs import asdict

    from ..reports import telling
    from ..reports.figures import dollars, saving

    report, costs = record.report, record.costs
    basis = "the provider reported no usage, so both are estimates"
    if usage := record.usage:
        basis = f"the provider reported {usage.total:,} tokens, {usage.cached:,} from its cache"
        basis += "; the other cost is an estimate"
    milliseconds, (unpaid, paid) = 1_000 * record.seconds, map(dollars, costs)
    cost = f"{paid} against {unpaid}: {saving(*costs, report.action == 'shadow')}; {basis}"
    return {
        "Request": f"{report.request_id}: {record.model} for {record.owner}, {milliseconds:.1f} ms",
        "Call id": record.call_id,
        "Action": f"{report.action}. {telling.outcome(report)} {telling.reason(report)}",
        "Limit": report.limit and counted(report.limit, "token"),
        "Tiers": ", ".join(f"{name} {size:,}" for name, size in asdict(report.tiers).items()),
        "Cost": cost if record.answered else "none: no provider answered it",
        "Holdout": report.trial and ("left alone" if report.held_out else "in the rewritten group"),
        "Memory": ", ".join(report.memory_items),
        "Overrun": report.overrun and f"{report.overrun:,} tokens that are never cut",
        "Yielded": report.yielded and counted(report.yielded, "standing instruction"),
        "Fallback": report.fallback,
    }
