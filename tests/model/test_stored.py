import io

import numpy as np
import pytest

from cartserve import TreeClassifier
from cartserve.model.stored import read_model, write_model
from cartserve.model.values import ValueTable
from tests.support.oracle import assert_same_tree

pytestmark = pytest.mark.quick


def test_a_model_comes_back_with_every_kind_of_split():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (400, 3)).astype(float)
    X[rng.random(X.shape) < 0.2] = np.nan
    model = TreeClassifier(categorical=[0]).fit(X, rng.integers(0, 3, 400)).model_
    write_model(model, file := io.BytesIO())
    file.seek(0)
    assert len(set(model.tree.split_kind)) == 4
    assert_same_tree(read_model(file).tree, model.tree)


def test_sparse_and_dense_values_give_the_same_rows():
    rng = np.random.default_rng(0)
    columns, numbers = rng.integers(0, 9, 20), rng.random(20)
    matrix = np.zeros((20, 9))
    matrix[np.arange(20), columns] = numbers
    rows = rng.integers(0, 20, 50)
    for table in (ValueTable(np.arange(21), columns, numbers, 9), ValueTable.from_dense(matrix)):
        assert (
            table.dense(rows).tolist() == [table.row(row) for row in rows] == matrix[rows].tolist()
        )
