"""Law 5: intervals cover, and drift is found when it is there and only then."""

import re

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
only = pytest.mark.only
regressions = only(where=lambda case: not case.has_classes)
made_up = only(where=lambda case: not case.real and not case.is_wide)


def assert_covered(case, rows, coverage):
    """Within three standard errors, of both the measured errors and the fresh rows."""
    low, high = case.fitted.predict_interval(rows, coverage).T
    weights = case.weights_of(case.fresh, case.fresh_y)
    luck = sum(np.square(each / each.sum()).sum() for each in (case.weights, weights))
    slack = 3 * np.sqrt(coverage * (1 - coverage) * luck)
    share = np.average((low <= case.fresh_y) & (case.fresh_y <= high), weights=weights)
    assert share >= coverage - slack
    return share - slack


@regressions
@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9])
def test_intervals_cover_fresh_rows_and_no_more_than_ties_force(case, coverage):
    """Later rows widen them, and so do a forest's few trees out of bag."""
    least = assert_covered(case, case.fresh, coverage)
    tied = pd.Series(case.y).value_counts(normalize=True).head(2).sum()
    if case.fitted.score_["split"] != "time":
        assert least <= coverage + tied + (0.03 if case.draw["learner"] != "forest" else 0.08)


@regressions
@only(where=lambda case: not case.draw.get("gaps"))
def test_intervals_cover_where_a_column_has_its_first_gaps(case):
    name = case.X.columns[case.fitted.feature_importances_.argmax()]
    assert_covered(
        case, case.fresh.assign(**{name: case.fresh[name].mask(lambda each: each == each)}), 0.9
    )


@regressions
@only(where=lambda case: case.draw.get("column") in ("category", "subject"))
def test_intervals_cover_where_a_level_has_a_new_name(case):
    assert_covered(case, case.fresh.assign(main="new_" + case.fresh["main"]), 0.9)


@regressions
def test_quantiles_rise_hold_their_shares_and_end_the_interval(case, published):
    shares, rows = np.array([0.9, 0.05, 0.5, 0.25, 0.95]), case.fresh
    found = case.fitted.predict_quantiles(rows, shares)
    assert (np.diff(found[:, shares.argsort()]) >= 0).all()
    weights, slack = case.weights_of(rows, case.fresh_y), 0.2 if case.is_wide else 0.1
    truth = case.fresh_y[:, None]
    below, up_to = (np.average(each, 0, weights) for each in (truth < found, truth <= found))
    if len(set(case.y)) > 100 and not case.draw.get("zeros"):
        assert (below <= shares + slack).all()
        assert (up_to >= shares - slack).all()
    numbers, (low, high) = case.fitted.predict(rows), case.fitted.predict_interval(rows, 0.9).T
    assert high == pytest.approx(np.maximum(found[:, -1], numbers))
    assert low == pytest.approx(np.minimum(found[:, 1], np.maximum(numbers, low)))
    assert published.predict_quantiles(rows.head(20), shares) == pytest.approx(found[:20])
    covered = np.average((low <= case.fresh_y) & (case.fresh_y <= high), weights=weights)
    score = case.fitted.evaluate(rows, case.fresh_y, sample_weight=weights)
    assert score["coverage"] == pytest.approx(covered)


def flagged(report):
    names = [each["name"] for each in report["features"] if each["drifted"]]
    return names + ["the answers"] * report["answers"]["drifted"]


@pytest.mark.parametrize("n_rows", [30, 2_000])
def test_fresh_rows_have_not_drifted(case, n_rows):
    model = case.fitted
    if case.draw["learner"] == "forest" and (case.draw.get("zeros") or case.draw.get("rare_class")):
        # A row is out of bag for too few of twenty trees to tell how such answers are spread.
        model = case.fit(case.estimator(n_estimators=100))
    report = model.drift(case.fresh.head(n_rows))
    assert (flagged(report), report["drifted"]) == ([], False)


def test_the_training_rows_have_no_column_that_drifted(case):
    assert set(flagged(case.fitted.drift(case.X))) <= {"the answers"}


@only(where=lambda case: not case.is_wide)
def test_answers_that_move_have_drifted_even_if_no_class_changes(case):
    """Only those rows come again whose answers are in the upper half of their class's."""
    numbers = pd.Series(case.numbers(case.fresh))
    classes = case.fitted.predict(case.fresh) if case.has_classes else np.zeros(len(numbers))
    is_high = numbers >= numbers.groupby(classes).transform("median")
    if is_high.mean() < 0.7:
        assert case.fitted.drift(case.fresh[is_high])["answers"]["drifted"]


@made_up
@only(where=lambda case: case.draw.get("column") in ("category", "many_levels"))
@pytest.mark.parametrize("change", ["new", "rare"])
def test_rows_that_move_to_another_level_have_drifted(case, change):
    counts = case.X["main"].value_counts()
    level = "town_new" if change == "new" else counts.index[-1]
    moves = case.fresh["main"].isin(counts.index[12:] if len(counts) > 12 else counts.index[:2])
    assert "main" in flagged(
        case.fitted.drift(case.fresh.assign(main=case.fresh["main"].mask(moves, level)))
    )


@made_up
@only(where=lambda case: case.draw.get("column") in ("date", "timestamp"))
def test_later_weeks_have_drifted_only_for_a_model_that_asks_for_the_date_itself(case):
    n_trees = len(case.fitted.model_.trees)
    rules = "".join(
        case.fitted.export("rules", tree=tree)
        for tree in range(n_trees if case.is_additive else min(n_trees, 30))
    )
    later = case.fresh.assign(main=case.fresh["main"] + pd.Timedelta(weeks=60))
    assert case.fitted.drift(later)["drifted"] == ("main <= " in rules)
    if re.search("main is (a|between) ", rules):
        monday_mornings = case.fresh["main"].dt.to_period("W").dt.start_time
        assert "main" in flagged(case.fitted.drift(case.fresh.assign(main=monday_mornings)))
