"""The commands for memory, run as a user runs them."""

import copy
import json
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anamnesis_proxy import Rewriter, Settings
from anamnesis_proxy.memory.entries import rules
from anamnesis_proxy.memory.project.workspace import Workspace
from anamnesis_proxy.store import derived

from ..support.client import Client, readable
from ..support.command import Command
from ..support.files import contents, write


def test_facts_and_lessons_from_the_command_line(anamnesis):
    text = b"\xef\xbb\xbfline one\r\nport 5433\0\x1b[2J"
    anamnesis("remember", "db/port", "-", stdin=text)
    assert anamnesis.run("get", "db/port").stdout == text
    assert "\x1b" not in anamnesis("search", "5433")
    assert anamnesis.json("keys", "db") == ["manual::db/port"]
    assert anamnesis.json("keys", "--team", "other") == []
    assert "no fact 'nope'" in anamnesis.error("get", "nope")
    anamnesis("learn", "--title", "Forgot await", "--fix", "Await it", "--tags", "async, tests")
    assert anamnesis.json("recall", "async", "code")[0]["tags"] == ["async", "tests"]
    assert "Forgot await" in anamnesis("start")
    assert "## Forgot await" in anamnesis("digest")
    assert anamnesis.json("forget", "--prefix", "db/") == {"forgotten": 1}


