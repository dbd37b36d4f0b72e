"""Law 3: what people are shown is true of the model."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm

import cartserve
from tests.laws.draws import ADD_UP
from tests.laws.made_up_tables import GRADES
from tests.laws.printed_cards import assert_card_gives_the_answers, lines_met, read_card
from tests.laws.printed_rules import read_rules, rows_meeting, worked_out

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
only = pytest.mark.only
single_trees = only(where=lambda case: case.is_single_tree)
constrained = only(where=lambda case: case.draw["constraints"] and case.directions)


def assert_rules_give_the_predictions(case, fitted, X):
    predictions, n_rules = fitted.predict(X), np.zeros(len(X))
    for conditions, answer, notes in read_rules(fitted.export("rules").splitlines()):
        meets = rows_meeting(conditions, X)
        n_rules += meets
        if case.has_classes:
            assert set(predictions[meets]) <= {answer}
        else:  # A formula is exact, and a plain number has four digits.
            found = worked_out(answer, notes, X[meets])
            assert found == pytest.approx(predictions[meets], rel=1e-9 if "×" in answer else 6e-4)
    assert set(n_rules) == {1}


def assert_contributions_add_up(case, fitted, X, method):
    """It gives the explanations."""
    found, numbers = fitted.explain(X, case.for_class, method), case.numbers(X, fitted)
    totals = [each["base_value"] + sum(each["contributions"].values()) for each in found]
    expected = logit(numbers) if found[0]["scale"] == "log_odds" else numbers
    np.testing.assert_allclose(totals, expected, rtol=1e-7, atol=1e-7)
    return found


@single_trees
@pytest.mark.widest_too
def test_each_training_row_meets_one_rule_which_gives_its_prediction(case):
    assert_rules_give_the_predictions(case, case.fitted, case.X)


@single_trees
def test_each_condition_on_a_path_is_true_of_its_row(case):
    rows = case.fresh.head(25)
    for place, found in enumerate(case.fitted.explain(rows)):
        for step in found["path"]:
            assert rows_meeting(step["condition"], rows[place : place + 1]).all(), step


@only(where=lambda case: case.is_additive)
@pytest.mark.widest_too
def test_a_card_adds_up_by_hand_to_the_answer_and_counts_its_real_rows(case, published):
    card = read_card(published.export("scorecard"))
    n_bases, budget = (card["term"] == "base").sum(), case.hyperparameters.get("leaf_budget")
    assert len(card) - n_bases <= (budget or len(card))
    fresh = case.fresh.head(150).copy()
    fresh.iloc[::9, 0] = np.nan
    assert_card_gives_the_answers(card, case.fitted, fresh)
    for line, meets in zip(card.to_dict("records"), lines_met(card, case.X), strict=True):
        assert line["rows"] == meets.sum()
        if case.has_classes and meets.any():
            share = (case.y[meets] == line.get("class", case.positive)).mean()
            assert line.get("share", line.get(f"share_{case.positive}")) == pytest.approx(share)
        elif meets.any():
            assert line["mean"] == pytest.approx(np.average(case.y[meets], 0, case.weights[meets]))
    explained = [each["lines"] for each in case.fitted.explain(fresh)]
    assert explained == [
        np.flatnonzero(each)[n_bases:].tolist() for each in lines_met(card, fresh).T
    ]


@pytest.mark.parametrize("method", ["path", "shapley"])
@pytest.mark.widest_too
def test_contributions_add_up_to_the_prediction(case, method):
    assert_contributions_add_up(case, case.fitted, case.fresh.head(100), method)


def test_shapley_values_start_from_the_weighted_mean(case):
    """Boosting's are exact for its scores. It and a forest know the rows only by their samples."""
    asked = {"method": "shapley", "raw_scores": case.draw["learner"] in ADD_UP}
    found = case.fitted.explain(
        case.X.head(1 if case.is_single_tree else None), case.for_class, **asked
    )
    totals = case.numbers(case.X)
    if not case.is_single_tree:
        totals = [each["base_value"] + sum(each["contributions"].values()) for each in found]
    mean = np.average(totals, weights=case.learning_weights)
    is_exact = case.is_single_tree and not case.draw["leaf_model"]
    slack = 1e-9 + (0 if is_exact else 0.2 if case.draw["learner"] == "forest" else 0.1) * np.std(
        totals
    )
    assert found[0]["base_value"] == pytest.approx(mean, abs=slack)


@only(where=lambda case: case.draw["loss"] != "absolute_error")
def test_predictions_add_up_to_the_total(case):
    """A forest's trees know their own rows by heart, which leaves its total to luck."""
    shares = case.learning_weights / case.learning_weights.sum()
    mean = shares @ case.truth
    luck = np.sqrt(np.square(shares * (case.truth - mean)).sum())
    slack = 0.005 * mean + luck * (2.5 if case.draw["learner"] == "forest" else 0.1)
    assert shares @ case.numbers(case.X) == pytest.approx(mean, abs=slack)


@single_trees
@only(where=lambda case: case.draw["loss"] != "absolute_error")
def test_a_leaf_predicts_what_its_rows_hold_but_for_luck(case):
    rows = pd.DataFrame({"w": case.learning_weights, "y": case.truth, "p": case.numbers(case.X)})
    leaves = rows.groupby(case.fitted.apply(case.X))
    for _, leaf in leaves:
        shares = leaf["w"] / leaf["w"].sum()
        errors, mean = leaf["y"] - leaf["p"], shares @ leaf["p"]
        variance = mean * (1 - mean) if case.has_classes else case.truth.var()
        luck = np.sqrt(max(np.square(shares).sum() * variance, np.square(shares * errors).sum()))
        assert abs(shares @ errors) <= norm.isf(0.001 / len(leaves)) * luck + 1e-9


