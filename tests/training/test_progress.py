"""Progress follows the work."""

from itertools import accumulate

import numpy as np
import pandas as pd
import pytest

from cartserve.data.dataset import read_dataset
from cartserve.data.formats.frames import memory_table
from cartserve.data.formats.json_tables import numbered_names
from cartserve.data.limits import NO_LIMITS
from cartserve.data.options import DatasetOptions
from cartserve.params.additive import AdditiveParams
from cartserve.params.boosting import BoostingParams
from cartserve.params.forest import ForestParams
from cartserve.training.forest import fitted_forest
from cartserve.training.resources import Resources
from cartserve.training.train import train


def dataset_of(kind, params):
    rng = np.random.default_rng(0)
    subject = np.arange(3000) // 30
    trait, level = rng.normal(size=(2, 100))
    frame = pd.DataFrame({"x": rng.normal(size=3000), "trait": trait[subject]})
    frame["y"] = (
        frame.x + rng.normal(size=3000) + (0 if kind == "independent" else 3 * level[subject])
    )
    frame["subject"] = [f"s{each}" for each in subject]
    options = {
        "independent": {"ignore": ["subject", "trait"]},
        "named groups": {"group": "subject"},
        "found groups": {"ignore": ["subject"]},
    }[kind]
    table = memory_table(frame, numbered_names)
    return read_dataset(table, DatasetOptions(target="y", **options), NO_LIMITS, params)


KINDS = ["independent", "named groups", "found groups"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_tree_of_a_forest_counts_also_in_trials_and_folds(kind, monkeypatch):
    shares, grown, grow = [], [], fitted_forest.grow_on_rows

    def counting(*arguments, **keywords):
        grown.append(sum(shares))
        return grow(*arguments, **keywords)

    monkeypatch.setattr(fitted_forest, "grow_on_rows", counting)
    params = ForestParams(n_estimators=40)
    train(dataset_of(kind, params), params, Resources(threads=1, on_progress=shares.append))
    assert sum(shares) == pytest.approx(1)
    assert np.diff(grown).min() > 0
    assert np.abs(np.array(grown) - np.linspace(0, 1, len(grown))).max() < 0.35


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("params", [BoostingParams(n_estimators=20), AdditiveParams()])
def test_a_sum_of_trees_comes_to_its_end_only_with_its_last_run(kind, params):
    shares = []
    train(dataset_of(kind, params), params, Resources(threads=1, on_progress=shares.append))
    assert list(accumulate(shares))[-1] == pytest.approx(1)
