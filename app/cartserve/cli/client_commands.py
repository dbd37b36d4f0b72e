"""The commands that call a running service. Only the result goes to standard output."""

import argparse
import json
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import IO

from cartserve.client import Client
from cartserve.client.client import USUAL_URL
from cartserve.errors import BadInput, CartserveWarning
from cartserve.model.names import check_alias_name

_NO_FIELDS = "self table out explain for_class method interval quantiles on_error".split()


def run(arguments: argparse.Namespace) -> None:
    url, key = os.environ.get("CARTSERVE_URL") or USUAL_URL, os.environ.get("CARTSERVE_API_KEY")
    warnings.simplefilter("always", CartserveWarning)
    warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
    command = {"train": _train, "predict": _predict, "score": _score}[arguments.command]
    shows_bar = sys.stderr.isatty() and not getattr(arguments, "quiet", False)
    try:
        # A buffer writes all or fails. Under PYTHONUNBUFFERED, `sys.stdout` may write just a part.
        with (
            open(sys.stdout.fileno(), "wb", closefd=False) as out,
            Client(url, key, progress=shows_bar) as client,
        ):
            command(client, arguments, out)
    except OSError as error:
        raise BadInput(f"{error.filename or 'Standard output'}: {error.strerror}.") from None


def _train(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    fields = _fields(arguments, "target", "like", "name")
    tables = {role: Path(path) for role, path in _options(arguments, "test", "validation").items()}
    alias, before = arguments.alias, None
    if alias is not None:
        check_alias_name(alias)
        # Whoever moves the alias while this trains, to roll back say, must not be overruled.
        before = client.alias_target(alias) or "none"
    # Whatever ends the wait, it ends as Ctrl-C does, which names the job that goes on.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    model = client.train(_table(arguments.file), **fields | tables)
    out.write(f"{model.id}\n".encode())
    out.flush()
    if alias is not None:
        client.point_alias(alias, model.id, expect=before)


def _predict(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    client.model(arguments.model).predict_csv(
        _table(arguments.file),
        explain=arguments.explain,
        interval=arguments.interval,
        quantiles=arguments.quantiles,
        on_error=arguments.on_error,
        for_class=arguments.for_class,
        method=arguments.method,
        out=out,
        **_fields(arguments),
    )


def _score(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    fields = _fields(arguments, "target", "by")
    if arguments.file is None and fields:
        raise BadInput(f"`{next(iter(fields))}` is for a table. Name a file to score on.")
    table = None if arguments.file is None else _table(arguments.file)
    score = client.model(arguments.model).score(table, **fields)
    out.write(f"{json.dumps(score, indent=2)}\n".encode())


def _table(name: str) -> Path | bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name)


def _options(arguments: argparse.Namespace, *names: str) -> dict[str, str]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _fields(arguments: argparse.Namespace, *names: str) -> dict[str, str]:
    """As the text of a form, which is how the service reads them."""
    fields = dict(arguments.fields) | _options(arguments, *names)
    for name, value in fields.items():
        if not value:  # A form takes it as not sent, so an unset shell variable would go unnoticed.
            raise BadInput(f"`{name}` is empty.")
        if name in _NO_FIELDS:
            raise BadInput(f"`{name}` cannot be set with --set. See --help.")
    return fields
