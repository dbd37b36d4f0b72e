"""The growing kernel is compiled with only the parts that a first job needs."""

from types import SimpleNamespace

import numpy as np
import pytest

from cartserve.compiled import cache
from cartserve.params.tree import TreeParams
from cartserve.training.cart.growing import grower
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from tests.support.oracle import assert_same_tree

EVERY = frozenset("abc")


class Kernel:
    """As a new process would have it."""

    def __init__(self, folder):
        self.__name__, self.stats = "grow", SimpleNamespace(cache_path=folder)

    def parts_for(self, needed):
        return "".join(sorted(cache.parts_to_compile(self, frozenset(needed), EVERY)))


def test_the_first_job_gets_its_own_parts_and_any_other_need_gets_all(tmp_path):
    first = Kernel(tmp_path)
    assert [first.parts_for(needed) for needed in ("ab", "a", "")] == ["ab"] * 3
    assert Kernel(tmp_path).parts_for("b") == "ab"
    assert Kernel(tmp_path).parts_for("c") == "abc"
    assert Kernel(tmp_path).parts_for("a") == first.parts_for("c") == "abc"


def test_parts_are_chosen_alike_where_the_choice_cannot_be_kept(tmp_path):
    kernel = Kernel(tmp_path / "absent")
    assert [kernel.parts_for(needed) for needed in ("a", "", "b", "a")] == ["a", "a", "abc", "abc"]


JOBS = {
    "two classes, weights and categories": ("gini", 2, "weights", "categories"),
    "entropy with a constraint": ("entropy", 2, "constraint"),
    "medians": ("absolute_error", 0),
    "counts in sparse columns": ("poisson", 0, "sparse"),
}


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_the_parts_that_a_tree_needs_grow_it_as_all_parts_do(job, monkeypatch, keep_sparse):
    rng, (criterion, n_classes, *has) = np.random.default_rng(0), JOBS[job]
    X = rng.integers(6, size=(500, 6)) * (rng.random((500, 6)) < [1, 1, 1, 0.1, 0.1, 0.1]) * 1.0
    y = X.sum(axis=1) + rng.poisson(3, 500)
    keep_sparse("sparse" in has)
    columns = SortedColumns(X, np.array([True, *[False] * 5]) & ("categories" in has))
    columns.info["direction"][1] = -1 * ("constraint" in has)
    targets = Targets(y > np.median(y) if n_classes else y, n_classes)
    job = columns, targets, rng.random(500) + 0.1 if "weights" in has else None
    trees, chosen = [], []

    def choose(needed, every, takes_all):
        chosen.append(every if takes_all else needed)
        return chosen[-1]

    for takes_all in (True, False):
        monkeypatch.setattr(
            grower, "parts_to_compile", lambda _, *parts, all_=takes_all: choose(*parts, all_)
        )
        trees.append(grower.grow_tree(*job, TreeParams(criterion=criterion)))
    assert chosen[1] < chosen[0]
    assert_same_tree(*trees)
