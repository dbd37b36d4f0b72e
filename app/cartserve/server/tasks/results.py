"""What tasks return: the little that the API must know of an output without reading it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import IO, Any, Generic, TypeVar, get_type_hints

from pydantic import TypeAdapter

from cartserve.audit.bin_counts import BinCounts

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Result(Generic[Value]):
    """What a task wrote, and what it returned."""

    output: IO[bytes]
    value: Value


@dataclass(slots=True)
class Served:
    """What a model answered, for the metrics, the drift counts, the keys and the prediction log."""

    n_rows: int
    n_new: dict[str, int]
    """By column, the rows with a category that training never met."""
    n_log_bytes: int
    """The output starts with so many bytes of lines for the log."""
    n_kept_bytes: int = 0
    """Then come the batches of answers that have a key, and then the response."""
    counts: BinCounts | None = None
    warnings_header: str | None = None
    """For an answer that has no room for its warnings."""
    uncounted: Any = None
    """In the API process: the loaded model, its matrix and its answers, in place of `counts`."""
    unwritten: Any = None
    """In the API process: the loaded model, its `PredictedTable` and keys, not batches."""


@dataclass(frozen=True, slots=True)
class NewEntry:
    """What the database keeps beside a new job or an imported model."""

    summary: str
    about: str
    fingerprint: str
    """Tells a retry from another request with the same idempotency key."""
    is_small: bool = False
    """It may run beside a long job."""


@cache
def return_type_of(task: Callable[..., Value]) -> TypeAdapter[Value]:
    """Takes a task's value to JSON and back, on its way from a task process to the API."""
    kind: Any = get_type_hints(task)["return"]
    return TypeAdapter(kind)
