"""The API's handle on a task process. Its calls block."""

import os
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

import psutil

from cartserve import errors
from cartserve.data.limits import Limits
from cartserve.server.logs import log_event
from cartserve.server.pool.messages import receive, send
from cartserve.server.tasks.results import Result, Value, return_type_of
from cartserve.server.tasks.work import Work


class ProcessDied(Exception):
    """It ended, or could not be made, before it had answered."""


class Usage(NamedTuple):
    n_bytes: int
    cpu_seconds: float


class TaskProcess:
    def __init__(self, connection: Connection, pid: int, has_kernels: bool) -> None:
        self.has_kernels = has_kernels
        self._connection, self._process = connection, psutil.Process(pid)
        self._model_ids: list[str] = []
        self._inherited_bytes = 0
        self._inherited_bytes = self.usage().n_bytes

    @property
    def is_alive(self) -> bool:
        """Only for an idle one, from which nothing can come but the end."""
        return not self._connection.poll()

    def usage(self) -> Usage:
        """Memory counts unless the kernel can drop it, or it is the fork server's."""
        with suppress(psutil.Error):
            memory, times = self._process.memory_info(), self._process.cpu_times()
            own = memory.rss - getattr(memory, "shared", 0) - self._inherited_bytes
            return Usage(own, times.user + times.system)
        return Usage(0, 0.0)

    def run(self, task: partial[Value], work: Work) -> Result[Value]:
        """It keeps the models of its last task, so those are not sent again."""
        body, model_ids = work.body, [loaded.id for loaded in work.models]
        new = {each.id: each.image for each in work.models if each.id not in self._model_ids}
        order = {
            "task": f"{task.func.__module__}:{task.func.__name__}",
            "arguments": task.keywords,
            "limits": {name: getattr(work.limits, name) for name in Limits.model_fields},
            "content_type": body.content_type,
            "texts": body.texts,
            "file_name": body.file_name,
            "encoding": body.encoding,
            "parts": list(body.files),
            "models": model_ids,
            "new_models": list(new),
        }
        self._model_ids = []
        try:
            send(self._connection, order, [*body.contents, *new.values()])
            reply, files = receive(self._connection)
        except (EOFError, OSError):
            raise ProcessDied from None
        if "refusal" in reply:
            raise getattr(errors, reply["refusal"])(reply["detail"], **reply["where"])
        if reply.get("errno"):
            raise OSError(reply["errno"], os.strerror(reply["errno"]))
        if "failure" in reply:
            log_event("task_failed", "error", task=order["task"], **reply["failure"])
            raise RuntimeError("A task failed.")
        self._model_ids = model_ids
        return Result(files[0], return_type_of(task.func).validate_python(reply["value"]))

    def kill(self) -> None:
        with suppress(psutil.Error):
            self._process.kill()
