"""Values like a column's in training, from the coarse bins that a model keeps of it."""

import zlib
from itertools import compress

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.model.model import Model
from cartserve.model.parts import column_of_cell, encoded_column
from cartserve.model.schema import Feature
from cartserve.reports.profile import Bins


def bins_of(model: Model, column: int) -> Bins | None:
    """Of one of the schema's features. A model of format 1 has none."""
    return None if model.report.profile is None else model.report.profile.features[column]


def median_of(model: Model, column: int) -> float:
    """Roughly, of one of the schema's numbers or dates."""
    feature, bins = model.schema.features[column], bins_of(model, column)
    return float(quantiles_of(feature.low or 0.0, feature.high or 0.0, bins, np.array([0.5]))[0])


def typical_rows(model: Model, count: int, places: Ints) -> Floats:
    """Made-up encoded rows, in which each of these `used_features` follows its training bins.

    The cells of the others are 0.
    """
    rows, owners = np.zeros((count, model.width)), column_of_cell(model.used_features)
    for place in places.tolist():
        feature, bins = model.used_features[place], bins_of(model, model.used_columns[place])
        # By name, so that neither the other columns nor their order make a difference.
        chance = np.random.default_rng(zlib.crc32(feature.name.encode(errors="replace")))
        values = _typical_values(feature, bins, count)[chance.random(count).argsort()]
        if feature.type == "text":
            texts = _typical_texts(model, feature, chance, count)
            rows[:, owners == place] = encoded_column(feature, values, texts)
        else:
            rows[:, owners == place] = encoded_column(feature, values)
    return rows


def _typical_texts(
    model: Model, feature: Feature, chance: np.random.Generator, count: int
) -> list[str]:
    """Each has the strongest words as often as the training rows had, and no others."""
    watched = (model.report.profile and model.report.profile.words) or []
    own = [each for each in watched if each.column == feature.name]
    shares = [each.counts[1] / sum(each.counts) for each in own]
    drawn = chance.random((count, len(own))) < shares
    return [" ".join(compress([each.word for each in own], flags)) for flags in drawn]


def frequent_apart(bins: Bins | None) -> tuple[Floats, Bins | None]:
    """The numbers that have a bin to themselves, and the bins without their rows."""
    if bins is None:
        return np.empty(0), None
    edges, counts = np.array(bins.edges), np.array(bins.counts)
    places = 1 + np.flatnonzero(np.nextafter(edges[:-1], np.inf) == edges[1:])
    counts[places] = 0
    return edges[places], bins.model_copy(update={"counts": counts.tolist()})


def quantiles_of(low: float, high: float, bins: Bins | None, shares: Floats) -> Floats:
    """Of the numbers or dates that are present, as though they were spread evenly in each bin."""
    if bins is None or bins.levels or not any(bins.counts[:-1]):
        return low + shares * (high - low)
    ends, passed = np.array([low, *bins.edges, high]), offsets(np.array(bins.counts[:-1]))
    wanted = np.maximum(shares * passed[-1], 1e-9)
    own = passed.searchsorted(wanted) - 1
    starts, stops = ends[own], ends[own + 1]
    values = starts + (wanted - passed[own]) / (passed[own + 1] - passed[own]) * (stops - starts)
    # A bin holds its upper end and not its lower one, and may be just that wide.
    inside: Floats = np.minimum(np.maximum(values, np.nextafter(starts, np.inf)), stops)
    return np.where(shares > 0, inside, low)


def _typical_values(feature: Feature, bins: Bins | None, count: int) -> Floats:
    """So many values in order, with gaps last, each standing for as many training rows."""
    shares = (np.arange(count) + 0.5) / count
    present = 1 - bins.counts[-1] / sum(bins.counts) if bins else 1.0
    shares = shares[shares < present] / (present or 1)
    if feature.type != "category":
        values = quantiles_of(feature.low or 0.0, feature.high or 0.0, bins, shares)
    else:
        counts = np.ones(max(1, len(feature.categories)))
        if bins is not None:
            own = {
                code: n
                for code, n in zip(bins.levels, bins.counts, strict=False)
                if code < len(counts)
            }
            counts *= sum(bins.counts[len(bins.levels) : -1]) / max(1, len(counts) - len(own))
            counts[list(own)] = list(own.values())
        values = counts.cumsum().searchsorted(shares * counts.sum()).astype(np.float64)
    return np.pad(values, (0, count - len(values)), constant_values=np.nan)
