"""Runs the `anamnesis` command as a user does: as a process, in a folder, with a home."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from anamnesis_proxy.serving.gateway import free_port

PROGRAM = str(Path(sys.executable).with_name("anamnesis"))


class Command:
    def __init__(self, home, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.environment = os.environ | {"ANAMNESIS_HOME": str(home), "COLUMNS": "200"}

    def attempt(self, *arguments, stdin=b""):
        return subprocess.run(
            [PROGRAM, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=self.folder,
            env=self.environment,
        )

    def run(self, *arguments, stdin=b"", code=0):
        done = self.attempt(*arguments, stdin=stdin)
        assert done.returncode == code, done.stderr.decode()
        assert b"Traceback" not in done.stderr
        return done

    def __call__(self, *arguments, **options):
        return self.run(*arguments, **options).stdout.decode()

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def error(self, *arguments, **options):
        return self.run(*arguments, code=1, **options).stderr.decode()

    @contextmanager
    def serving(self, *options):
        """Gives the address, and all that `serve` printed."""
        port = free_port()
        command = [PROGRAM, "serve", "--port", str(port), *options]
        with subprocess.Popen(
            command, env=self.environment, cwd=self.folder, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                printed = ""
                while "Ctrl+C" not in printed and (line := server.stdout.readline()):
                    printed += line
                yield f"http://127.0.0.1:{port}", printed
            finally:
                server.terminate()
        assert free_port(port=port)

    def git(self, *arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        command = ["git", *identity, "-c", "init.defaultBranch=main", *arguments]
        return subprocess.check_output(
            command, cwd=self.folder, text=True, stderr=subprocess.STDOUT
        )
