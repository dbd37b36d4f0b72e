"""The training rows in coarse bins, to tell later whether new rows are like them."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.frozen import Frozen, is_unset

Count = Annotated[int, Field(ge=0, lt=2**53)]


class Bins(Frozen):
    """A number's bins end at `edges`. A category's hold one of `levels` each, and then its pools.

    `counts` has two more: for all other values, and then for missing ones.
    """

    edges: list[float] = []
    levels: list[Count] = []
    pools: int | None = Field(None, ge=1, exclude_if=is_unset)
    """The known levels that are not listed go into so many bins, by the remainder of their code."""
    counts: list[Count]
    other_counts: list[Count] | None = Field(None, exclude_if=is_unset)
    """Where a model sees its own rows otherwise than fresh ones: a second estimate of `counts`.

    Fresh rows of the same kind can be like either, or lie between the two.
    """

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        n_bins = len(self.edges) + len(self.levels) + (self.pools or 0) + 2
        estimates = [self.counts] if self.other_counts is None else [self.counts, self.other_counts]
        fits = all(len(counts) == n_bins and any(counts) for counts in estimates)
        rises = all(
            low < high for ends in (self.edges, self.levels) for low, high in pairwise(ends)
        )
        if not (fits and rises) or (self.edges and (self.levels or self.pools)):
            raise ValueError("the counts do not fit the edges or levels")
        return self

    def count(self, values: Floats) -> Ints:
        """Other values, in the same bins."""
        # The bins are few, so a pass for each is quicker than a sort, or a search for each value.
        values = np.ascontiguousarray(values)
        n_present = len(values) - np.count_nonzero(np.isnan(values))
        if self.edges:
            up_to = [int(np.count_nonzero(values <= edge)) for edge in self.edges]
            counts = [end - start for start, end in pairwise([0, *up_to])]
        else:
            counts = [int(np.count_nonzero(values == level)) for level in self.levels]
        if self.pools:
            by_code = np.bincount(values[values >= 0].astype(np.int64))
            counts += pooled(by_code, self.levels, self.pools)
        return np.array([*counts, n_present - sum(counts), len(values) - n_present])


def pooled(by_code: Ints, levels: list[int], n_pools: int) -> list[int]:
    """Add up the counts of all codes but the `levels`, pool by pool."""
    codes = np.arange(len(by_code))
    totals = np.bincount(codes % n_pools, by_code * ~np.isin(codes, levels), n_pools)
    return list(map(int, totals))


class ClassBins(Bins):
    """Of the probability of one class."""

    class_index: Count


class WordBins(Bins):
    """Of the rows without a word of a column, and with it."""

    column: str
    word: str


class Profile(Frozen):
    features: list[Bins]
    answers: Bins
    """Of the predicted number or class."""
    date_parts: list[Bins] | None = Field(None, exclude_if=is_unset)
    """As the schema lists them."""
    probabilities: list[ClassBins] | None = Field(None, exclude_if=is_unset)
    words: list[WordBins] | None = Field(None, exclude_if=is_unset)
    """Of the few words of each column that the trees rest on most."""
