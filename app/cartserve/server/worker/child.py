"""The training process. It reads jobs from standard input and reports on standard output.

Each message is one line of JSON.
"""

import os
import queue
import signal
import sys
import threading
import time
from functools import cache
from typing import Any

import orjson
import sqlalchemy as sa
from numba.core import event

from cartserve.errors import CartserveError, StorageFull, StorageUnavailable
from cartserve.server.logs import capture_library_logs, describe_error, log_event
from cartserve.server.priority import give_way
from cartserve.server.services.job_results import finish, load_job
from cartserve.server.storage.database import Database
from cartserve.server.storage.models import Attempt
from cartserve.training.resources import Resources
from cartserve.training.train import train
from cartserve.training.warm_up import warm_up_for_first_job

_SECONDS_BETWEEN_REPORTS = 0.1
_SHARE_OF_TRAINING = 0.95
"""The rest is storing the model."""
_MOST_ENSEMBLE_BYTES = 256 << 20
"""Every API process holds a model in memory, at about three times this."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    capture_library_logs()
    give_way()
    orders: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_follow_parent, args=(orders,), daemon=True).start()
    event.register("numba:compile", _CompilationReporter())  # type: ignore[no-untyped-call]
    warm_up_for_first_job()
    _report(event="warm")
    database_at = cache(lambda url: Database(sa.make_url(url)))
    while True:
        order = orders.get()
        _report(event="started")
        _report(event="ended", **_run(database_at(order["database"]), Attempt(**order["attempt"])))


def _follow_parent(orders: queue.SimpleQueue[dict[str, Any]]) -> None:
    # Not `sys.stdin`, whose lock would abort the interpreter if the main thread failed.
    for line in os.fdopen(os.dup(sys.stdin.fileno()), "rb"):
        orders.put(orjson.loads(line))
    os._exit(0)  # The pipe closes when the parent ends, however it ends.


def _report(**message: object) -> None:
    os.write(sys.stdout.fileno(), orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))


class _CompilationReporter(event.Listener):
    """Tells the parent while a kernel compiles, which the helpers it calls are a part of."""

    _depth = 0

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            _report(event="compiling", is_compiling=True)

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            _report(event="compiling", is_compiling=False)


def _run(database: Database, attempt: Attempt) -> dict[str, object]:
    reported_at, progress = time.monotonic(), 0.0

    def on_progress(share: float) -> None:
        nonlocal reported_at, progress
        progress = min(progress + share * _SHARE_OF_TRAINING, _SHARE_OF_TRAINING)
        if time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
            reported_at = time.monotonic()
            _report(event="progress", progress=progress)

    try:
        resources = Resources(most_bytes=_MOST_ENSEMBLE_BYTES, on_progress=on_progress)
        finish(database, attempt, train(*load_job(database, attempt), resources).model())
    except StorageFull:
        return {"failure": "The disk is full, so the model could not be stored."}
    except StorageUnavailable:
        return {"retry": True}
    except CartserveError as error:
        return {"failure": error.detail}
    except MemoryError:
        return {"failure": "Training ran out of memory."}
    except OSError as error:
        return {"failure": f"Training could not use its temporary files: {error.strerror}."}
    except Exception as error:
        log_event("training_error", "error", model_id=attempt.model_id, **describe_error(error))
        return {"failure": f"Training hit an internal error ({type(error).__name__})."}
    return {}


if __name__ == "__main__":
    main()
