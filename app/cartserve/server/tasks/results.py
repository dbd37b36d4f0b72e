"""What tasks return: the little that the API must know of an output without reading it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import IO, Any, Generic, TypeVar, get_type_hints

from pydantic import TypeAdapter

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Result(Generic[Value]):
    """What a task wrote, and what it returned."""

    output: IO[bytes]
    value: Value


@dataclass(frozen=True, slots=True)
class PredictionCounts:
    """For the metrics: the rows that were predicted, and their cells with a new category."""

    n_rows: int
    n_unseen: int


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
