"""Commands for lessons."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from .common import AsJson, Project, Team, note_unknown_team, open_memory, say, show

if TYPE_CHECKING:
    from ..store.entries import Entry

app = typer.Typer()
PANEL = "Lessons"


@app.command(rich_help_panel=PANEL)
def start(team: Team = "", project: Project = None, as_json: AsJson = False) -> None:
    """Print the lesson index for a session's start. Its size is fixed."""
    from ..editors.hooks import lesson_index
    from ..memory.entries.wording import START_LESSONS

    memory = open_memory(team, project)
    top = [_fields(lesson) for lesson in memory.lessons(START_LESSONS)]
    show({"lessons": memory.counts()["lessons"], "top": top}, as_json, lesson_index(memory))


@app.command(rich_help_panel=PANEL)
def recall(
    topic: list[str],
    limit: Annotated[int, typer.Option("--limit", "-k", min=1)] = 5,
    team: Team = "",
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Find the lessons on a topic, ranked by match and by reinforcement."""
    from ..memory.entries.wording import described

    lessons = open_memory(team, project).recall(" ".join(topic), limit)
    text = "\n\n".join(map(described, lessons))
    show(list(map(_fields, lessons)), as_json, text or "No lessons match.")


@app.command(rich_help_panel=PANEL)
def lessons(team: Team = "", project: Project = None, as_json: AsJson = False) -> None:
    """List all the lessons, the most reinforced first."""
    from ..memory.entries.wording import described

    found = open_memory(team, project).lessons(sys.maxsize)
    text = "\n\n".join(map(described, found))
    show(
        list(map(_fields, found)),
        as_json,
        text or "No lessons yet. Record one with `anamnesis learn`.",
    )


@app.command(rich_help_panel=PANEL)
def learn(
    title: Annotated[str, typer.Option(help="The same title again reinforces the lesson.")],
    fix: Annotated[str, typer.Option(help="What to do.")],
    problem: Annotated[
        str, typer.Option(help="What went wrong, best with the error's words.")
    ] = "",
    tags: Annotated[str, typer.Option(help="Separated by commas.")] = "",
    evidence: Annotated[str, typer.Option(help="The command or test that shows it.")] = "",
    team: Team = "",
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Record a lesson."""
    from ..memory.entries import rules

    memory = open_memory(team, project)
    lesson = memory.learn(title, fix, problem, rules.tags(tags), evidence)
    note_unknown_team(memory)
    verb = f"Reinforced (×{lesson.reinforced})" if lesson.reinforced > 1 else "Learned"
    show(_fields(lesson), as_json, f"{verb}: {lesson.content.title}")


@app.command(rich_help_panel=PANEL)
def digest(team: Team = "", project: Project = None, as_json: AsJson = False) -> None:
    """Print the most reinforced lessons. In a project, also write .anamnesis/LEARNINGS.md."""
    from ..common.files import write_atomically
    from ..memory.entries.wording import DIGEST_LESSONS, lesson_digest
    from ..memory.project.workspace import DIGEST

    memory = open_memory(team, project)
    lessons = memory.lessons(DIGEST_LESSONS)
    show(list(map(_fields, lessons)), as_json, text := lesson_digest(lessons))
    if memory.workspace:
        write_atomically(path := memory.workspace.path(DIGEST), text)
        say(f"Wrote {path}.", err=True)


def _fields(lesson: "Entry") -> dict[str, object]:
    content = lesson.content
    fields = {name: getattr(content, name) for name in ("title", "problem", "tags", "evidence")}
    return fields | {"fix": content.text, "reinforced": lesson.reinforced}
