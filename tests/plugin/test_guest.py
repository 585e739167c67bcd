"""The plugin as a guest in its host, and among other teams' requests."""

import asyncio
import subprocess
import sys
import threading
from unittest.mock import patch

from anamnesis_proxy.core.formats.messages import Messages
from anamnesis_proxy.engine.host import Host
from anamnesis_proxy.plugin.scheduler import FairQueue, Scheduler

from ..support.client import Client
from ..support.command import Command
from ..support.proxy import started

PROGRAM = """
import importlib, os, pkgutil, sys, threading
from litellm.proxy import proxy_server
import anamnesis_proxy.plugin as plugin

def state():
    threads = {t.name for t in threading.enumerate() if t.name.startswith("anamnesis")}
    app = proxy_server.app
    return threads, len(app.routes), app.middleware_stack, sys.getswitchinterval()

before = state()
for module in pkgutil.iter_modules(plugin.__path__, "anamnesis_proxy.plugin."):
    importlib.import_module(module.name)
assert state() == before and not os.path.exists(os.environ["ANAMNESIS_HOME"])
handler = plugin.AnamnesisLiteLLMHandler()
assert state()[1] > before[1] and state()[3] == before[3]
handler.close()
assert state() == before
"""


def test_importing_changes_nothing_and_closing_takes_all_back(anamnesis):
    subprocess.run([sys.executable, "-c", PROGRAM], env=anamnesis.environment, check=True)


def test_the_last_reports_are_kept_at_shutdown(tmp_path, upstream):
    with started(tmp_path, upstream) as proxy:
        proxy.request("chat", Client(model="gpt-4o").ask("Hello.").body())
    assert not list((tmp_path / "home").glob("*-wal"))  # the last connection has been closed
    assert Command(tmp_path / "home", tmp_path).json("stats")["team"][0]["requests"] == 1


def test_owners_take_turns_and_one_who_leaves_holds_up_nobody():
    async def work(owner):
        async with queue.turn(owner):
            served.append(owner)
            await asyncio.sleep(0)

    async def run():
        tasks = [asyncio.create_task(work(owner)) for owner in "aaaabbxc"]
        await asyncio.sleep(0)
        tasks[6].cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    queue, served = FairQueue(), []
    asyncio.run(run())
    assert "".join(served) == "abcabaa"


def test_a_message_is_read_a_few_times_however_many_chats_open_alike(rewriter):
    worker, reads, real = rewriter(budget=None), [], Messages.read
    for seed in range(100):
        worker.rewrite(Client(seed=seed).ask("hi").chatter(1).body())

    def read(wire, raw):
        assert not worker._conversations._lock.locked()
        reads.append(raw)
        return real(wire, raw)

    with patch.object(Messages, "read", read):
        assert not worker.rewrite(
            Client().ask("hi").say("Large.").ask("Go.").body()
        ).report.fallback
    assert len(reads) < 20  # and none of the hundred others


def test_an_owner_whose_requests_all_wait_leaves_threads_to_the_others():
    scheduler, is_served = Scheduler(), threading.Event()

    async def both():
        slow = [scheduler.run("slow", lambda _: is_served.wait(10), Host()) for _ in range(100)]
        other = scheduler.run("other", lambda _: is_served.set(), Host())
        return await asyncio.gather(*slow, other)

    assert all(asyncio.run(both())[:-1])
    scheduler.close()
