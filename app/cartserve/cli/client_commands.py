"""The commands that call a running service. Only the result goes to standard output."""

import argparse
import json
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import IO, Any

from cartserve.client import Client
from cartserve.client.client import USUAL_URL
from cartserve.errors import BadInput, CartserveWarning, quoted
from cartserve.model.names import check_alias_name
from cartserve.reports.warnings import WarningCode

_NO_FIELDS = (
    "self table out explain for_class method interval quantiles on_error count other format"
).split()
_OF_A_SCORE = ("target", "by", "by_edges", "reference")
_NOT_RELEASED = 3


def run(arguments: argparse.Namespace) -> None:
    url, key = os.environ.get("CARTSERVE_URL") or USUAL_URL, os.environ.get("CARTSERVE_API_KEY")
    warnings.simplefilter("always", CartserveWarning)
    warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
    command = {
        "train": _train,
        "predict": _predict,
        "score": _score,
        "outcomes": _outcomes,
        "compare": _compare,
        "alias": _alias,
        "export": _export,
    }[arguments.command]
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
    if alias is None and arguments.comment is not None:
        raise BadInput("--comment is for the move of an --alias.")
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
        client.point_alias(alias, model.id, before, arguments.comment)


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
        count=arguments.count,
        **_fields(arguments, "key"),
    )


def _score(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    fields = _fields(arguments, *_OF_A_SCORE)
    _print(client.model(arguments.model).score(_table_for(arguments, fields), **fields), out)


def _outcomes(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    fields = _fields(arguments, "key", "target")
    table, model = _table_for(arguments, fields), client.model(arguments.model)
    if arguments.delete is not None:
        model.delete_key(arguments.delete)
    elif arguments.find is not None:
        _print({"items": model.find_key(arguments.find)}, out)
    else:
        _print(model.outcomes(table, **fields), out)


def _compare(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    if arguments.release and client.alias_target(arguments.model) is None:
        raise BadInput(
            f"--release moves an alias, and there is none called {quoted(arguments.model)}."
        )
    if arguments.comment is not None and not arguments.release:
        raise BadInput("--comment is for a --release.")
    model, fields = client.model(arguments.model), _fields(arguments, "metric", *_OF_A_SCORE)
    comparison = model.compare(arguments.other, _table(arguments.file), **{"limit": 10} | fields)
    _print(comparison, out)
    out.flush()
    if arguments.release:
        _release_winner(client, arguments, comparison)


def _release_winner(
    client: Client, arguments: argparse.Namespace, comparison: dict[str, Any]
) -> None:
    (holder, challenger), difference = comparison["model_ids"], comparison.get("difference")
    if difference is None:
        raise BadInput("The table has no labels to judge by, so nothing was released.")
    if any(each["code"] == WarningCode.OPTIMISTIC_SCORE for each in comparison["warnings"]):
        raise BadInput("A model has learned from this table, so nothing was released.")
    low, high = difference["interval"]
    figures = f"{difference['metric']} {difference['value']:+.3g} ({low:+.3g} to {high:+.3g})"
    if difference["better"] != challenger:
        verdict = "It is too close to call" if difference["better"] is None else "It is worse"
        print(f"cartserve: {verdict}, so nothing was released: {figures}.", file=sys.stderr)
        sys.exit(_NOT_RELEASED)
    evidence = f"It beat {holder} on {comparison['scores'][1]['rows']:,} rows: {figures}."
    comment = " ".join(filter(None, [arguments.comment, evidence]))
    client.point_alias(arguments.model, challenger, expect=holder, comment=comment)


def _alias(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    client.point_alias(arguments.alias, arguments.model, arguments.expect, arguments.comment)


def _export(client: Client, arguments: argparse.Namespace, out: IO[bytes]) -> None:
    content = client.model(arguments.model).export(arguments.format, **_fields(arguments))
    out.write(content if isinstance(content, bytes) else content.encode())


def _print(answer: dict[str, Any], out: IO[bytes]) -> None:
    out.write(f"{json.dumps(answer, indent=2)}\n".encode())


def _table_for(arguments: argparse.Namespace, fields: dict[str, Any]) -> Path | bytes | None:
    """For a command that can do without a table, but then takes no fields."""
    if arguments.file is None and fields:
        raise BadInput(f"`{next(iter(fields))}` is for a table. Name a file.")
    return None if arguments.file is None else _table(arguments.file)


def _table(name: str) -> Path | bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name)


def _options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _fields(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of --set are the text of a form, which is how the service reads them."""
    fields = dict(arguments.fields) | _options(arguments, *names)
    for name, value in fields.items():
        if not value:  # A form takes it as not sent, so an unset shell variable would go unnoticed.
            raise BadInput(f"`{name}` is empty.")
        if name in _NO_FIELDS:
            raise BadInput(f"`{name}` cannot be set with --set. See --help.")
    return fields