def test_ingest_takes_what_it_should_and_redoes_only_what_changed(tmp_path):
    anamnesis = Command(tmp_path / "home", tmp_path / "build" / "project")
    long_file = "filler line\n" * 900 + "def compute_fare(zone):\n" + "filler line\n" * 900
    write(tmp_path, {"outside.txt": "outside"})
    write(anamnesis.folder, {
        ".gitignore": "\ufeff*.log\r\nout/\r\n", "a.log": "x", "out/b.txt": "x",
        "src/.gitignore": "!keep.log\nlocal.py", "src/keep.log": "kept", "src/local.py": "x",
        "src/fares.py": long_file, "my notes.md": "notes", "logo.png": b"\x89PNG\0", ".env": "A=1",
        "aws.py": "KEY = 'AKIA" + "IOSFODNN7EXAMPLE'", "db.yaml": "password: s3cr3tpassw0rd",
    })  # fmt: skip
    (anamnesis.folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    (anamnesis.folder / "up").symlink_to(tmp_path)
    anamnesis("init")
    taken = [".gitignore", "my notes.md", "src/.gitignore", "src/fares.py", "src/keep.log"]
    assert anamnesis.json("keys") == [f"project::{name}" for name in taken]
    assert anamnesis.json("search", "compute_fare")[0]["passage"].count("\n") == 2
    assert anamnesis("get", "my notes.md") == "notes"

    anamnesis("remember", "src/keep.log", "mine")
    (anamnesis.folder / "src/keep.log").unlink()
    write(anamnesis.folder, {"my notes.md": "new notes"})
    done = anamnesis.json("ingest")
    assert [done[key] for key in ("added", "updated", "unchanged", "removed")] == [0, 1, 3, 1]
    assert (anamnesis("get", "src/keep.log"), anamnesis.json("search", "kept")) == ("mine", [])


def test_two_branches_merge_and_a_clone_takes_both_in(anamnesis, tmp_path):
    anamnesis.git("init")
    anamnesis("init")
    for branch in ("main", "one", "two"):
        anamnesis.git("checkout", "-B", branch, *["main"] * (branch != "main"))
        anamnesis("remember", branch, f"From {branch}.")
        anamnesis("learn", "--title", f"Lesson {branch}", "--fix", "Fix it.")
        anamnesis.git("add", "-A")
        anamnesis.git("commit", "-m", branch)
    anamnesis.git("merge", "one", "-m", "merge")
    anamnesis.git("clone", ".", str(tmp_path / "clone"))
    clone = Command(tmp_path / "other home", tmp_path / "clone")
    clone("init")
    assert sorted(clone.json("keys")) == ["manual::main", "manual::one", "manual::two"]
    assert clone.json("start")["lessons"] == 3

    facts = clone.folder / ".anamnesis" / "facts"
    next(facts.glob("one-*")).unlink()
    write(facts, {"mine.YML": "\ufeffKey: port\r\n\r\ntext: 5433\r\npinned: True\r\n"})
    clone("init")
    assert (clone.json("get", "one")["status"], clone("get", "port")) == ("deprecated", "5433")
    clone("forget", "port")
    assert not (facts / "mine.YML").exists()
    write(facts, {"bad.yaml": "<<<<<<< HEAD\nkey: a"})
    said = clone.error("init")
    assert ("bad.yaml is not a valid fact" in said, "merge conflict" in said) == (True, True)


@pytest.fixture
def checkout(anamnesis, store):
    anamnesis.environment["ANAMNESIS_DATABASE_URL"] = store["database_url"] or ""
    anamnesis.git("init", "-b", "main")
    anamnesis("init")
    commit(anamnesis)
    return anamnesis


def commit(checkout):
    checkout.git("add", "-A")
    checkout.git("commit", "-m", "work")


def worktree(checkout, folder, branch):
    checkout.git("worktree", "add", "--detach", str(folder), branch)
    other = copy.copy(checkout)
    other.folder = folder
    return other


def test_a_changed_file_is_never_given_as_it_was(checkout, tmp_path, store):
    def given(command):
        prompt = {"prompt": "What grace does the shutdown script use?", "cwd": str(command.folder)}
        return command("hook", "UserPromptSubmit", stdin=json.dumps(prompt).encode())

    def set_grace(command, seconds):
        write(command.folder, {"OPS.md": f"The shutdown script uses --grace {seconds}.\n"})
        commit(command)

    set_grace(checkout, 30)
    project = checkout.json("init")["project"]
    other = worktree(checkout, tmp_path / "other", "main")
    set_grace(other, 7)
    other("init")
    set_grace(checkout, 600)
    assert (
        "have changed: 1"
        in checkout.run("doctor", "--url", "http://127.0.0.1:1", code=1).stdout.decode()
    )
    assert ("--grace 600" in given(checkout), "--grace 7" in given(other)) == (True, True)

    set_grace(checkout, 900)
    body = Client().ask("What grace does the shutdown script use?").body()
    assert "--grace 900" in readable(
        Rewriter(Settings(project=project, **store)).rewrite(body).body
    )
    (tmp_path / "project").rename(tmp_path / "moved")
    body = Client().ask("And what grace does the shutdown script use?").body()
    sent = readable(Rewriter(Settings(project=project, **store)).rewrite(body).body)
    assert "from branch main, at or after commit " in sent


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1250", "utf-8-sig"])
def test_p33_files_are_read_and_written_in_their_own_encoding(anamnesis, encoding):
    text = (
        "\ufeff" * (encoding == "utf-16-be") + "# Výpočet částky\r\nPříliš žluťoučký ComputeFee\r\n"
    )
    anamnesis.git("init")
    anamnesis.git("config", "user.name", "Test")
    anamnesis.git("config", "user.email", "test@example.com")
    write(anamnesis.folder, {"AGENTS.md": (original := text.encode(encoding))})
    commit(anamnesis)
    anamnesis("init")
    assert "žluťoučký" in anamnesis("search", "ComputeFee")
    anamnesis("learn", "--title", "Částka", "--fix", "Round it")
    anamnesis("apply", anamnesis.json("reflect")["proposals"][0]["id"])
    applied = (anamnesis.folder / "AGENTS.md").read_bytes()
    assert applied.startswith(original)
    assert "- Částka: Round it.\r\n" in applied.decode(encoding)
    anamnesis("rollback")
    assert (anamnesis.folder / "AGENTS.md").read_bytes() == original


def test_a_hand_written_file_is_read_as_typed_and_keeps_its_comments(anamnesis):
    anamnesis("init")
    typed = "# Ask in chat first.\r\nkey: alerts\r\ntext: Alerts go to #ops-oncall\r\n"
    write(facts := anamnesis.folder / ".anamnesis/facts", {"a.yaml": typed.encode("utf-16")})
    assert anamnesis("get", "alerts") == "Alerts go to #ops-oncall"
    anamnesis("retire", "alerts")
    assert (facts / "a.yaml").read_bytes().decode("utf-16") == f"{typed}status: deprecated\r\n"
    write(facts, {"b.yaml": "key: a\ntext: one\nkey: b\ntext: two\n"})
    assert "`key` twice" in anamnesis.error("init")


def test_an_older_export_brings_back_nothing_unannounced(anamnesis):
    anamnesis("remember", "The vault code is quokka-7.")
    (key,) = anamnesis.json("keys")
    write(anamnesis.folder, {"all.jsonl": anamnesis("export").encode("utf-16")})
    anamnesis("forget", key)
    assert "it was forgotten here" in anamnesis("import", "all.jsonl")
    assert anamnesis.json("keys") == []
    assert anamnesis.json("import", "all.jsonl", "--revive")["changed"] == 1


def test_a_damaged_index_is_built_again(anamnesis, tmp_path):
    anamnesis("learn", "--title", "Await", "--fix", "Do")
    anamnesis("recall", "await")
    write(tmp_path / "home", {derived.FILE_NAME: b"not a database" * 999})
    assert anamnesis.json("recall", "await") == anamnesis.json("lessons") != []


def test_what_left_with_a_branch_returns_with_its_merge(checkout):
    checkout.git("switch", "-c", "feature")
    checkout("remember", "port", "5433")
    commit(checkout)
    checkout.git("switch", "main")
    checkout("init")
    assert checkout.json("keys") == []
    checkout.git("merge", "feature")
    checkout("init")
    assert checkout.json("keys") == ["manual::port"]


def test_a_worktree_of_an_old_branch_brings_back_nothing(checkout, tmp_path):
    for key in ("port", "host", "contact"):
        checkout("remember", key, "old")
    commit(checkout)
    old = worktree(checkout, tmp_path / "old", "main")
    checkout("remember", "port", "new")
    checkout("retire", "host")
    checkout("forget", "contact")
    assert [old("init").count("left out") for _ in range(2)] == [1, 1]
    assert (checkout.json("keys"), checkout("get", "port")) == (["manual::port"], "new")

    edit(old, "contact", "another")
    old("init")
    assert old("get", "contact") == "another"


def edit(checkout, name, text):
    (file,) = checkout.folder.glob(f".anamnesis/*/{name}-*")
    file.write_text(file.read_text().replace("old", text))
    return file


def test_a_write_builds_on_a_file_that_changed_since_init(anamnesis):
    anamnesis("init")
    anamnesis("remember", "port", "old")
    anamnesis("learn", "--title", "Await", "--problem", "old", "--fix", "Do")
    files = [edit(anamnesis, name, "pulled") for name in ("port", "await")]
    anamnesis("retire", "port")
    anamnesis("learn", "--title", "Await", "--fix", "Do")
    assert ["pulled" in file.read_text() for file in files] == [True, True]


def test_each_team_takes_in_a_changed_file(anamnesis):
    anamnesis("init")
    anamnesis("remember", "port", "old")
    anamnesis("init", "--team", "t")
    edit(anamnesis, "port", "new")
    anamnesis("init")
    anamnesis("init", "--team", "t")
    assert anamnesis("get", "port", "--team", "t") == "new"


def test_ingest_leaves_out_all_that_git_ignores_and_other_checkouts(anamnesis, tmp_path):
    anamnesis.git("init")
    write(tmp_path, {"ignore": "*.mine"})
    anamnesis.git("config", "core.excludesFile", str(tmp_path / "ignore"))
    names = ("a.local.md", "dist/b.js", "private.md", "new/c.mine", "new/kept.md", "tree/kept.md")
    write(anamnesis.folder, {".gitignore": "*.local.md\ndist/", ".git/info/exclude": "private.md"})
    service = Command(tmp_path / "home", anamnesis.folder / "service")
    write(service.folder, dict.fromkeys((*names, "tree/.anamnesis/project"), "text"))
    anamnesis.git("init", "service/inner")
    write(service.folder, {"inner/.git/info/exclude": "d.md", "inner/d.md": "text"})
    service("init")
    assert service.json("keys") == ["project::new/kept.md"]

    apart = Command(tmp_path / "home", anamnesis.folder / "dist" / "apart")
    write(apart.folder, {"kept.md": "text"})
    assert apart.json("init")["added"] == 1


def test_a_project_that_cannot_be_used_is_refused(anamnesis):
    assert "'my project'" in anamnesis.error("remember", "a", "b", "--project", "my project")
    write(anamnesis.folder, {"all.jsonl": anamnesis("export")})
    assert "keep their projects" in anamnesis.error("import", "all.jsonl", "--project", "other")


@given(st.text(st.sampled_from(" \n\r\t:#-|'\"a1é\x85\u2028\ufeff\0")))
def test_a_shared_file_holds_its_text_exactly(tmp_path, text):
    workspace = Workspace.create(tmp_path)
    workspace.write(rules.fact("key", text, "p"), workspace.read("p").get(("fact", "manual::key")))
    assert [file.entry.content.text for file in workspace.read("p").values()] == [text]


def atex_store(folder, filename="page_000000.kb.page"):
    entries = {"manual::day": (3, 7), "project::my file.md": (10, 4)}
    places = {key: {"page_idx": 0, "offset": at, "length": n} for key, (at, n) in entries.items()}
    index = {"schema_version": 1, "magic": "ATEXKB01", "entries": places}
    index["pages"] = [{"filename": filename, "idx": 0}]
    page = "oldTuesdayпр".encode() + bytes(50)
    write(folder, {".atex/index.json": json.dumps(index), ".atex/pages/page_000000.kb.page": page})


def test_imports_change_and_run_nothing_and_twice_is_once(anamnesis, tmp_path):
    old = tmp_path / "old"
    atex_store(old)
    write(old, {".harness/config.sh": f"touch {tmp_path}/ran"})
    with sqlite3.connect(old / ".harness" / "harness.db") as harness:
        harness.execute("PRAGMA journal_mode = WAL")
        harness.execute(
            "CREATE TABLE learnings (rid, ts, reinforced, tags, evidence, title, problem, fix)"
        )
        harness.execute(
            "INSERT INTO learnings VALUES (1, '2026-01-02T03:04:05Z', 4, 'a,b', '', 'Await',"
            " NULL, 'Do')"
        )
    harness.close()
    before = contents(old)
    assert [anamnesis.json("import", old)["changed"] for _ in range(2)] == [3, 0]
    assert contents(old) == before
    assert not (tmp_path / "ran").exists()
    assert (anamnesis("get", "day"), anamnesis("get", "my file.md")) == ("Tuesday", "пр")
    assert anamnesis.json("recall", "await")[0]["reinforced"] == 4
    anamnesis("remember", "day", "Friday")
    anamnesis("import", old / ".atex")
    assert anamnesis("get", "day") == "Friday"


def test_an_import_reads_nothing_outside_its_folder(anamnesis, tmp_path):
    atex_store(tmp_path / "old", "../index.json")
    assert "leads out of" in anamnesis.error("import", tmp_path / "old")


def test_an_export_moves_a_whole_store(anamnesis, store, tmp_path):
    anamnesis("remember", "a", "one", "--pin")
    anamnesis("remember", "b", "two", "--team", "t", "--project", "p")
    anamnesis("learn", "--title", "T", "--fix", "F")
    anamnesis("retire", "a")
    exported = anamnesis("export")
    write(tmp_path, {"all.jsonl": "\ufeff" + exported.replace("\n", "\r\n\r\n")})
    target = Command(tmp_path / "target", tmp_path)
    target.environment["ANAMNESIS_DATABASE_URL"] = store["database_url"] or ""
    assert [target.json("import", "all.jsonl")["changed"] for _ in range(2)] == [3, 0]
    assert target("export") == exported


@pytest.mark.parametrize(
    ("text", "said"),
    [("", "it is empty"), ('{"format":"anamnesis-export","version":9}', "a newer"),
     ('{"format":"anamnesis-export","version":1}\n{"owner":', "line 2")],
)  # fmt: skip
def test_a_bad_export_names_its_fault(anamnesis, text, said):
    write(anamnesis.folder, {"bad": text})
    assert said in anamnesis.error("import", "bad")


def test_init_does_not_undo_what_was_remembered_from_elsewhere(anamnesis, tmp_path):
    write(anamnesis.folder, {".gitignore": "not a pattern\\"})
    project = anamnesis.json("init")["project"]
    anamnesis("remember", "day", "Monday")
    Command(tmp_path / "home", tmp_path)("remember", "day", "Friday", "--project", project)
    anamnesis("init")
    assert anamnesis("get", "day") == "Friday"


def test_forget_in_a_project_leaves_general_memory(anamnesis):
    anamnesis("remember", "day", "Monday")
    anamnesis("init")
    anamnesis("remember", "day", "Friday")
    assert anamnesis("forget", "day") == "Forgot 1 entry.\n"
    assert "--project ''" in anamnesis.error("forget", "day")
    assert anamnesis("get", "day") == "Monday"


def test_a_command_leaves_the_store_whole_in_its_one_file(anamnesis, tmp_path):
    anamnesis("remember", "day", "Monday")
    assert b"Monday" in (tmp_path / "home" / "anamnesis.db").read_bytes()
