"""Failures that a caller can understand and act on. Nothing here knows HTTP."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class CartserveError(Exception):
    """A failure with its cause in words and, for input, where it lies."""

    def __init__(
        self,
        detail: str,
        *,
        field: str | None = None,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field
        self.column = column
        self.row = row


class BadInput(CartserveError, ValueError):
    """The input is wrong, or can be read in two ways."""


class BadCells(BadInput):
    """Some rows of a column cannot be read. The message names the first."""

    indexes: Sequence[int] = ()
    """All of them, counted from 0 among the rows of the table."""


class BadCellType(BadInput, TypeError):
    """In Python, a cell is an object that no table can hold."""


class OverLimit(CartserveError, ValueError):
    """The input is past a stated limit."""


class NotFound(CartserveError):
    """No such model or alias."""


class Conflict(CartserveError):
    """The model's state forbids this: it is not ready, it failed, or an alias holds it."""


class Damaged(Conflict):
    """What is stored for a model cannot be read."""


class NeedsEarlierRequest(CartserveError):
    """A task met `like`, and must be given that model's request. `detail` is its id or alias."""


class Busy(CartserveError):
    """Other requests use up the budget for heavy work, or its processes have yet to start."""


class QueueFull(CartserveError):
    """Too many jobs are waiting."""


class StorageUnavailable(CartserveError):
    """The database cannot be used right now."""


class StorageFull(StorageUnavailable):
    """The disk has no room left."""


class CannotStart(CartserveError):
    """The settings or the store do not allow this process to run."""


class NotFitted(CartserveError, ValueError, AttributeError):
    """The estimator has not been fitted."""


class ServerError(CartserveError):
    """The service refused a client's request, or failed to train. `status` is its HTTP status."""

    status: int | None = None


class CartserveWarning(UserWarning):
    """In Python, what the service lists under `warnings`."""


def warn_of(messages: Iterable[str]) -> None:
    """The warnings point at the first caller outside this package."""
    for message in messages:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "cartserve":
            frame, level = frame.f_back, level + 1
        warnings.warn(message, CartserveWarning, stacklevel=level)


def quoted(value: object) -> str:
    """A caller's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def counted(count: int, of_one: str, of_many: str) -> str:
    """A count with the words that fit it, as in `1 row is` and `2,000 rows are`."""
    return f"{count:,} {of_one if count == 1 else of_many}"


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that is spelled most like `name`, if it could be a slip for it."""
    by_lowered = {candidate[:100].lower(): candidate for candidate in candidates}
    close = get_close_matches(name[:100].lower(), by_lowered, n=1, cutoff=0.65)
    return by_lowered[close[0]] if close else None
