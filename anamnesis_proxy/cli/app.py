"""All the commands, in the order of the help."""

import typer

from . import editors, explain, facts, lessons, loop, project, proxy, recap, replay, reports, watch

app = typer.Typer(
    help="Working memory for every LLM client behind a LiteLLM proxy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so users' text
)
for group in (
    proxy,
    replay,
    reports,
    explain,
    facts,
    recap,
    lessons,
    watch,
    loop,
    project,
    editors,
):
    app.add_typer(group.app)
