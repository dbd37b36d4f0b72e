"""Structured logs: one JSON object a line, on standard error. Never a cell value or a key."""

import logging
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import orjson


def log_event(event: str, level: str = "info", **fields: object) -> None:
    log_events(event, [fields], level)


def log_events(event: str, each: Iterable[dict[str, object]], level: str = "info") -> None:
    """A line for each set of fields, all in one write."""
    common = {"time": datetime.now(UTC), "level": level, "event": event}
    lines = [orjson.dumps(common | fields, option=orjson.OPT_APPEND_NEWLINE) for fields in each]
    with suppress(OSError):  # A full disk or a closed pipe must not fail the work itself.
        sys.stderr.buffer.write(b"".join(lines))
        sys.stderr.buffer.flush()


def describe_error(error: BaseException) -> dict[str, object]:
    """Its kind and place. Its message is left out, since that may quote a cell."""
    frames = traceback.extract_tb(error.__traceback__)
    stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return {"error": type(error).__name__, "stack": stack}


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        log_event(
            record.getMessage().partition("\n")[0].encode(errors="replace").decode(),
            record.levelname.lower(),
            logger=record.name,
            **(describe_error(error) if error else {}),
        )


def capture_library_logs() -> None:
    handler = _LibraryHandler(logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger().handlers = [handler]
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
