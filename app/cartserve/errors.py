"""Failures that a caller can understand and act on. Nothing here knows HTTP."""

from collections.abc import Iterable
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


class OverLimit(CartserveError, ValueError):
    """The input is past a stated limit."""


class NotFound(CartserveError):
    """No such model or alias."""


class Conflict(CartserveError):
    """The model's state forbids this: it is not ready, it failed, or an alias holds it."""


class QueueFull(CartserveError):
    """Too many jobs are waiting."""


class StorageUnavailable(CartserveError):
    """The database cannot be used right now."""


class StorageFull(StorageUnavailable):
    """The disk has no room left."""


class CannotStart(CartserveError):
    """The settings or the store do not allow this process to run."""


def quoted(value: object) -> str:
    """A caller's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that is spelled most like `name`."""
    by_lowered = {candidate[:100].lower(): candidate for candidate in candidates}
    close = get_close_matches(name[:100].lower(), by_lowered, n=1, cutoff=0)
    return by_lowered[close[0]] if close else None
