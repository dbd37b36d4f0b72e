"""The training rows in coarse bins, to tell later whether new rows are like them."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.frozen import Frozen

Count = Annotated[int, Field(ge=0, lt=2**53)]


class Bins(Frozen):
    """A number's bins end at `edges`, and a category's hold one of `levels` each.

    `counts` has two more: for all other values, and then for missing ones.
    """

    edges: list[float] = []
    levels: list[Count] = []
    counts: list[Count]

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        fits = len(self.counts) == len(self.edges) + len(self.levels) + 2 and any(self.counts)
        rises = all(
            low < high for ends in (self.edges, self.levels) for low, high in pairwise(ends)
        )
        if not (fits and rises) or (self.edges and self.levels):
            raise ValueError("the counts do not fit the edges or levels")
        return self

    def count(self, values: Floats) -> Ints:
        """Other values, in the same bins."""
        # The bins are few, so a pass for each is quicker than a sort, or a search for each value.
        values = np.ascontiguousarray(values)
        n_present = len(values) - np.count_nonzero(np.isnan(values))
        if self.levels:
            counts = [int(np.count_nonzero(values == level)) for level in self.levels]
        else:
            up_to = [int(np.count_nonzero(values <= edge)) for edge in self.edges]
            counts = [end - start for start, end in pairwise([0, *up_to])]
        return np.array([*counts, n_present - sum(counts), len(values) - n_present])


class Profile(Frozen):
    features: list[Bins]
    answers: Bins