def rising_values(case, name):
    cells = case.X[name].dropna()
    if set(cells) <= set(GRADES):
        return GRADES
    return cells.sort_values().iloc[np.linspace(0, len(cells) - 1, 12).astype(int)].tolist()


def with_each(rows, name, values):
    return pd.concat([rows.assign(**{name: value}) for value in values], ignore_index=True)


@constrained
def test_a_constraint_holds_for_every_row(case):
    for name, direction in case.directions.items():
        numbers = case.numbers(with_each(case.fresh.head(60), name, rising_values(case, name)))
        assert (direction * np.diff(numbers.reshape(-1, 60), axis=0)).min() >= -1e-12


@constrained
@pytest.mark.parametrize("method", ["path", "shapley"])
def test_no_reason_contradicts_a_constraint(case, sqlite_server, published, method):
    """What raises the answer is never a limit on the lowering side, nor the most lowering value."""
    rows = case.X.head(40 if case.is_wide else 400)
    for name in case.directions:
        ends = rising_values(case, name)
        rows = pd.concat([rows, with_each(rows.head(40), name, [ends[0], ends[-1]])])
    response = sqlite_server.client.send_table(
        f"/models/{published.id}/predict?explain=true&method={method}",
        rows.to_parquet(index=False),
        headers={"Accept": "text/csv"},
    )
    answered = pd.read_csv(io.BytesIO(response.content))
    for place in (1, 2, 3):
        for row, reason in answered[f"reason_{place}"].dropna().items():
            name = reason.split()[0]
            if name not in case.directions or re.search("is (present|missing)", reason):
                continue
            raises = "(raises it)" in reason or answered["prediction"][row] == case.positive
            is_high = raises == (case.directions[name] > 0)
            assert not re.search("<=|at most" if is_high else ">|at least", reason), reason
            assert rows[name].iloc[row] != rising_values(case, name)[0 if is_high else -1], reason


@only(where=lambda case: not case.real and not case.is_wide)
def test_dependence_is_the_weighted_mean_prediction_and_shows_the_whole_effect(case):
    """The columns are independent, though the weights go with all of them a little."""
    name, rows = "debt" if "debt" in case.X else "main", case.X
    found, weights = case.fitted.dependence(name, case.for_class), case.learning_weights
    slack = 1e-9 + 0.3 * case.numbers(case.X).std()

    def mean_at(values):
        numbers = case.numbers(with_each(rows, name, values)).reshape(-1, len(rows))
        return numbers @ weights / weights.sum()

    step = 1 + len(found["values"]) // 8
    assert found["predictions"][::step] == pytest.approx(
        mean_at(found["values"][::step]), abs=slack, rel=0.12 * (case.draw["learner"] in ADD_UP)
    )
    if pd.api.types.is_float_dtype(rows[name]):
        usual = case.X[name][case.X[name] > 0].quantile(np.linspace(0.05, 0.9, 8))
        assert np.count_nonzero(pd.Series(found["values"]).between(*usual.iloc[[0, -1]])) >= 15
        assert np.ptp(found["predictions"]) >= 0.8 * np.ptp(mean_at(usual)) - slack / 3


@only(where=lambda case: case.is_single_tree or case.is_additive)
@only(where=lambda case: case.has_classes and not case.is_wide)
def test_a_suggestion_works_and_asks_no_more_than_its_condition(case):
    rows = case.fresh.head(40).copy()
    numbers = rows.select_dtypes("number").columns
    rows.loc[::2, numbers] = rows.loc[::2, numbers].mask(np.eye(20, len(numbers)) > 0)
    wanted = next(label for label in case.fitted.classes_ if label != case.positive)
    changed = []
    for place, found in enumerate(case.fitted.counterfactuals(rows, wanted)):
        for suggestion in found["suggestions"]:
            changes = {each["feature"]: each["value"] for each in suggestion["changes"]}
            changed.append(rows.iloc[place].to_dict() | changes)
            for change in suggestion["changes"]:
                bounds = re.findall(r"(?:>|<=) (\S+)", change["condition"].replace(",", ""))
                if change["feature"] in numbers and bounds:
                    distance = min(abs(change["value"] - float(each)) for each in bounds)
                    cells = case.X[change["feature"]].dropna()
                    assert distance <= 1 + 0.03 * np.ptp(cells[cells < 1e7]), change
    if changed:
        assert set(case.fitted.predict(changed)) == {wanted}


def edit_a_threshold(nodes, case):
    names = case.X.columns.tolist()
    numbers = {names.index(name) for name in case.X.select_dtypes("number")}
    for node in (each for each in nodes if each.get("feature") in numbers and "threshold" in each):
        cells = case.X[names[node["feature"]]]
        if len(above := cells[cells > node["threshold"]]):
            node["threshold"] = float(above.min())
            return


def edit_the_formulas(nodes, case):
    for formula in (node["formula"] for node in nodes if "formula" in node):
        formula["intercept"] += 0.3 * case.y.std()
        for term in formula["terms"]:
            term["slope"] *= 2


@single_trees
@pytest.mark.parametrize("edit", [edit_a_threshold, edit_the_formulas])
def test_an_export_that_was_edited_is_shown_as_it_predicts(case, edit, tmp_path):
    document = json.loads(case.fitted.export("json"))
    edit(document["nodes"], case)
    (tmp_path / "model.json").write_text(json.dumps(document))
    edited = cartserve.load(tmp_path / "model.json")
    assert_rules_give_the_predictions(case, edited, case.X)
    for method in ("path", "shapley"):
        assert_contributions_add_up(case, edited, case.X.head(100), method)
