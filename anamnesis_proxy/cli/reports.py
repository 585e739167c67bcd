"""Commands for what live traffic saved, and for removing its traces."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ..errors import UserError
from .common import AsJson, counted, open_memory, print_table, say, settings, show

app = typer.Typer()
PANEL = "Proxy"
AnyTeam = Annotated[str, typer.Option("--team", help="A LiteLLM team's id. Without it, everyone.")]


@app.command(rich_help_panel=PANEL)
def stats(
    team: AnyTeam = "", days: Annotated[int, typer.Option(min=1)] = 30, as_json: AsJson = False
) -> None:
    """Show what live traffic saved, by team, model and day, and how much memory there is."""
    from ..reports.figures import dollars, saving, short
    from ..reports.overview import METHOD
    from ..reports.records import Audience, Records

    memory = open_memory(team)
    records = Records(memory.library.database, Audience(memory.scope.owner if team else None), days)
    groups = {
        "team": records.totals("owner"),
        "model": records.totals("model"),
        "day": records.totals("day"),
    }
    counts = memory.counts()
    if as_json:
        return show(groups | {"memory": counts, "method": METHOD}, True, "")
    rows: list[Sequence[object]] = [
        ("", "Requests", "Cuts", "In", "Out", "Without", "With", "Result")
    ]
    for grouping, totals in groups.items():
        rows += [(f"By {grouping}",)] * bool(totals)
        rows += (
            (
                *(
                    f"  {t.name}{' (shadow)' * t.shadow}",
                    t.requests,
                    t.cuts,
                    short(t.tokens_in),
                    short(t.tokens_out),
                ),
                *(
                    dollars(t.cost_without),
                    dollars(t.cost_with),
                    saving(t.cost_without, t.cost_with),
                ),
            )
            for t in totals
        )
    if groups["team"]:
        print_table(rows)
        unmeasured = sum(total.requests - total.measured for total in groups["team"])
        say(
            f"\n{METHOD}"
            + f" {counted(unmeasured, 'request')} had no usage: all estimated." * bool(unmeasured)
        )
    else:
        say(f"No requests in the last {counted(days, 'day')}.")
    return say("Memory: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()) + ".")


@app.command(rich_help_panel=PANEL)
def explain(
    request_id: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="An x-anamnesis-request-id. By default, the latest."),
    ] = None,
    team: AnyTeam = "",
    as_json: AsJson = False,
) -> None:
    """Show what was done to one request, and why. No conversation text is kept to show."""
    from msgspec.structs import asdict

    from ..caller import Caller
    from ..reports.figures import choices_in_force, describe, dollars, saving
    from ..reports.records import Audience, Records
    from ..store.opening import open_store

    audience = Audience(Caller(team=team).owner if team else None)
    if not (records := Records(open_store(settings()), audience).leading_to(request_id)):
        raise UserError(
            f"No request {request_id!r} is on record."
            if request_id
            else "No request is on record yet."
        )
    record, choices = records[-1], choices_in_force(records)
    report, costs = record.report, record.costs
    if as_json:
        return show(
            asdict(record) | {"costs": costs._asdict(), "choices": list(map(asdict, choices))},
            True,
            "",
        )
    usage = "the provider reported no usage, so both are estimates"
    if record.usage:
        usage = (
            f"the provider reported {record.usage.total:,} tokens, {record.usage.cached:,} from"
            " its cache; the other cost is an estimate"
        )
    lines = {
        "Request": (
            f"{report.request_id}: {record.model} for {record.owner}, {record.seconds * 1000:.1f}"
            " ms"
        ),
        "Action": describe(record) + f", limit {report.limit:,}" * bool(report.limit),
        "Tiers": ", ".join(f"{name} {size:,}" for name, size in asdict(report.tiers).items()),
        "Cost": (
            f"{dollars(costs.with_us)} against {dollars(costs.without)}: {saving(*costs)}; {usage}"
        ),
        "Memory": ", ".join(report.memos),
        "Overrun": report.overrun and f"{report.overrun:,} tokens that are never cut",
        "Yielded": report.yielded and counted(report.yielded, "standing instruction"),
        "Fallback": report.fallback,
    }
    say("\n".join(f"{name:<9}{text}" for name, text in lines.items() if text) + "\n")
    print_table(
        [
            ("Setting", "Value", "From"),
            *((name, *found) for name, found in record.settings.items()),
        ],
        False,
    )
    if choices:
        say("\nOf the messages before the last cut, those not listed were evicted.")
        rows = ((f"#{c.message + 1}", c.fate, c.reason, c.intensity or "") for c in choices)
        print_table([("Message", "Shown as", "Why", "Intensity"), *rows], False)
    return None


@app.command(rich_help_panel=PANEL)
def purge(
    team: Annotated[str, typer.Option(help="A team's id.")] = "",
    user: Annotated[str, typer.Option(help="A user's id.")] = "",
    key: Annotated[str, typer.Option(help="A key, or its SHA-256.")] = "",
    local: Annotated[bool, typer.Option("--local", help="The master key's.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    as_json: AsJson = False,
) -> None:
    """Remove one team's, user's or key's ledger rows and reports now. Facts and lessons stay."""
    from ..caller import Caller, key_id
    from ..store import retention
    from ..store.opening import open_store

    if sum(map(bool, (team, user, key, local))) != 1:
        raise UserError("Give one of --team, --user, --key and --local.")
    count = retention.purge(
        open_store(settings()), Caller(team=team, user=user, key=key and key_id(key))
    )
    show({"removed": count}, as_json, f"Removed {counted(count, 'row')}.")
