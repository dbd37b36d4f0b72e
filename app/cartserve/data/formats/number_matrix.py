"""A fast parse of the body `{"X": [[numbers], ...]}`, which makes no Python object per number."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats

if sys.version_info < (3, 14):  # pysimdjson has no wheels for later versions.
    import simdjson

_OPENING = re.compile(rb'\{\s*"X"\s*:\s*\[\s*\[')
_FEWEST_BYTES = 1 << 14
"""A shorter body is parsed as soon in the plain way."""


@dataclass(frozen=True, eq=False)
class NumberMatrix:
    """Stands for the value of `X`. `body` is kept for whoever needs the cells as they were sent."""

    numbers: Floats
    body: bytes


def count_number_rows(body: bytes) -> int | None:
    """Without parsing it. None unless the body opens as such a matrix and has no other text."""
    if not _OPENING.match(body):
        return None
    text = np.frombuffer(body, np.uint8)
    has_text = np.count_nonzero(text == ord('"')) > 2
    return None if has_text else int(np.count_nonzero(text == ord("["))) - 1


def parse_number_matrix(body: bytes) -> NumberMatrix | None:
    """None for any other body, good or bad."""
    if sys.version_info >= (3, 14) or len(body) < _FEWEST_BYTES:
        return None
    if (n_rows := count_number_rows(body)) is None:
        return None
    with suppress(ValueError, TypeError, RuntimeError):
        fields: Any = simdjson.Parser().parse(body)
        rows = fields["X"]
        (width,) = set(map(len, rows))
        # The buffer flattens any nesting, so the brackets must be those of the rows alone.
        if width and len(rows) == n_rows:
            numbers = np.frombuffer(rows.as_buffer(of_type="d"))
            return NumberMatrix(numbers.reshape(len(rows), width), body)
    return None
