"""Commands for editors, and for looking after an installation."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import UserError
from .common import AsJson, Project, Team, Yes, say, settings, show

if TYPE_CHECKING:
    from ..editors.wiring import Change

app = typer.Typer()
PANEL = "Set-up"
Remote = Annotated[
    str | None, typer.Option(metavar="URL", help="Use the memory of your team's proxy.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")]


@app.command(rich_help_panel=PANEL)
def wire(remote: Remote = None, yes: Yes = False, dry_run: DryRun = False) -> None:
    """Add the MCP server and the hooks to the editors on this machine. It asks first."""
    from ..common.files import write_atomically
    from ..editors import wiring
    from ..editors.link import KEY_VARIABLE, Link

    current = settings()
    link = Link(remote, current.home) if remote else None
    changes = wiring.plan(current, link.url if link else None)
    if _make(changes, yes, dry_run):
        current.home.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(current.home / wiring.REMOTE_FILE, link.url if link else "", 0o600)
        if link and not link.keep_key():
            say(f"The editors need your key: set {KEY_VARIABLE}, and run this again.")
        if current.database_url and not link:  # it may hold a password, so no settings file gets it
            say("Start the editors with ANAMNESIS_DATABASE_URL set, or wire them with --remote.")
        clients = dict.fromkeys(change.target.client for change in changes if not change.problem)
        trust = " Codex runs new hooks once you have trusted them with /hooks."
        say(f"Restart {', '.join(clients)}.{trust * ('Codex' in clients)}" * bool(clients))
    _refuse(changes)


@app.command(rich_help_panel=PANEL)
def unwire(yes: Yes = False, dry_run: DryRun = False) -> None:
    """Take back what `wire` added to the editors and to this project, and nothing else."""
    from ..editors import wiring
    from ..editors.link import Link

    current = settings()
    changes = wiring.plan(current, None, undo=True)
    if _make(changes, yes, dry_run) and (remote := wiring.wired_remote(current)):
        Link(remote, current.home).key_file.unlink(missing_ok=True)
        (current.home / wiring.REMOTE_FILE).unlink()
    _refuse(changes)


@app.command(rich_help_panel=PANEL)
def mcp(
    http: Annotated[bool, typer.Option("--http", help="Serve on loopback, with a token.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 4010,
    folder: Annotated[Path, typer.Option(help="A folder of the project.")] = Path(),
    remote: Remote = None,
    team: Team = "",
    project: Project = None,
) -> None:
    """Run the MCP server, by default over stdio."""
    from ..common.files import kept_secret
    from ..editors import local
    from ..editors.link import Link
    from ..memory.memory import Memory

    current = settings()
    memory = Memory.open(current, team, project, folder)
    link = Link(remote, current.home, memory.scope.project) if remote else None
    server = local.Bridge(link) if link else local.local_server(memory, folder)
    if not http:
        return server.run()
    token = kept_secret(path := current.home / "mcp.token")
    say(f"MCP at http://127.0.0.1:{port}/mcp. Its bearer token is in {path}.", err=True)
    return local.serve_http(server, port, token)


@app.command(rich_help_panel=PANEL)
def hook(event: str, remote: Remote = None) -> None:
    """Answer an editor's hook, such as SessionStart. `wire` sets this up."""
    from ..editors.hook_command import run

    run([event, *(["--remote", remote] if remote else [])])


@app.command(rich_help_panel=PANEL)
def doctor(
    url: Annotated[str | None, typer.Option(help="The proxy, if it is not the local one.")] = None,
    model: Annotated[str | None, typer.Option(help="Have this model quote a probe fact.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the store, the embedder, the wiring and the proxy."""
    from ..editors.doctor import checks
    from ..serving import background

    local = background.find(settings().home)
    done = list(checks(settings(), url, model, local.url if local else "http://127.0.0.1:4000"))
    lines = (f"{check.result:<7}{check.name}: {check.detail}" for check in done)
    show([check._asdict() for check in done], as_json, lines)
    raise typer.Exit(any(check.result == "failed" for check in done))


@app.command(rich_help_panel=PANEL)
def upgrade(yes: Yes = False) -> None:
    """Bring the store and the editors' wiring up to this version."""
    from ..editors import wiring
    from ..store.database import connect
    from ..store.opening import open_store

    current = settings()
    connect(database := open_store(current))
    database.compact()
    say(f"The store is up to date: {database.name}")
    changes = [c for c in wiring.plan(current, wiring.wired_remote(current)) if c.is_wired]
    _make(changes, yes, dry_run=False)
    say(
        "To update the package: `git pull` in a checkout, or `uv tool upgrade anamnesis-proxy`."
        " Then run this again."
    )


@app.command(rich_help_panel=PANEL)
def version(as_json: AsJson = False) -> None:
    """Print the version."""
    from importlib.metadata import version

    number = version("anamnesis-proxy")
    show({"version": number}, as_json, f"anamnesis-proxy {number}")


def _make(changes: list["Change"], yes: bool, dry_run: bool) -> bool:
    """Show the changes, and make them unless the user says no."""
    needed = [change for change in changes if change.after != change.before]
    for change in needed:
        say(f"{change.target.client}: {change.target.path}\n{change.diff()}\n")
    if not needed:
        say("No editor's settings need changing." if changes else "No editor to wire was found.")
    if dry_run or not changes:
        return False
    if needed and not yes:
        typer.confirm("Make these changes?", abort=True)
    for change in needed:
        change.make()
    return True


def _refuse(changes: list["Change"]) -> None:
    if problems := [f"{c.target.path} was left alone: {c.problem}." for c in changes if c.problem]:
        raise UserError("\n".join(problems))
