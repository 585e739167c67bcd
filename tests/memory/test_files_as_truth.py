"""The rule for a project's files, as a state machine over commands, edits, branches and worktrees.

The files of the checkout that you are in are its memory. No file brings back a forgotten value.
"""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from anamnesis_proxy import Memory, Settings
from anamnesis_proxy.common.errors import UserError
from anamnesis_proxy.memory import exchange
from anamnesis_proxy.memory.entries import rules
from anamnesis_proxy.memory.project.workspace import Workspace

KEYS = st.sampled_from(["port", "host", "day"])
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


class Checkouts(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp(dir=IN_MEMORY))
        self.folder = self.main = self.scratch / "main"
        self.settings = Settings(home=self.scratch / "home", embedder="none")
        self.values, self.forgotten, self.exports = 0, set(), []
        Workspace.create(self.main)
        self.git("init", "-b", "main")
        self.commit()
        self.git("branch", "other")
        self.git("worktree", "add", "-b", "tree", str(self.scratch / "tree"))
        self.memory().take_in_files(Workspace(self.main))

    def teardown(self):
        shutil.rmtree(self.scratch)

    def git(self, *arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        subprocess.run(
            ["git", *identity, *arguments], cwd=self.folder, check=True, capture_output=True
        )

    def memory(self):
        return Memory.open(self.settings, folder=self.folder)

    def new_value(self):
        self.values += 1
        return f"value {self.values}."

    def files(self):
        """By key: the path, and what it says. Read without the product."""
        paths = (self.folder / ".anamnesis" / "facts").glob("*.yaml")
        found = ((path, yaml.safe_load(path.read_text())) for path in paths)
        return {fields["key"]: (path, fields) for path, fields in found}

    def texts(self):
        return {key: fields["text"] for key, (_, fields) in self.files().items()}

    def stored(self, key):
        rows = self.memory().library.database.run(
            "SELECT content FROM entries WHERE key = ?", (rules.MANUAL + key,)
        )
        return {yaml.safe_load(content)["text"] for (content,) in rows}

    @rule(key=KEYS)
    def remember(self, key):
        before, value = self.texts(), self.new_value()
        self.memory().remember(key, value)
        assert self.texts() == before | {key: value}

    @rule(key=KEYS, command=st.sampled_from(["pin", "retire", "approve", "import"]))
    def a_command_that_changes_no_text(self, key, command):
        before, memory = self.texts(), self.memory()
        with suppress(UserError):
            if command == "approve":
                memory.propose(rules.fact(key, self.new_value(), memory.scope.project))
                memory.decide(memory.candidates()[-1].id, approve=True)
            elif command == "import":
                self.exports.append(b"".join(exchange.export_lines(memory.entries, ["local"])))
                found = exchange.read_export(self.exports[0], "export")
                own = [entry for entry in found["local"] if entry.project == memory.scope.project]
                exchange.take_in(memory, {"local": own}, keep_owners=True)
            else:
                memory.pin(key, True) if command == "pin" else memory.retire(key)
        assert self.texts().items() >= before.items()

    @rule(key=KEYS)
    def forget(self, key):
        before = self.texts()
        self.memory().follow_files()
        self.forgotten |= {(key, value) for value in self.stored(key)}
        self.memory().forget(key)
        assert self.texts() == {other: text for other, text in before.items() if other != key}
        assert self.stored(key) == set()

    @rule(key=KEYS)
    def edit_by_hand(self, key):
        path, _ = self.files().get(
            key, (self.folder / f".anamnesis/facts/{self.values}.yaml", None)
        )
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"key: {key}\ntext: {self.new_value()}\n")

    @rule(key=KEYS, other=KEYS, change=st.sampled_from(["name", "key", "delete"]))
    def change_a_file(self, key, other, change):
        if key not in (files := self.files()):
            return
        path, fields = files[key]
        if change == "name":
            path.rename(path.with_stem(self.new_value()))
        elif change == "delete":
            path.unlink()
        elif other not in files:
            path.write_text(yaml.safe_dump(fields | {"key": other}))

    @rule()
    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "work")

    @rule(branch=st.sampled_from(["main", "other"]))
    def switch_branch(self, branch):
        self.folder = self.main
        self.commit()
        self.git("switch", branch)

    @rule(name=st.sampled_from(["main", "tree"]))
    def change_checkout(self, name):
        self.folder = self.scratch / name

    @invariant()
    def the_files_are_the_memory(self):
        if self.values % 2:  # so that commands also meet files that nothing has yet looked at
            return
        memory, filed = self.memory(), self.files().items()
        active = {
            key: fields["text"]
            for key, (_, fields) in filed
            if fields.get("status", "active") == "active"
        }
        expected = {key: text for key, text in active.items() if (key, text) not in self.forgotten}
        assert {
            rules.bare_key(key): memory.get(key).content.text
            for key in memory.keys()  # noqa: SIM118
        } == expected


TestCheckouts = Checkouts.TestCase
TestCheckouts.settings = settings(max_examples=settings().max_examples // 2, stateful_step_count=25)
