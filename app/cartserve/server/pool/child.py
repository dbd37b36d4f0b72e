"""The fork server, and the task processes that it makes.

The server imports the tasks once, so that a new process is ready within milliseconds.
"""

import gc
import os
import queue
import signal
import sys
import threading
import warnings
from contextlib import closing, suppress
from functools import partial
from io import BytesIO
from multiprocessing.connection import Connection
from pkgutil import iter_modules, resolve_name
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NoReturn

from cartserve.data.limits import Limits
from cartserve.errors import CartserveError
from cartserve.server import tasks
from cartserve.server.logs import capture_library_logs, describe_error
from cartserve.server.pool.messages import (
    IN_MEMORY_BYTES,
    WITH_KERNELS,
    receive,
    receive_descriptor,
    send,
)
from cartserve.server.priority import give_way
from cartserve.server.tasks.bodies import Body
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.results import return_type_of
from cartserve.server.tasks.work import Work
from cartserve.server.temporary_files import restore_temporary_folder

Order = tuple[dict[str, Any], list[IO[bytes]]]


def main() -> None:
    """Each socket that comes on standard input gets a process of its own."""
    give_way()
    capture_library_logs()
    gc.disable()
    for module in iter_modules(tasks.__path__, f"{tasks.__name__}."):
        resolve_name(module.name)
    gc.freeze()
    gc.enable()
    # polars has one more thread, which only cleans up files that it never writes here.
    warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Ended processes leave no zombies.
    parent = Connection(sys.stdin.fileno())
    has_kernels = False
    with suppress(EOFError, OSError):
        while True:
            descriptor, mark = receive_descriptor(parent)
            if mark == WITH_KERNELS and not has_kernels:
                has_kernels = True
                _load_kernels()
            with Connection(descriptor) as connection:
                if os.fork() == 0:
                    try:
                        _serve(connection, has_kernels)
                    finally:
                        os._exit(1)
    os._exit(0)


def _load_kernels() -> None:
    """Numba takes seconds to load, so it waits for the first model of many trees."""
    from cartserve.model.attribution import load_kernels

    load_kernels()
    gc.freeze()


def _serve(connection: Connection, has_kernels: bool) -> NoReturn:
    # A reader's panic may quote a cell, so nothing is printed. Failures go in the reply.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    send(connection, {"pid": os.getpid(), "has_kernels": has_kernels})
    orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
    threading.Thread(target=_follow_parent, args=(connection, orders), daemon=True).start()
    models: dict[str, LoadedModel] = {}
    while True:
        _carry_out(*orders.get(), models, connection)


def _follow_parent(connection: Connection, orders: queue.SimpleQueue[Order]) -> None:
    try:
        while True:
            orders.put(receive(connection))
    finally:
        os._exit(0)  # The socket closes when the API ends, however it ends.


def _carry_out(
    order: dict[str, Any],
    files: list[IO[bytes]],
    models: dict[str, LoadedModel],
    connection: Connection,
) -> None:
    """`files` are the body's content, its form's files, and the models that are new here."""
    limits, rest = Limits(**order["limits"]), iter(files)
    content, parts = next(rest), {name: next(rest) for name in order["parts"]}
    body = Body(
        content, order["content_type"], order["texts"], parts, order["file_name"], order["encoding"]
    )
    try:
        restore_temporary_folder()
        with closing(body), SpooledTemporaryFile(IN_MEMORY_BYTES) as out:
            for model_id in models.keys() - order["models"]:
                del models[model_id]
            for model_id, file in zip(order["new_models"], rest, strict=True):
                image = bytearray(file.getbuffer()) if isinstance(file, BytesIO) else file
                models[model_id] = LoadedModel.of_image(model_id, image, limits)
            work = Work([models[model_id] for model_id in order["models"]], body, limits, out)
            task = resolve_name(order["task"])
            value = work.run(partial(task, **order["arguments"])).value
            plain = return_type_of(task).dump_python(value, mode="json", exclude_unset=True)
            out.flush()
            send(connection, {"value": plain}, [out])
    except CartserveError as error:
        where = {"field": error.field, "column": error.column, "row": error.row}
        send(connection, {"refusal": type(error).__name__, "detail": error.detail, "where": where})
    except MemoryError:
        raise  # The process ends, as if the kernel had ended it.
    except BaseException as error:  # A panic in Rust is no `Exception`.
        send(connection, {"failure": describe_error(error), "errno": getattr(error, "errno", None)})


if __name__ == "__main__":
    main()
