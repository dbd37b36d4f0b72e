"""Learning from words, and explaining by them."""

import io
import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import cartserve
from cartserve import BoostingClassifier, BoostingRegressor, TreeClassifier, TreeRegressor
from cartserve.errors import BadInput, CartserveWarning
from tests.support.reviews import RANKS, TRADES, loaded, reviews, salaries, sentences

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
LEARNERS = {
    "Tree": {"pruning": "auto"},
    "Forest": {"n_estimators": 20},
    "Boosting": {},
}


def texts(*cells):
    return pd.DataFrame({"review": cells})


@pytest.fixture(scope="module")
def tree():
    return TreeClassifier(pruning="auto").fit(*reviews())


def test_a_rule_names_the_word_and_the_model_keeps_no_other(tree):
    rules = [line.split(" then ")[0] for line in tree.export("rules").splitlines()]
    assert rules == ['if review does not contain "refund"', 'if review contains "refund"']
    assert json.loads(tree.export("json"))["table"]["features"][0]["words"] == ["refund"]
    answers = tree.predict(texts("REFUND?", "refunded", "no re-fund", None, "a\nrefund"))
    assert answers.tolist() == ["unhappy", "happy", "happy", "happy", "unhappy"]


def test_a_script_without_spaces():
    X, y = reviews(word="退款")
    X["review"] = X["review"].map(
        lambda text: "".join(
            chr(0x4E00 + ord(c)) if c.isascii() else c for c in text if c.isalpha()
        )
    )
    tree = TreeClassifier(pruning="auto").fit(X, y)
    assert 'review contains "退款"' in tree.export("rules")
    assert tree.predict(texts("我要退款了", "很好")).tolist() == ["unhappy", "happy"]


@pytest.mark.parametrize(
    ("n_rows", "n_copies", "is_kept"), [(4, 1, False), (1, 9, False), (5, 1, True)]
)
def test_a_word_needs_five_different_rows(n_rows, n_copies, is_kept):
    X, y = reviews()
    secret = [f"Zanzibar {text}" for text in sentences(np.random.default_rng(1), n_rows)] * n_copies
    X, y = pd.concat([X, texts(*secret)]), [*y, *["other"] * len(secret)]
    assert ("zanzibar" in TreeClassifier().fit(X, y).export("json").lower()) == is_kept


@pytest.mark.parametrize(
    ("n_all", "n_rows", "is_kept"),
    [(3000, 19, False), (3000, 20, True), (1000, 9, False), (1000, 10, True)],
)
def test_a_forest_needs_a_word_in_twenty_rows_or_one_in_a_hundred(n_all, n_rows, is_kept):
    X, y = reviews(n_all - n_rows)
    rare = [f"Zanzibar {text}" for text in sentences(np.random.default_rng(1), n_rows)]
    X, y = pd.concat([X, texts(*rare)]), [*y, *["other"] * n_rows]
    forest = cartserve.ForestClassifier(n_estimators=20).fit(X, y)
    assert ("zanzibar" in forest.export("json")) == is_kept


def test_a_forest_says_so_when_all_words_are_too_rare_for_it():
    words = np.array(["".join(each) for each in product("abcdefgh", repeat=4)])
    rng = np.random.default_rng(0)
    X = texts(*(" ".join(rng.choice(words, 5)) for _ in range(3000)))
    X["amount"] = rng.normal(size=len(X))
    with pytest.warns(CartserveWarning, match="are all too rare"):
        forest = cartserve.ForestClassifier(n_estimators=20).fit(X, X["amount"] > 0)
    assert forest.predict(pd.DataFrame({"amount": [-1.0, 1.0]})).tolist() == [False, True]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_column_of_random_sentences_changes_nothing(learner, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 3)).round(2), columns=[*"abz"])
    y, noisy = X["a"] + X["b"] ** 2 + rng.normal(size=800), X.assign(m=sentences(rng, 800))
    kind = getattr(cartserve, f"{learner}Regressor")
    plain, beside = (kind(**LEARNERS[learner]).fit(each, y) for each in (X, noisy[[*"ambz"]]))
    assert beside.predict(X).tolist() == plain.predict(X).tolist()
    assert (beside.score_, beside.feature_importances_[1]) == (plain.score_, 0)
    assert [each["code"] for each in beside.warnings_] == ["free_text"]
    kept = loaded(beside.export("json"), tmp_path)
    assert [each["name"] for each in kept.drift(noisy)["features"] if not each["used"]].count("m")


def test_noise_seldom_passes_even_beside_a_rare_class():
    def passes(seed):
        rng = np.random.default_rng(seed)
        X, y = texts(*sentences(rng, 300)), rng.random(300) < 0.04
        return TreeClassifier(max_depth=1).fit(X, y).get_n_leaves() > 1

    assert sum(map(passes, range(60))) <= 2


def test_a_word_is_found_beside_a_far_stronger_column():
    (X, y), rng = reviews(1500), np.random.default_rng(1)
    X["size"] = rng.integers(10, size=1500)
    model = BoostingRegressor().fit(X, 30 * X["size"] + (y == "unhappy") + rng.normal(size=1500))
    without, with_it = model.predict(texts("a", "a refund").assign(size=5))
    assert with_it - without == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize(("learner", "slack"), [("Tree", 22), ("Forest", 15), ("Boosting", 9)])
