"""Run a task in a task process, within the budget. Cancelling the call ends the process."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic

from cartserve.errors import Busy, OverLimit
from cartserve.server.logs import log_event
from cartserve.server.pool.budget import Budget, Claim
from cartserve.server.pool.fork_server import ForkServer
from cartserve.server.pool.processes import ProcessDied, TaskProcess
from cartserve.server.settings import Settings
from cartserve.server.tasks.results import Result, Value
from cartserve.server.tasks.work import Work

_LOOK_EVERY = 0.01
_MOST_DEATHS = 3
_MOST_KEPT = 0.75
"""A process is used again unless it holds more than this share of a short task's memory."""
_SECONDS_TO_END, _SECONDS_FOR_READINESS = 5, 5


class TaskPool:
    def __init__(self, settings: Settings) -> None:
        self._budget, self._server = Budget(settings), ForkServer()
        self._idle: list[TaskProcess] = []
        self._patience, self._has_started, self._wants_kernels = settings.busy_seconds, False, False
        n_places = self._budget.n_short + self._budget.n_long
        self._threads = ThreadPoolExecutor(2 * n_places, "task")

    def start(self) -> None:
        """So that the first task need not wait for imports."""
        self._server.start()

    def check_started(self) -> None:
        """Raise `Busy` unless a task process could be made by now, or within a moment."""
        if not self._has_started:
            try:
                self._server.fork(False, _SECONDS_FOR_READINESS).kill()
            except ProcessDied:
                raise _cannot_start() from None
            self._has_started = True

    def load_kernels(self) -> None:
        """Have the fork server load what many trees need, before a request has to wait for it."""
        if not self._wants_kernels:
            self._wants_kernels = True
            self._threads.submit(lambda: self._server.fork(True, self._patience).kill())

    async def run(self, task: partial[Value], work: Work) -> Result[Value]:
        claim, deaths = Claim(self._budget, work.body), 0
        while deaths < _MOST_DEATHS:
            try:
                await claim.take()
                if (result := await self._attempt(task, work, claim)) is not None:
                    return result
            except ProcessDied:
                deaths += 1
                log_event("task_process_died", "warning", task=task.func.__name__)
            finally:
                claim.release()
        raise OverLimit(
            f"The process that worked on this request died {_MOST_DEATHS} times. The request may "
            "need more memory than the machine has free, or its file may be damaged."
        )

    async def _attempt(
        self, task: partial[Value], work: Work, claim: Claim
    ) -> Result[Value] | None:
        """None if the task has outgrown its claim, and must wait for a larger one."""
        loop, process = asyncio.get_running_loop(), await self._take_process(work)
        started, cpu_before = monotonic(), process.usage().cpu_seconds
        running = loop.run_in_executor(self._threads, process.run, task, work)
        try:
            while (await asyncio.wait([running], timeout=_LOOK_EVERY))[1]:
                usage = process.usage()
                usage = usage._replace(cpu_seconds=usage.cpu_seconds - cpu_before)
                if not await claim.cover(usage, monotonic() - started):
                    return None
            return running.result()
        finally:
            is_small = process.usage().n_bytes < _MOST_KEPT * self._budget.short_bytes
            if running.done() and is_small and len(self._idle) < self._budget.n_short:
                self._idle.append(process)
            else:  # Only its end gives all of a process's memory back.
                process.kill()
                running.add_done_callback(asyncio.Future.exception)
                await asyncio.wait([running], timeout=_SECONDS_TO_END)

    async def _take_process(self, work: Work) -> TaskProcess:
        needs_kernels = not all(loaded.model.is_single_tree for loaded in work.models)
        while self._idle:
            if (process := self._idle.pop()).is_alive and process.has_kernels >= needs_kernels:
                return process
            process.kill()
        fork = partial(self._server.fork, needs_kernels, self._patience)
        for _ in range(_MOST_DEATHS):
            try:
                return await asyncio.get_running_loop().run_in_executor(self._threads, fork)
            except ProcessDied:
                log_event("fork_server_died", "warning")
        raise _cannot_start()


def _cannot_start() -> Busy:
    return Busy("The service cannot start a process to do this work. Try again shortly.")
