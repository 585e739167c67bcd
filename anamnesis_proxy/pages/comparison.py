"""The page that sets what a model got beside what the client sent: for `replay` and `explain`."""

from collections.abc import Sequence
from pathlib import Path

from ..common.files import write_atomically
from ..reports import telling
from ..reports.replay import Played
from ..reports.texts import Texts
from .charts import Lines
from .rendering import render


def write(
    path: Path,
    texts: Texts,
    conversations: Sequence[tuple[str, Sequence[Sequence[Played]]]],
    budgets: Sequence[str],
    table: Sequence[Sequence[str]],
    remarks: Sequence[str],
) -> None:
    """Each conversation is its name, and its calls at each budget."""
    charts = [
        Lines(
            [c.record.report.tokens_in for c in runs[0]],
            *([c.record.report.tokens_out for c in run] for run in runs),
        )
        for _, runs in conversations
    ]
    calls = [[list(map(_shown, run)) for run in runs] for _, runs in conversations]
    values = {
        "conversations": conversations,
        "budgets": budgets,
        "table": table,
        "remarks": remarks,
    }
    page = render("comparison", charts=charts, data={"texts": texts.all, "calls": calls}, **values)
    write_atomically(path, page.encode(errors="replace"), 0o600)


def _shown(call: Played) -> dict[str, object]:
    report = call.record.report
    told = " ".join([telling.outcome(report), telling.reason(report)])
    return {
        "told": told,
        "tokens": report.tokens_out,
        "missed": call.missed,
        "original": call.original,
        "sent": call.sent,
    }
