"""How large an input may be."""

import sys
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from cartserve.basics.bounds import MOST_CLASSES
from cartserve.errors import OverLimit

MEBIBYTE = 1 << 20


class Limits(BaseModel):
    """The service reads each from the environment variable `CARTSERVE_<NAME>`."""

    model_config = ConfigDict(frozen=True)

    max_bytes: PositiveInt = 2048 * MEBIBYTE
    max_json_bytes: PositiveInt = 256 * MEBIBYTE
    max_cells: PositiveInt = 200_000_000
    max_columns: PositiveInt = 10_000
    max_classes: Annotated[int, Field(ge=2, le=MOST_CLASSES)] = 1_000
    max_nesting: Annotated[int, Field(ge=5, le=200)] = 32

    @cached_property
    def most_json_bytes(self) -> int:
        return min(self.max_json_bytes, self.max_bytes)

    def check_table(self, n_rows: int, n_columns: int) -> None:
        if n_columns > self.max_columns:
            raise OverLimit(
                f"The table has {n_columns:,} columns, over the limit of {self.max_columns:,} "
                "(CARTSERVE_MAX_COLUMNS)."
            )
        if n_rows * n_columns > self.max_cells:
            raise OverLimit(
                f"The table has over {self.max_cells:,} cells, the limit (CARTSERVE_MAX_CELLS)."
            )

    def check_predictions(self, n_rows: int, n_outputs: int) -> None:
        if n_rows * n_outputs > self.max_cells:
            raise OverLimit(
                f"The answer would have over {self.max_cells:,} probabilities or quantiles, the "
                "limit (CARTSERVE_MAX_CELLS). Send fewer rows at a time."
            )

    def check_unpacked(self, n_bytes: int) -> None:
        if n_bytes > self.max_bytes:
            raise OverLimit(
                f"Unpacked, the file has over {self.max_bytes:,} bytes, the limit "
                "(CARTSERVE_MAX_BYTES)."
            )


NO_LIMITS = Limits(
    max_classes=MOST_CLASSES,
    max_bytes=sys.maxsize,
    max_json_bytes=sys.maxsize,
    max_cells=sys.maxsize,
    max_columns=sys.maxsize,
)
"""For the library, whose caller owns the process."""
