"""The same frame and settings give the same model in the library and in the service."""

import json
import re
import warnings
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

import cartserve
from tests.support.server import LOANS
from tests.support.tables import TITANIC, applicants, drifting_days, mixed_records, repeated


def numeric():
    """Whole numbers, so that many splits tie. `id` counts the rows, and -999 is a sentinel."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 6, (300, 4)), columns=list("dbca")).astype(float)
    frame["y"] = frame.a * frame.b + rng.normal(size=300).round(1)
    frame.loc[::17, ["c", "d"]] = -999
    return frame.assign(id=np.arange(300))


def mixed():
    frame = pd.DataFrame(mixed_records(0, 300))
    return frame.assign(opened=pd.to_datetime(frame.opened)).astype({"count": "category"})


def grouped():
    """Noise, with five near-equal rows for each customer. All columns are numbers."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    frame = repeated(frame.assign(y=rng.integers(0, 2, 80)), 5)
    frame[list("abc")] += rng.normal(scale=0.01, size=(400, 3))
    return frame.assign(customer_id=frame.index + 1000).reset_index(drop=True)


def totalled():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 9, (60, 3)).round(2), columns=list("abc"))
    frame["y"] = (3 * frame.a + frame.b).round(2)
    frame.loc[60] = frame.sum()
    return frame.assign(shop=[*"nsew" * 15, "Total"])


def oversampled():
    frame = applicants(0, 300)
    extra = frame[frame.y == "bad"].sample(200, replace=True, random_state=0)
    return pd.concat([frame, extra], ignore_index=True)


def misspelled():
    frame = applicants(0, 200)
    return frame.assign(y=frame.y.where(frame.index % 9 > 0, frame.y.str.upper()))


FRAMES = {
    "numeric": (numeric, "Regressor"),
    "mixed": (mixed, "Classifier"),
    "grouped": (grouped, "Classifier"),
    "totalled": (totalled, "Regressor"),
    "drifting": (lambda: drifting_days()[:600], "Regressor"),
    "oversampled": (oversampled, "Classifier"),
    "misspelled": (misspelled, "Classifier"),
}
CHOSEN = {
    "tree": {"pruning": "auto"},
    "forest": {"n_estimators": 12},
    "boosting": {},
    "additive": {},
}
GIVEN = {"tree": {"max_depth": 5}, "boosting": {"n_estimators": 12}}


@pytest.fixture(scope="module")
def service(server):
    with cartserve.Client(server.url, progress=False) as service:
        yield service


def without_place(text):
    """A file's rows count from 1, and those of `X` from 0."""
    return re.sub(r"`(X|file)`|row \d+", "", text)


def heard(work):
    """What the work returns, and the sorted messages of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # Other tests leave sockets to collect.
        result = work()
    return result, sorted(without_place(str(warning.message)) for warning in caught)


def fitted(frame, algorithm, task, settings, **more):
    estimator = getattr(cartserve, algorithm.title() + task)(**settings)
    return heard(lambda: estimator.fit(frame.drop(columns="y"), frame.y, **more))


def served(service, frame, algorithm, task, settings, **fields):
    fields["task"] = "regression" if task == "Regressor" else "classification"
    return heard(
        lambda: service.train(
            frame, target="y", algorithm=algorithm, hyperparameters=settings, **fields
        )
    )


def document(model):
    """The JSON export, less what differs from one run to the next."""
    content = json.loads(without_place(model.export("json")))
    content.pop("about", None)
    del content["outcome"]["training_seconds"]
    return content


def trees_of(model):
    content = document(model)
    return content["table"]["features"], content.get("nodes") or content["trees"]


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize("algorithm", CHOSEN)
def test_the_whole_model_and_its_warnings_are_the_same(service, algorithm, name):
    make, task = FRAMES[name]
    frame, arguments = make(), (algorithm, task, CHOSEN[algorithm])
    (ours, our_warnings), (theirs, their_warnings) = (
        fitted(frame, *arguments),
        served(service, frame, *arguments),
    )
    assert document(ours) == document(theirs)
    assert our_warnings == their_warnings
    assert ours.score_["method"] != "training"
    assert service.publish(ours).score() == theirs.score() | {"model_id": ANY}

    other, other_warnings = fitted(frame[frame.columns[::-1]], *arguments)
    assert other_warnings == our_warnings
    assert other.score_ == ours.score_
    assert heard(lambda: other.predict(frame).tolist()) == heard(
        lambda: ours.predict(frame).tolist()
    )


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize("algorithm", GIVEN)
def test_a_given_size_gives_the_same_trees_with_or_without_held_out_rows(service, algorithm, name):
    (make, task), settings = FRAMES[name], GIVEN[algorithm]
    ours = fitted(make(), algorithm, task, settings)[0]
    theirs = served(service, make(), algorithm, task, settings)[0]
    assert ours.score_["method"] == "training"
    if task == "Classifier":
        assert trees_of(ours) == trees_of(theirs)
    else:  # The service's nodes have the scales of intervals too.
        held_out = fitted(make(), algorithm, task, settings | {"intervals": True})[0]
        assert held_out.score_ | {"model_id": ANY} == theirs.score()
        assert trees_of(held_out) == trees_of(theirs)
        assert held_out.export("rules", tree=0) == ours.export("rules", tree=0)
        assert trees_of(held_out)[0] == trees_of(ours)[0]


@pytest.mark.parametrize("settings", [CHOSEN["tree"], GIVEN["tree"]])
def test_weights_beside_the_table_count_as_a_column_of_weights_does(service, settings):
    arguments = ("tree", "Classifier", settings)
    ours = fitted(TITANIC.drop(columns="count"), *arguments, sample_weight=TITANIC["count"])[0]
    assert trees_of(ours) == trees_of(served(service, TITANIC, *arguments, weight="count")[0])


def test_a_frame_gives_what_its_file_gives(service):
    frame = pd.read_csv(LOANS.with_name("credit.csv"))
    ours = fitted(frame.rename(columns={"status": "y"}), "tree", "Classifier", CHOSEN["tree"])[0]
    theirs = heard(lambda: service.train(LOANS.with_name("credit.csv"), target="status"))[0]
    assert trees_of(ours) == trees_of(theirs)


def test_the_faults_of_these_frames_are_found():
    forest = fitted(grouped(), "forest", "Classifier", CHOSEN["forest"])[0]
    assert (forest.score_["split"], forest.score_["score"] < 0.65) == ("group", True)
    frame = totalled()
    tree = fitted(frame, "tree", "Regressor", {})[0]
    assert tree.model_.n_training_rows == 60
    assert heard(lambda: tree.score(frame, frame.y))[0] == 1


def test_a_total_is_left_out_of_a_comparison_as_it_is_of_a_score(client):
    records = totalled().to_dict("records")
    one, other = (
        client.train(data=records, target="y", hyperparameters={"max_depth": depth})
        for depth in (1, 4)
    )
    score = client.send_table(f"/models/{other['id']}/score", data=records).json()
    compared = client.send_table(f"/models/{one['id']}/compare/{other['id']}", data=records).json()
    assert compared["scores"][1] == score
    assert compared["rows"] == score["rows"] == 60
