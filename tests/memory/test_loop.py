"""From a mistake to a lesson, and from a lesson to a rule."""

import sys

import pytest

from anamnesis_proxy import Memory, Settings

from ..support.client import Client, readable
from ..support.files import write

DENIED = "Exit code 1\nerror: /srv/{}/cache.db: Permission denied (token sk-" + "a1" * 15 + ")"


def python(program):
    return "--", sys.executable, "-c", program


def test_watch_and_eval_pass_the_command_through_and_notice_a_recovery(anamnesis):
    done = anamnesis.run("watch", *python("import sys; print('out'); sys.exit(7)"), code=7)
    assert done.stdout == b"out\n"
    anamnesis("init")
    check = python("import os; os.path.exists('mended') or exit('not mended')")
    assert b"not mended" in anamnesis.run("eval", *check, code=1).stderr
    write(anamnesis.folder, {"mended": ""})
    assert [b"failing to passing" in anamnesis.run("eval", *check).stderr for _ in range(2)] == [
        True,
        False,
    ]
    anamnesis.run("watch", "--", "no-such-program", code=127)
    anamnesis("note", "tried", "twice")
    assert [event["kind"] for event in anamnesis.json("reflect")["events"]] == [
        "failure",
        "recovery",
        "failure",
        "note",
    ]


def start_repository(anamnesis):
    anamnesis.git("init")
    anamnesis.git("config", "user.name", "Test")
    anamnesis.git("config", "user.email", "test@example.com")


def test_apply_commits_its_rule_alone_and_rollback_takes_it_out(anamnesis):
    start_repository(anamnesis)
    write(anamnesis.folder, {"AGENTS.md": "# Rules\n"})
    anamnesis.git("add", ".")
    anamnesis.git("commit", "-m", "first")
    anamnesis("init")
    for title in ("Forgot await", "Noise"):
        anamnesis("learn", "--title", title, "--fix", "Await it")
    anamnesis("reflect")
    ids = {proposal["title"]: proposal["id"] for proposal in anamnesis.json("review")}
    write(anamnesis.folder, {"staged.txt": "x", "AGENTS.md": "# Rules\nMy own draft.\n"})
    anamnesis.git("add", "staged.txt")
    status = anamnesis.git("status", "--short")

    anamnesis("apply", ids["Forgot await"])
    anamnesis("reject", ids["Noise"])
    commit = anamnesis.git("show")
    assert ("+- Forgot await: Await it." in commit, "staged" in commit, "draft" in commit) == (
        True,
        False,
        False,
    )
    assert anamnesis.git("status", "--short") == status
    assert "is pending" in anamnesis.error("apply", ids["Noise"])

    anamnesis("rollback")
    assert anamnesis.git("show", "HEAD:AGENTS.md") == "# Rules\n"
    assert (anamnesis.folder / "AGENTS.md").read_text() == "# Rules\nMy own draft.\n"
    assert anamnesis.json("reflect")["proposals"] == anamnesis.json("review") == []


def apply_a_rule(anamnesis):
    anamnesis("init")
    anamnesis("learn", "--title", "Forgot await", "--fix", "Await it")
    anamnesis("reflect")
    anamnesis("apply", anamnesis.json("review")[0]["id"])
    return anamnesis.folder / "AGENTS.md"


def test_rollback_acts_on_the_rules_branch_and_leaves_no_empty_file(anamnesis):
    start_repository(anamnesis)
    anamnesis.git("commit", "--allow-empty", "-m", "first")
    anamnesis.git("switch", "-c", "feature")
    file = apply_a_rule(anamnesis)
    anamnesis.git("switch", "-")
    assert "on this branch" in anamnesis.error("rollback")
    anamnesis.git("switch", "feature")
    anamnesis("rollback")
    assert (anamnesis.git("ls-files"), file.exists()) == ("", False)


def test_an_ignored_agents_file_is_not_committed_and_its_lines_stay_apart(anamnesis):
    start_repository(anamnesis)
    write(anamnesis.folder, {".gitignore": "AGENTS.md", "AGENTS.md": "- Use tabs"})
    file = apply_a_rule(anamnesis)
    assert ("Await it" in file.read_text(), anamnesis.git("ls-files")) == (True, "")
    file.write_text(f"{file.read_text()}- Never push\n")
    anamnesis("rollback")
    assert file.read_text() == "- Use tabs\n- Never push\n"


def recovery(dialect, name, error=DENIED):
    client = Client(dialect).ask(f"Build {name}.")
    client.call(("Bash", {"command": "make build 2>&1 | tail"}, error.format(name)))
    client.call(("Bash", {"command": "mkdir -p ~/.cache/build"}, ""))
    return client.call(("Bash", {"command": "make build"}, "Built."))


def test_a_recovery_in_traffic_becomes_a_lesson_only_by_approval(
    send, rewriter, anamnesis, tmp_path, dialect
):
    def play(client):
        worker = rewriter(home=tmp_path / "home", capture=True)
        body = send(client, worker, team="t").body
        worker.jobs.finish()
        return readable(body)

    first = recovery(dialect, "one")
    play(first)
    play(first.say("Done.").ask("Thanks."))
    assert "[#lesson" not in play(recovery(dialect, "two"))
    assert anamnesis.json("review") == []
    (candidate,) = anamnesis.json("review", "--team", "t")
    assert all(
        text in candidate["text"] for text in ("(×2)", "run `mkdir -p ~/.cache/build`", "[secret]")
    )
    assert not any(b"a1a1" in path.read_bytes() for path in (tmp_path / "home").iterdir())

    anamnesis("apply", candidate["id"], "--team", "t")
    failing = (
        Client(dialect).ask("Go.").call(("Bash", {"command": "make build"}, DENIED.format("x")))
    )
    assert "mkdir -p ~/.cache/build" in play(failing)


@pytest.mark.parametrize(
    ("capture", "error"), [(False, DENIED), (True, "Exit code 1\na.go:3: undefined: x")]
)
def test_nothing_is_captured_by_default_or_from_a_mere_slip(
    send, rewriter, tmp_path, capture, error
):
    worker = rewriter(capture=capture)
    send(recovery("chat", "one", error), worker)
    worker.jobs.finish()
    assert Memory.open(Settings(home=tmp_path)).candidates() == []
