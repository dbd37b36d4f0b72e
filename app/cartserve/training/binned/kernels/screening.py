"""Find each column's best cut for linear leaves, by Gram matrices of a few columns."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.binned.kernels.formulas import error_of_gram, residual_of
from cartserve.training.binned.kernels.histograms import (
    count_turns,
    fill_histogram,
    keeps_limits,
    order_bins,
)
from cartserve.training.binned.kernels.layout import COUNT, NO_COLUMN, WEIGHT, Sample, Scan
from cartserve.training.binned.kernels.linear_layout import (
    FIRST_COLUMN,
    N_FACTORS,
    N_GROUPS,
    N_PRODUCTS,
    ONE,
    SHORTLIST,
    TARGET,
    Numbers,
    Screening,
    Selection,
)
from cartserve.training.sorting.kernels.layout import Record
from cartserve.training.sorting.kernels.levels import chance_gains

_SHARED_PRODUCTS = N_PRODUCTS - N_FACTORS
"""Those without the cut column, which are the same whichever that is."""
_LEFT, _RIGHT, _BOTH = range(3)


@helper
def _group_bins(place: int, n_rows: int, table: Sample, screening: Screening, scan: Scan) -> int:
    """Join a column's bins into groups of about as many rows. Returns how many bins hold any."""
    column, histogram = table.columns[place], screening.histogram
    n_listed = order_bins(histogram, column, np.int64(0), scan)
    has_gaps = count_turns(histogram, column) > 1
    screening.group_of_bin[place, column.n_bins] = N_GROUPS
    for group in range(N_GROUPS + 1):
        screening.counts[place, group] = 0.0
        for product in range(N_PRODUCTS):
            screening.grams[place, group, product] = 0.0
    n_gaps = histogram[column.first_cell + column.n_bins, COUNT] if has_gaps else 0.0
    screening.counts[place, N_GROUPS], passed = n_gaps, 0.0
    for position in range(n_listed - has_gaps):
        count = histogram[column.first_cell + scan.order[position], COUNT]
        group = position
        if n_listed - has_gaps > N_GROUPS:
            group = int(N_GROUPS * (passed + count / 2) / (n_rows - n_gaps))
        screening.group_of_bin[place, scan.order[position]] = group
        screening.group_ends[place, group] = position + 1
        screening.counts[place, group] += count
        passed += count
    return n_listed


@helper
def _sum_grams(
    rows: Ints, node: Record, table: Sample, numbers: Numbers, screening: Screening
) -> None:
    factors, products, grams = screening.factors, screening.sides[_BOTH], screening.grams
    for i in range(len(rows)):
        row, weight = np.uint64(rows[i]), table.weights[rows[i]]
        factors[ONE], factors[TARGET] = 1.0, numbers.targets[row] - node.mean
        for term in range(SHORTLIST):
            factors[FIRST_COLUMN + term] = 0.0
            if term < node.n_shortlisted:
                value = numbers.values[row, node.columns[term]]
                factors[FIRST_COLUMN + term] = value - node.centres[term]
        for one in range(N_FACTORS - 1):
            for other in range(one + 1):
                products[one * (one + 1) // 2 + other] = weight * factors[one] * factors[other]
        for place in range(np.uint64(len(table.columns))):
            group = screening.group_of_bin[place, table.bins[row, place]]
            for product in range(_SHARED_PRODUCTS):
                grams[place, group, product] += products[product]
            number = numbers.number_of_column[place]
            if number != NO_COLUMN:
                own = numbers.values[row, np.uint64(number)] - numbers.values[rows[0], number]
                for other in range(N_FACTORS - 1):
                    grams[place, group, _SHARED_PRODUCTS + other] += weight * own * factors[other]
                grams[place, group, N_PRODUCTS - 1] += weight * own * own


@helper
def _judge_cuts(
    place: int, n_rows: int, table: Sample, screening: Screening, selection: Selection, scan: Scan
) -> None:
    """The node's `n_rows` are a sample of those that `scan.total` counts."""
    grams, counts, sides = screening.grams[place], screening.counts[place], screening.sides
    candidate, scale = screening.candidates[place], scan.total[COUNT] / n_rows
    for product in range(N_PRODUCTS):
        sides[_BOTH, product] = 0.0
        for group in range(N_GROUPS + 1):
            sides[_BOTH, product] += grams[group, product]
    for turn in range(2 if counts[N_GROUPS] else 1):
        n_left = turn * counts[N_GROUPS]
        for product in range(N_PRODUCTS):
            sides[_LEFT, product] = turn * grams[N_GROUPS, product]
        for group in range(N_GROUPS):
            if not counts[group]:
                continue
            n_left += counts[group]
            for product in range(N_PRODUCTS):
                sides[_LEFT, product] += grams[group, product]
                sides[_RIGHT, product] = sides[_BOTH, product] - sides[_LEFT, product]
            weight = sides[_LEFT, ONE] / sides[_BOTH, ONE] * scan.total[WEIGHT]
            if n_left < n_rows and keeps_limits(
                scale * n_left, weight, scan.total, table.limits[0]
            ):
                gain = -error_of_gram(sides[_LEFT], n_left, selection) - candidate.handicap
                gain -= error_of_gram(sides[_RIGHT], n_rows - n_left, selection)
                if gain > candidate.gain:
                    candidate.gain, candidate.turn = gain, turn
                    candidate.n_left = screening.group_ends[place, group] + turn


@helper
def screen_cuts(
    rows: Ints,
    n_sampled: int,
    node: Record,
    chance_gain: float,
    table: Sample,
    numbers: Numbers,
    screening: Screening,
    selection: Selection,
    scan: Scan,
) -> None:
    """Fill the `candidates` from the first of the node's rows. Their gains share an offset."""
    sample = rows[:n_sampled]
    for i in range(len(sample)):
        row = sample[i]
        table.amounts[row] = table.weights[row] * residual_of(row, numbers, node, False)
    fill_histogram(sample, table, screening.histogram)
    for place in range(len(table.columns)):
        column, candidate = table.columns[place], screening.candidates[place]
        n_levels = _group_bins(place, len(sample), table, screening, scan)
        candidate.gain, candidate.handicap = -np.inf, 0.0
        if column.is_category:
            by_chance = chance_gains(n_levels, len(sample), column.n_bins - 1)
            candidate.handicap = chance_gain * by_chance * node.squared_error / len(rows)
    _sum_grams(sample, node, table, numbers, screening)
    scan.total[COUNT], scan.total[WEIGHT] = len(rows), node.weight
    for place in range(len(table.columns)):
        _judge_cuts(place, len(sample), table, screening, selection, scan)