def test_a_new_title_is_answered_by_its_words(learner, slack):
    """The three lie 53 and 108 apart."""
    X, y = salaries()
    new = {"Chief Pilot": 7, "Junior Baker": 1, "Principal Clerk": 2}
    is_known = ~X["title"].isin(new)
    model = getattr(cartserve, f"{learner}Regressor")(**LEARNERS[learner])
    model.fit(X[is_known], y[is_known])
    truth = [40 + RANKS[title.split()[0]] + 3 * trade for title, trade in new.items()]
    assert model.model_.schema.features[0].type == "category"
    assert model.predict(pd.DataFrame({"title": [*new]})) == pytest.approx(truth, abs=slack)


def test_a_list_in_a_cell_gives_its_items():
    rng = np.random.default_rng(0)
    has = rng.random((3000, len(TRADES))) < 0.3
    X = pd.DataFrame({"has": [",".join(np.array(TRADES)[own]) or "None" for own in has]})
    tree = TreeRegressor(pruning="auto").fit(X, 10.0 * has[:, -1] + rng.normal(size=3000))
    found = tree.predict(pd.DataFrame({"has": ["Pilot,Cook", "Cook,Baker"]}))
    assert found == pytest.approx([10, 0], abs=0.5)


def test_words_that_say_nothing_of_a_level_are_not_used():
    X, _ = salaries()
    y = X["title"].map(
        dict(zip(X["title"].unique(), np.random.default_rng(0).random(40), strict=True))
    )
    assert "contain" not in TreeRegressor(pruning="auto").fit(X, y).export("rules")


def test_the_service_gives_reasons_and_drift_by_column(client):
    X, y = reviews()
    X["size"] = np.random.default_rng(1).integers(9, size=len(X))
    table = X.assign(y=y).to_csv(index=False).encode()
    model = client.train(file=table, target="y", algorithm="boosting")
    review, _ = model["features"]
    assert (review["type"], review["importance"] > 0.95) == ("text", True)
    rows = [{"review": "A refund, please", "size": 1}, {"review": "Lovely", "size": 1}]
    first, second = client.predict(model, "?explain=true", data=rows)["explanations"]
    assert first["words"] == {"review": {"contains": ["refund"], "lacks": []}}
    assert second["words"] == {"review": {"contains": [], "lacks": ["refund"]}}
    path, as_csv = f"/models/{model['id']}", {"Accept": "text/csv"}
    answer = client.send_table(f"{path}/predict?explain=true", headers=as_csv, data=rows)
    reasons = pd.read_csv(io.BytesIO(answer.content))["reason_1"].tolist()
    assert reasons == ['review contains "refund"', 'review does not contain "refund"']
    for word, has_drifted in (("refund", False), ("repair", True)):
        later = reviews(seed=1, word=word)[0].assign(size=X["size"]).to_dict("records")
        drift = client.send_table(f"{path}/drift", data=later).json()["features"]
        assert {each["name"]: each["drifted"] for each in drift}["review"] == has_drifted


def test_a_counterfactual_rewords_the_text(tree):
    rows = texts("I want a Refund, now", "Lovely", "refund")
    for wanted, row, value in (
        ("happy", 0, "I want a now"),
        ("unhappy", 1, "Lovely refund"),
        ("happy", 2, "-"),
    ):
        (change,) = tree.counterfactuals(rows, wanted)[row]["suggestions"][0]["changes"]
        assert (change["current"], change["value"]) == (rows["review"][row], value)
        assert tree.predict(texts(value)).tolist() == [wanted]


def test_negations_are_learned_at_once_by_their_ending():
    verbs = ["don't", "won't", "can't", "do", "will", "can", "t"] * 10
    X = texts(*(f"I {verb} wear it, number {number}" for number, verb in enumerate(verbs)))
    fitted = TreeClassifier(max_depth=1).fit(X, ["n'" in verb for verb in verbs])
    assert fitted.predict(texts("It isn\u2019t good", "A T shirt")).tolist() == [True, False]
    (change,) = fitted.counterfactuals(texts("Good"), True)[0]["suggestions"][0]["changes"]
    assert (change["value"], change["condition"]) == ("Good xx't", 'review contains "\'t"')


@pytest.mark.parametrize(("n_words", "share"), [(50, 1), (400, 0.25), (2_000, 0.1)])
def test_boosting_draws_a_tenth_of_many_words_and_all_of_a_few(n_words, share):
    words = np.array([f"w{number}" for number in range(n_words)])
    drawn = np.random.default_rng(0).integers(n_words, size=(600, 10 + n_words // 20))
    X = texts(*(" ".join(words[own]) for own in drawn))
    fitted = BoostingClassifier().fit(X, (drawn < n_words // 200 + 3).any(axis=1))
    assert fitted.hyperparameters_.word_share == share


def test_dependence_on_a_text_goes_by_its_words():
    found = BoostingClassifier().fit(*reviews()).dependence("review", for_class="unhappy")
    assert (found["values"][0], found["predictions"][0] > 0.9) == ("refund", True)


@pytest.mark.parametrize("word", ["a'; DROP TABLE data; --", "Refund", "re%", ""])
def test_an_imported_word_must_be_a_word(tree, word, tmp_path):
    edited = tree.export("json").replace('["refund"]', json.dumps([word]))
    with pytest.raises(BadInput, match="not one word"):
        loaded(edited, tmp_path)
