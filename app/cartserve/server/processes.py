"""Run the API, a worker, or both, until a signal ends them."""

import gc
import ipaddress
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from types import FrameType

import uvicorn

from cartserve.errors import CannotStart
from cartserve.server.logs import log_event
from cartserve.server.services.context import Services
from cartserve.server.settings import Settings
from cartserve.server.worker.trainer import Trainer
from cartserve.server.worker.worker import Worker

_GRACE_SECONDS = 8
_KEEP_ALIVE_SECONDS = 95
"""Longer than a proxy keeps an idle connection, lest it send on one that is being closed."""
_SWITCH_SECONDS = 0.0005


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    """Refuses an address beyond loopback, unless there is a key or the operator allows none."""
    try:
        found = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        guarded = settings.has_key or settings.allow_no_key
        if not (guarded or ipaddress.ip_address(address[0]).is_loopback):
            raise CannotStart(
                f"Without a key, anyone who reaches {host} could read and delete models. Set "
                "CARTSERVE_API_KEY or, if something else guards it, CARTSERVE_ALLOW_NO_KEY=true."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CannotStart(f"Cannot listen on {host}:{port}: {error}.") from None


class _Server(uvicorn.Server):
    services: Services

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.services.waiters.close()
        self.force_exit, self.should_exit = self.should_exit and sig == signal.SIGINT, True


def serve(services: Services, listener: socket.socket, trainer: Trainer | None) -> None:
    """With a trainer, a worker runs too."""
    # A worker alone has no use for the web framework.
    from cartserve.server.application import build_app
    from cartserve.server.http.connections import Protocol

    if services.prediction_log is not None:
        services.prediction_log.check()
    Protocol.silence_seconds = services.settings.silence_seconds
    worker = Worker(services, trainer) if trainer else None
    config = uvicorn.Config(
        build_app(services),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # The gateway reads them.
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        http=Protocol,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)
    server.services = services
    if worker:
        worker.start()
    # A thread that loads a model must hand the interpreter back to predictions quickly.
    sys.setswitchinterval(_SWITCH_SECONDS)
    _resume_collection()
    host, port = listener.getsockname()[:2]
    log_event("listening", url=f"http://{f'[{host}]' if ':' in host else host}:{port}")
    server.run([listener])
    _stop(services, worker)


def work(services: Services, trainer: Trainer) -> None:
    asked_to_stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: asked_to_stop.set())
    worker = Worker(services, trainer)
    worker.start()
    _resume_collection()
    asked_to_stop.wait()
    _stop(services, worker)


def _resume_collection() -> None:
    """What start-up made lives for good, so the collector need never walk through it."""
    gc.freeze()
    gc.enable()


def _stop(services: Services, worker: Worker | None) -> None:
    if worker:
        worker.stop()
    services.database.reclaim()  # Leaves a SQLite store whole in its one file.
    log_event("stopped")
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(0)  # Threads may be waiting on a database that is down. All they hold is durable.
