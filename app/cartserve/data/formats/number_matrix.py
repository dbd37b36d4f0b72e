"""A fast parse of the body `{"X": [[numbers], ...]}`, which makes no Python object per number."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartserve.model.arrays import Floats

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


def parse_number_matrix(body: bytes) -> NumberMatrix | None:
    """None for any other body, good or bad."""
    if sys.version_info >= (3, 14) or len(body) < _FEWEST_BYTES or not _OPENING.match(body):
        return None
    with suppress(ValueError, TypeError, RuntimeError):
        fields: Any = simdjson.Parser().parse(body)
        rows = fields["X"]
        (width,) = set(map(len, rows))
        # The buffer flattens any nesting, so the brackets must be those of the rows alone.
        brackets = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("["))
        if len(fields) == 1 and width and brackets == len(rows) + 1:
            numbers = np.frombuffer(rows.as_buffer(of_type="d"))
            return NumberMatrix(numbers.reshape(len(rows), width), body)
    return None
