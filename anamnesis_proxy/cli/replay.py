"""The command that shows what we would have done to saved conversations."""

import time
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import UserError
from ..common.words import counted
from .common import AsJson, Yes, check_page, print_json, print_table, say

if TYPE_CHECKING:
    from ..logs.transcript import Log
    from ..reports.playlist import Playlist
    from ..reports.replay import Run

app = typer.Typer()
USUAL_BUDGETS, OFFERED_LOGS = (0, 32_000, 16_000), 10


@app.command(rich_help_panel="Proxy")
def replay(
    files: Annotated[list[Path] | None, typer.Argument(exists=True)] = None,
    budget: Annotated[
        list[int] | None, typer.Option(min=0, help="Repeat it to compare. 0 is the default.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Whose prices to use, if not the file's model.")
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write a page of each call's text. It quotes the logs."),
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Show what we would save on your own logs. It needs no key, and leaves the store alone."""
    from rich.console import Console
    from rich.progress import Progress

    from ..logs.transcript import Log
    from ..reports.replay import play, recommended
    from ..reports.tariffs import Tariff
    from ..reports.texts import Texts

    check_page(html)
    if any(0 < size < 256 for size in budget or ()):
        raise UserError("A budget is at least 256 tokens, or 0 for the default.")
    if model and not Tariff.of(model).prices.fresh:
        raise UserError(f"LiteLLM's map has no price for {model!r}.")
    conversations = _read(
        list(map(Log.at, files)) if files else _offered(yes), model, skips=not files
    )
    budgets = list(dict.fromkeys(budget or USUAL_BUDGETS))
    texts = Texts() if html else None
    with Progress(console=Console(stderr=True), transient=True) as progress:
        calls = sum(len(conversation.steps) for conversation in conversations)
        task = progress.add_task("Replaying", total=calls * len(budgets))
        runs = [
            play(conversations, size or None, lambda: progress.advance(task), texts)
            for size in budgets
        ]

    best = recommended(runs)
    table, remarks = _table(runs), _remarks(conversations, best)
    if as_json:
        choice = {"budget": best.budget} if best else None
        summaries = [run.summary() for run in runs]
        print_json({"runs": summaries, "recommended": choice, "remarks": remarks})
    else:
        print_table(table)
        say("\n" + "\n".join(remarks))
    if html and texts:
        from ..pages import comparison

        played = [
            (each.transcript.name, [run.calls[n] for run in runs])
            for n, each in enumerate(conversations)
        ]
        comparison.write(html, texts, played, list(map(_budget, runs)), table, remarks)
        say(f"Wrote {html}.", err=True)


def _offered(yes: bool) -> list["Log"]:
    from ..logs.finding import usual_logs

    if not (logs := list(islice(usual_logs(), OFFERED_LOGS))):
        raise UserError(
            "No client's logs were found in their usual folders. Name a file to replay."
        )
    say(
        "\n".join(f"{time.ctime(log.modified)}  {log.path} {log.session}" for log in logs),
        err=True,
    )
    if not yes:
        typer.confirm("Replay these, the newest logs?", default=True, abort=True, err=True)
    return logs


def _read(logs: list["Log"], model: str | None, skips: bool) -> list["Playlist"]:
    from ..logs.reading import read_log
    from ..reports.playlist import prepare

    conversations = []
    for log in logs:
        try:
            conversations += [prepare(each, model) for each in read_log(log.path, log.session)]
        except UserError as error:
            if not skips:
                raise
            say(f"Skipped {error}", err=True)
    if not conversations:
        raise UserError("None of these logs holds a conversation.")
    return conversations


def _table(runs: list["Run"]) -> list[tuple[str, ...]]:
    from ..reports.figures import dollars, saving, short

    rows: list[tuple[str, ...]] = [
        ("Budget", "Tokens in", "Out", "Without", "With", "Result", "Cuts", "Missed", "Words")
    ]
    for run in runs:
        total = run.summary()
        costs = total.cost_without, total.cost_with
        rows.append((
            _budget(run), short(total.tokens_in), short(total.tokens_out), *map(dollars, costs),
            saving(*costs), str(total.cuts), f"{run.miss_rate:.1%}", f"{run.words_kept:.1%}",
        ))  # fmt: skip
    return rows


def _remarks(conversations: list["Playlist"], best: "Run | None") -> list[str]:
    from ..reports.replay import ENOUGH_WORDS, TOLERABLE_MISSES

    advice = "These conversations are too short for these budgets to save anything worth having."
    if best:
        setting = f"budget: {best.budget}" if best.budget else "the default settings"
        outcome = f"It saves {best.saving:.0%}, and misses in {best.miss_rate:.1%} of calls."
        advice = f"Recommended: {setting}. {outcome}"
        if best.miss_rate > TOLERABLE_MISSES or best.words_kept < ENOUGH_WORDS:
            limits = f"misses in at most {TOLERABLE_MISSES:.0%} of calls"
            limits += f" and keeps {ENOUGH_WORDS:.0%} of your words"
            advice = f"No budget saves money, {limits}. The closest is {setting}. {outcome}"
    models = ", ".join(dict.fromkeys(conversation.tariff.model for conversation in conversations))
    calls = counted(sum(len(conversation.steps) for conversation in conversations), "call")
    method = f"Input costs of {calls}, at the cache prices of {models}."
    metered = [bool(conversation.transcript.usage) for conversation in conversations]
    if any(metered):
        method += " Without us, they are the logs' own usage; with us, an estimate."
    if not all(metered):
        method += (
            " Where a file has no usage, both are estimates that lack the client's tools, so the"
            " share saved is too high."
        )
    if not all(conversation.is_priced for conversation in conversations):
        method += " Where a file names no priced model, one is assumed; --model sets it."
    return [
        advice,
        method,
        "Cuts: how often old messages were replaced by a digest.",
        "Missed: the call used a name, or edited a line, that we had left out.",
        "Words: the share of what you typed or answered that the model still got, over all calls.",
    ]


def _budget(run: "Run") -> str:
    return f"{run.budget:,}" if run.budget else "default"
