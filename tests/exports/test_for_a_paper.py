"""The picture that fits a page, short rules, and the table of rules."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cartserve import TreeClassifier, TreeRegressor
from tests.support.server import refusal
from tests.support.tables import applicants, mixed_records

pytestmark = pytest.mark.filterwarnings("ignore::cartserve.errors.CartserveWarning")
JOBS = [
    f"{field} {role}" for field in ("Machine-operating", "Transport", "教育") for role in "ABCD"
]


def table_of(tree):
    return list(csv.DictReader(io.StringIO(tree.export("csv"))))


def long_named_tree():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"occupation as last reported": rng.choice(JOBS, 900), "age": rng.integers(80, size=900)}
    )
    y = X.iloc[:, 0].map(dict(zip(JOBS, rng.normal(size=12), strict=True))) + X["age"] // 20
    return TreeRegressor(max_leaf_nodes=8).fit(X, y)


def test_the_picture_fits_a_page_with_every_condition_whole():
    tree = long_named_tree()
    svg = ElementTree.fromstring(tree.export("svg"))
    assert (int(svg.get("width")), int(svg.get("height")) < 950) == (680, True)
    drawn = {"".join(text.itertext()) for text in svg.iterfind(".//{*}text")}
    branches = [
        line.partition("|-- ")[2].partition(": ")[0] for line in tree.export("text").splitlines()
    ]
    assert set(branches[1:]) <= drawn


def test_a_gap_is_mentioned_only_where_the_column_had_one():
    X = pd.DataFrame({"whole": [1, 1, 1, 2, 2, 2, 2, 2], "gappy": [1, 1, 1, 1, 1, 2, 2, None]})
    assert [
        rule.partition(" then")[0]
        for rule in TreeClassifier().fit(X, list("aaabbccc")).export("rules").splitlines()
    ] == [
        "if gappy <= 1.5 and whole <= 1.5",
        "if gappy <= 1.5 and whole > 1.5",
        "if gappy > 1.5 or missing",
    ]


def test_a_long_list_gives_way_to_the_rest_and_new_values():
    jobs = [*JOBS[:4], *["clerk"] * 9]
    rules = (
        TreeClassifier()
        .fit([{"job": job} for job in jobs], [job == "clerk" for job in jobs])
        .export("rules")
    )
    assert "if job is clerk or a new value then" in rules


def test_a_level_that_would_read_as_several_stands_in_quotes():
    X = pd.DataFrame({"food": ["Cafe, Pizza", "Fish or fowl", "Tea"] + ["A", "B", "C", "D"] * 3})
    tree = TreeClassifier().fit(X, X.index < 3)
    condition = 'food is "Cafe, Pizza", "Fish or fowl" or Tea'
    assert f"if {condition} then" in tree.export("rules")
    assert tree.explain(X[:1])[0]["path"][0]["condition"] == condition


def test_the_table_has_the_real_counts_and_wilsons_interval():
    X = applicants(0, 800)
    y = X.pop("y")
    tree = TreeClassifier(leaf_budget=5, class_weight={"bad": 3}).fit(X, y)
    rows, leaves = table_of(tree), tree.apply(X)
    assert len(rows) == tree.get_n_leaves()
    for row in rows:
        own = y[leaves == int(row["leaf"])]
        n_bad = int((own == "bad").sum())
        assert [int(row[name]) for name in ("rows", "rows_bad", "rows_good")] == [
            len(own),
            n_bad,
            len(own) - n_bad,
        ]
        expected = stats.binomtest(n_bad, len(own)).proportion_ci(method="wilson")
        assert [float(row[name]) for name in ("share_bad", "low", "high")] == pytest.approx(
            [n_bad / len(own), *expected]
        )


@pytest.mark.parametrize(
    "settings",
    [
        {"max_leaf_nodes": 30},
        {"criterion": "absolute_error", "max_depth": 3},
        {"leaf_model": "linear"},
    ],
)
def test_the_interval_of_a_mean_is_students(settings):
    X = pd.DataFrame(mixed_records(0, regression=True))
    y = X.pop("y")
    tree = TreeRegressor(**settings).fit(X, y)
    for row in table_of(tree):
        own = y[tree.apply(X) == int(row["leaf"])]
        assert float(row["mean"]) == pytest.approx(own.mean())
        if len(own) == 1:
            assert row["low"] == row["high"] == ""
        else:
            low, high = stats.ttest_1samp(own, 0).confidence_interval()
            assert float(row["high"]) - float(row["low"]) == pytest.approx(high - low, rel=1e-3)


def test_names_stay_text_in_both_tables():
    tree = TreeClassifier().fit([{"=a|b": "<i>*x*"}, {"=a|b": "plain_text"}], ["@one", "two"])
    assert tree.export("markdown").splitlines()[2] == (
        r"| 1 | =a\|b is \<i>\*x\* | @one | 1 | 1 | 0 | 0% | 0% | 79% | 0.00 |"
    )
    assert [table_of(tree)[0][name] for name in ("rule", "prediction")] == [
        "'=a|b is <i>*x*",
        "'@one",
    ]


def test_the_service_gives_the_table_of_a_single_tree_only(client, loans):
    assert client.export(loans, "csv").headers["content-type"].startswith("text/csv")
    assert client.export(loans, "markdown").text.startswith("| Leaf | Rule | approved | Rows |")
    forest = client.train_loans(algorithm="forest", hyperparameters={"n_estimators": 2})
    assert "single tree" in refusal(client.get(f"/models/{forest['id']}/export?format=csv&tree=0"))


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
def test_a_line_end_in_a_label_starts_no_cell_of_the_csv(client, end):
    model = client.train(X=[[1], [2]], y=[f"a{end}=1+1", "b"])
    text = client.export(model, "csv").content.decode()
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert (len(rows), len(set(map(len, rows)))) == (3, 1)
    assert not any(cell.startswith("=") for row in rows for cell in row)
