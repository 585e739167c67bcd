"""Facts and lessons, on SQLite and on Postgres."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anamnesis_proxy import Memory, Report, Rewriter, Settings
from anamnesis_proxy.common.errors import UserError
from anamnesis_proxy.core.attention.terms import first_key
from anamnesis_proxy.core.policy.prices import Prices
from anamnesis_proxy.editors.hooks import lesson_index
from anamnesis_proxy.reports.records import Record, save
from anamnesis_proxy.store import retention, schema
from anamnesis_proxy.store.database import connect
from anamnesis_proxy.store.opening import FILE_NAME, open_store

from ..support.client import Client

WRITER = """
import json, sys
from anamnesis_proxy import Memory, Settings
memory = Memory.open(Settings(**json.loads(sys.argv[1])))
for n in range(int(sys.argv[3])):
    memory.remember(f"{sys.argv[2]}/{n}", f"{sys.argv[2]} {n} " * 200)
    memory.learn("Shared", "Fix")
    print(n, flush=True)
"""


def writer(store, name, count):
    command = [sys.executable, "-c", WRITER, json.dumps(store, default=str), name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def found(memory, query):
    return [hit.key.removeprefix("manual::") for hit in memory.search(query)]


@given(st.text())
def test_text_comes_back_byte_for_byte_and_any_query_is_safe(memory, text):
    memory.remember("any", text)
    assert memory.get("any").content.text == memory.get("manual::any").content.text == text
    assert found(memory, text) in ([], ["any"])
    assert memory.recall(f'"{text} OR * NEAR(') == []
    assert memory.keys() == ["manual::any"]


@pytest.mark.parametrize(
    ("key", "text", "said"),
    [
        *((key, "x", "not valid") for key in ("", "a b", "../x", "k" * 257, "k\n")),
        pytest.param("big", "é" * 600_000, "at most 1,048,576", id="big"),
        ("bytes", "\udcff", "not valid UTF-8"),
    ],
)
def test_a_bad_fact_is_refused_with_its_cause(memory, key, text, said):
    with pytest.raises(UserError, match=said):
        memory.remember(key, text)
    assert memory.keys() == []


def test_search_finds_numbers_identifiers_paths_and_any_script(memory):
    facts = {
        "port": "Postgres listens on 5433 every Tuesday.",
        "code": "See state.loadTenantConfig in internal/auth/tenant.go, since v1.22.",
        "ru": "Привет, мир",
        "zh": "你好，世界上的朋友",
    }
    for key, text in facts.items():
        memory.remember(key, text)
    hits = {
        "port": ["5433", "tuesday", "listening", "PORT"],
        "code": ["loadTenantConfig", "loadtenantconfig", "tenant.go", "internal/auth", "v1.22"],
        "ru": ["привет"],
        "zh": ["你好", "朋友"],
    }
    for key, queries in hits.items():
        assert [found(memory, query) for query in queries] == [[key]] * len(queries)
    absent = ["543", "auth/internal", "loadConfig", "v1.2", "你们", "the", "", "tenant5433"]
    assert [query for query in absent if found(memory, query)] == []


def test_p22_a_new_value_supersedes_the_old_for_every_reader(memory, store):
    reader = Memory.open(Settings(**store))
    reader.library.database.staleness = 0
    memory.remember("day", "We deploy on Monday.", pinned=True)
    assert found(reader, "monday") == ["day"]
    memory.remember("day", "We deploy on Tuesday.")
    assert (found(reader, "monday"), found(reader, "tuesday")) == ([], ["day"])
    assert [pin.content.text for pin in reader.pins()] == ["We deploy on Tuesday."]
    memory.retire("day", "cancelled")
    assert (found(reader, "tuesday"), reader.keys(), reader.pins()) == ([], [], [])
    assert reader.get("day").status == "cancelled"


def test_forget_counts_truly_and_leaves_no_copy(memory, store):
    for text in ("The xylocarp is red.", "The xylocarp is blue. " * 4_000):
        memory.remember("fruit/a", text)
    memory.remember("fruit/b", "A xylocarp.")
    memory.remember("fruit_c", "An apple.")
    memory.learn("Xylocarp rots", "Chill the xylocarp.")
    assert found(memory, "xylocarp")
    assert memory.recall("xylocarp")
    assert [memory.forget("nothing"), memory.forget(prefix="fruit/")] == [0, 2]
    assert memory.forget("xylocarp ROTS", kind="lesson") == 1
    assert (found(memory, "xylocarp"), memory.recall("xylocarp")) == ([], [])
    assert memory.library.database.run("SELECT key FROM entries") == [("manual::fruit_c",)]
    term = (first_key("xylocarp")).to_bytes(5, "little")
    assert not any(term in path.read_bytes() for path in store["home"].iterdir())
    assert not any(b"ylocarp" in path.read_bytes() for path in store["home"].iterdir())


def test_a_scope_sees_its_project_and_its_owners_general_memory(store):
    def scope(team, project):
        return Memory.open(Settings(**store), team, project)

    for team, project in [(None, ""), (None, "a"), (None, "b"), ("local", "a")]:
        scope(team, project).remember(f"{team}-{project}", "walrus")
        scope(team, project).learn(f"{team}-{project}", "walrus")
    assert sorted(found(scope(None, "a"), "walrus")) == ["None-", "None-a"]
    assert [lesson.key for lesson in scope("local", "a").recall("walrus")] == ["local-a"]


def test_a_repeat_reinforces_a_lesson_and_lifts_it(memory):
    memory.learn("Forgot await", "Await the call", tags=["async"])
    memory.learn("Closed loop", "Keep the loop", tags=["async"])
    lesson = memory.learn("  forgot  AWAIT ", "Await it first")
    assert (lesson.reinforced, lesson.content.text) == (2, "Await it first")
    assert [lesson.content.title for lesson in memory.recall("async")] == [
        "Forgot await",
        "Closed loop",
    ]
    memory.learn("编码错误", "使用 UTF-8")
    assert [lesson.key for lesson in memory.recall("编码")] == ["编码错误"]


def test_the_lesson_index_has_a_fixed_size(memory):
    for number in range(60):
        memory.learn(f"Lesson {number} " + "long " * 40, "word " * 900)
    assert "here: 60" in lesson_index(memory)
    assert len(lesson_index(memory)) < 1_500


def test_eight_writers_at_once_lose_nothing(memory, store):
    writers = [writer(store, f"w{n}", 25) for n in range(8)]
    assert [len(process.communicate()[0].split()) for process in writers] == [25] * 8
    assert len(memory.keys()) == 200
    assert memory.get("w7/24").content.text == "w7 24 " * 200
    assert memory.lessons(1)[0].reinforced == 200


def test_a_killed_writer_loses_nothing_that_it_acknowledged(memory, store):
    for attempt in range(3):
        process = writer(store, f"k{attempt}", 100_000)
        process.stdout.readline()
        time.sleep(0.1)
        process.kill()
        for n in ["0", *process.communicate()[0].split()]:
            assert memory.get(f"k{attempt}/{n}").content.text == f"k{attempt} {n} " * 200


def test_a_pin_changes_the_fact_where_it_is_and_revives_nothing(memory, store):
    memory.remember("rule", "Use TLS.")
    Memory.open(Settings(**store), project="p").pin("rule", True)
    assert [pin.project for pin in memory.pins()] == [""]
    memory.retire("rule")
    with pytest.raises(UserError, match="no active"):
        memory.pin("rule", False)


def set_format(memory, store, number):
    setting = "UPDATE version SET number" if store["database_url"] else "PRAGMA user_version"
    memory.library.database.run(f"{setting} = {number}")


def test_a_store_of_format_1_is_migrated(store):
    with released(1):
        old = open_store(Settings(**store))
        old.run("INSERT INTO owners VALUES ('local', 'e', 1, 0)")
        place = "'local', 1, 1, 'p', 'fact', 'manual::a'"
        row = (b'{"text":"b"}',)
        old.run(f"INSERT INTO entries VALUES ({place}, 'active', 0, 1, 0, ?)", row)
    memory = Memory.open(Settings(**store), project="p")
    assert (memory.get("a").content.text, memory.forget("a")) == ("b", 1)


@contextmanager
def released(number, *later):
    """As a release that has this many of our migrations, and then `later` ones."""
    ours = schema.MIGRATIONS.copy()
    schema.MIGRATIONS[number:] = later
    try:
        yield
    finally:
        schema.MIGRATIONS[:] = ours


def test_workers_of_this_release_go_on_beside_those_of_the_next(memory, store):
    def work(memory, rewriter):
        memory.remember(f"k{len(memory.keys())}", "v")
        report = rewriter.rewrite(client.work(40).body()).report
        save(memory.library.database, [Record(report, time.time(), "m", Prices())])
        assert (report.action, report.fallback) == ("cut", "")

    client, settings = Client().ask("Go."), Settings(budget=3_000, **store)
    work(memory, running := Rewriter(settings))
    tables = ("entries", "owners", "prefixes", "cuts", "requests", "totals", "conversations")
    added = ";\n".join(f"ALTER TABLE {name} ADD COLUMN later INTEGER DEFAULT 0" for name in tables)
    with released(len(schema.MIGRATIONS), added):
        connect(open_store(settings))
    work(memory, running)
    work(Memory.open(settings), Rewriter(settings))


def test_a_store_that_needs_a_newer_release_is_refused(memory, store):
    memory.remember("a", "b")
    memory.library.database.run("UPDATE compatibility SET oldest_reader = 99")
    set_format(memory, store, 99)
    with pytest.raises(UserError, match=r"newer anamnesis-proxy \(format 99"):
        Memory.open(Settings(**store)).get("a")


def test_load_alone_is_no_failure_of_the_store(memory, store):
    def request(seed):
        return rewriter.rewrite(Client(seed=seed).ask(f"Go {seed}.").work(12).body())

    memory.remember("rule", "Use TLS.", pinned=True)
    rewriter = Rewriter(Settings(budget=3_000, **store))
    rewriter.ready()
    with ThreadPoolExecutor(50) as threads:
        results = list(threads.map(request, range(200)))
    assert {(result.report.fallback, "Use TLS." in str(result.body)) for result in results} == {
        ("", True)
    }


def test_litellms_own_address_can_be_used(postgres):
    given = "?connection_limit=10&sslaccept=strict&options=-c%20statement_timeout%3D9000"
    database = open_store(Settings(database_url=postgres.new_database() + given))
    assert database.run("SHOW statement_timeout") == [("9s",)]


def test_retention_gives_the_space_back(tmp_path):
    database = open_store(Settings(home=tmp_path))
    save(database, [Record(Report(), 1.0, "m" * 200, Prices()) for _ in range(3_000)])
    database.scrub()
    before = (tmp_path / FILE_NAME).stat().st_size
    retention.expire(database, time.time(), 30)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < before / 5


def test_a_lost_or_outdated_index_is_built_again(tmp_path):
    def memory():
        return Memory.open(Settings(home=tmp_path))

    memory().remember("old", "walrus " * 20_000)
    assert found(memory(), "walrus") == ["old"]
    for path in tmp_path.glob("anamnesis.db*"):
        path.unlink()
    memory().remember("new", "narwhal")
    assert (found(memory(), "walrus"), found(memory(), "narwhal")) == ([], ["new"])
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_projects_fact_overrides_the_general_one_and_is_forgotten_alone(store):
    general, project = (Memory.open(Settings(**store), project=name) for name in ("", "p"))
    general.remember("port", "The port is 5432.", pinned=True)
    project.remember("port", "The port is 6000.")
    assert ([hit.passage.text for hit in project.search("port")], project.pins()) == (
        ["The port is 6000."],
        [],
    )
    assert project.forget("port") == 1
    assert [hit.passage.text for hit in project.search("port")] == ["The port is 5432."]


def test_a_compound_is_found_inside_a_longer_one_but_not_in_pieces(memory):
    facts = {"a": "auth/login", "b": "/api/auth/login/v2", "c": "11.25, 1 of 2, год 2024, отчёт"}
    for key, text in facts.items():
        memory.remember(key, text)
    assert [found(memory, query) for query in ("auth/login", "1.2", "отчёт_2024")] == [
        ["a", "b"],
        [],
        [],
    ]
