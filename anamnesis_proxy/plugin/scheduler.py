"""Runs rewrites off the event loop, so that one owner's load does not hold up another.

Most requests add little to a history that we have read, and run at once. One with much to read
waits for the single heavy thread, which owners take in turn, and which gives way to the loop.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

from ..engine.host import HeavyWorkError, Host

LIGHT_THREADS, THREADS_PER_OWNER = 32, 4  # one may be waiting for a slow guardrail
LIGHT_CHARS = 200_000
SHORTEST_SLICE, LONGEST_SLICE = 0.001, 0.02  # seconds of heavy work, between two turns of the loop
LONGEST_PAUSE = 0.25  # so that a gateway that is always busy still gets it done
T = TypeVar("T")


class Scheduler:
    def __init__(self) -> None:
        self._light = ThreadPoolExecutor(LIGHT_THREADS, "anamnesis")
        self._heavy = ThreadPoolExecutor(1, "anamnesis-heavy")
        self._queue = FairQueue()
        self._shares = WeakValueDictionary[str, asyncio.Semaphore]()

    async def run(self, owner: str, work: Callable[[Host], T], host: Host) -> T:
        loop = asyncio.get_running_loop()
        try:
            async with self._shares.setdefault(owner, asyncio.Semaphore(THREADS_PER_OWNER)):
                light = host._replace(most_unread=LIGHT_CHARS)
                return await loop.run_in_executor(self._light, work, light)
        except HeavyWorkError:
            async with self._queue.turn(owner):
                return await loop.run_in_executor(
                    self._heavy, work, host._replace(pace=_Pace(loop))
                )

    def start(self, work: Callable[[], object]) -> None:
        self._light.submit(work)

    def close(self) -> None:
        for threads in (self._light, self._heavy):
            threads.shutdown(cancel_futures=True)


class FairQueue:
    """One at a time. The owners that wait take turns, however many requests each has."""

    def __init__(self) -> None:
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}
        self._is_taken = False

    @asynccontextmanager
    async def turn(self, owner: str) -> AsyncIterator[None]:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(owner, deque()).append(granted)
        if not self._is_taken:
            self._grant_next()
        try:
            await granted
            yield
        finally:
            if not granted.cancelled():
                if others := self._waiting.pop(owner, None):
                    self._waiting[owner] = others  # at the back
                self._grant_next()

    def _grant_next(self) -> None:
        self._is_taken = False
        while self._waiting and not self._is_taken:
            owner = next(iter(self._waiting))
            waiter = self._waiting[owner].popleft()
            if not self._waiting[owner]:
                del self._waiting[owner]
            if not waiter.cancelled():
                waiter.set_result(None)
                self._is_taken = True


class _Pace:
    """Waits while the event loop has work, which would otherwise wait for the GIL."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._until = loop, 0.0

    def __call__(self) -> None:
        if (paused := time.perf_counter()) > self._until:
            turned = threading.Event()
            self._loop.call_soon_threadsafe(turned.set)
            turned.wait(LONGEST_PAUSE)
            resumed = time.perf_counter()  # on a busy loop, the two take equal turns
            self._until = resumed + min(max(resumed - paused, SHORTEST_SLICE), LONGEST_SLICE)
