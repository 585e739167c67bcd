"""A real Postgres server of the tests' own, where one is installed."""

import os
import shutil
import signal
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from anamnesis_proxy.serving.gateway import free_port

_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
PG_CTL = shutil.which("pg_ctl") or (str(_DEBIAN[-1]) if _DEBIAN else None)


class Postgres:
    def __init__(self):
        self.folder, self.port, self._names = Path(tempfile.mkdtemp()), free_port(), count()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)
        self._control(
            "initdb", "-o", "--auth=trust --username=test --no-sync --encoding=UTF8 --locale=C"
        )
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._control("start", "-o", options, "-l", str(self.folder / "log"))

    def stop(self):
        self._control("stop", "-m", "immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def freeze(self, frozen):
        """It then accepts connections, and answers nothing."""
        master = (self.folder / "data" / "postmaster.pid").read_text().split()[0]
        children = subprocess.check_output(["pgrep", "-P", master], text=True).split()
        for process in (master, *children):
            os.kill(int(process), signal.SIGSTOP if frozen else signal.SIGCONT)

    def new_database(self):
        name, server = f"test_{next(self._names)}", f"postgresql://test@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, *arguments):
        command = [PG_CTL, "-D", str(self.folder / "data"), *arguments]
        subprocess.run(
            command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )
