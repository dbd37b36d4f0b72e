"""A shortcut for the body `{"X": [[numbers], ...]}`, which makes no Python object per number."""

import re
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from cartserve.data.table import Cells, Table
from cartserve.model.arrays import Floats

if sys.version_info < (3, 14):  # pysimdjson has no wheels for later versions.
    import simdjson

    _PARSER = simdjson.Parser()

_OPENING = re.compile(rb'\{\s*"X"\s*:\s*\[\s*\[')


class NumberMatrix(Table):
    def __init__(self, numbers: Floats, names: list[str]) -> None:
        self.field, self.names, self._numbers = "X", names, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def cells(self, name: str, required: bool) -> Cells:
        return pl.Series(self._numbers[:, self.names.index(name)])

    def as_numbers(self) -> Floats:
        return self._numbers


def parse_number_matrix(text: bytes) -> Floats | None:
    """None for any other body, good or bad. Only one thread may call this."""
    if sys.version_info >= (3, 14) or not _OPENING.match(text):
        return None
    with suppress(ValueError, TypeError, RuntimeError):
        body: Any = _PARSER.parse(text)
        rows = body["X"]
        (width,) = set(map(len, rows))
        # The buffer flattens any nesting, so the brackets must be those of the rows alone.
        brackets = np.count_nonzero(np.frombuffer(text, np.uint8) == ord("["))
        if len(body) == 1 and width and brackets == len(rows) + 1:
            return np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), width)
    return None
