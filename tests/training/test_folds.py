import numpy as np
import pytest

from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from cartserve.training.sorting.training_rows import TrainingRows

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("seed", range(40))
def test_no_fold_parts_a_group_or_learns_from_the_future(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([60, 400]))
    columns = SortedColumns(rng.normal(size=(n_rows, 2)), np.zeros(2, dtype=bool))
    data = TrainingRows(columns, Targets(rng.integers(0, 2, n_rows), 2), None)
    times = rng.integers(0, rng.choice([6, 100]), n_rows).astype(float) if seed % 4 else None
    groups = rng.integers(0, rng.choice([8, 50]), n_rows) if seed % 3 or times is None else None
    if groups is not None:
        groups = groups + (0 if times is None or seed % 2 else 100 * (times // 3).astype(int))
        groups = np.unique(groups, return_inverse=True)[1]
    fold_maker = FoldMaker(data, groups, times)
    outer = fold_maker.scoring_folds()
    inner = [
        *fold_maker.choosing_folds(outer[0].train, True),
        fold_maker.holdout(outer[0].train, 4),
    ]
    for fold in outer + inner:
        assert min(len(fold.train), len(fold.test)) > 0
        assert not set(fold.train) & set(fold.test)
        assert groups is None or not set(groups[fold.train]) & set(groups[fold.test])
        assert times is None or times[fold.train].max() < times[fold.test].min()
    assert {row for fold in inner for row in (*fold.train, *fold.test)} <= set(outer[0].train)
    held = np.concatenate([fold.test for fold in outer])
    assert len(set(held)) == len(held)
    assert len(held) == n_rows if times is None else times[held].max() == times.max()
