"""Every warning code is documented, and some request brings it about."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cartserve.reports.warnings import WarningCode
from tests.support.server import codes
from tests.support.tables import applicants, as_csv, drifting_days, repeated, scattered_customers

N = 60
PLAIN = pd.DataFrame({"x": np.arange(N) % 12 + 0.5, "y": ["a", "b"] * (N // 2)})
NUMBERS = PLAIN.assign(y=np.arange(N) % 25 + 0.5)


def table(frame=PLAIN, **columns):
    cells = {name: np.resize(values, len(frame)) for name, values in columns.items()}
    return {"file": as_csv(frame.assign(**cells))}


def text(before="", after="", **fields):
    return {"file": (before + PLAIN.to_csv(index=False) + after).encode(), **fields}


def near_copies():
    rows = repeated(applicants(0, 150), 5)
    return rows.assign(income=rows.income + np.arange(750) / 1e5, customer_id=rows.index + 1000)


def oversampled():
    frame = applicants(0, 300)
    return pd.concat([frame, repeated(frame[frame.y == "bad"], 2)])


ONE_SENTINEL = [*range(1, 12), -999]
IN_TRAINING = {
    "identifier": table(name=[f"n{row}" for row in range(N)]),
    "unreadable_column": table(size=[f"{row} {['g', 'kg'][row % 2]}" for row in range(N)]),
    "merged_spellings": table(city=["Graz", "graz", "Porto"]),
    "case_kept": table(grade=["a", "A", "b"]),
    "mixed_column": table(cylinders=["4", "6", "8", "rotary"]),
    "read_as_codes": table(zip=["01067", "10115"]),
    "unit_dropped": table(rate=["1.5%", "2.5%"]),
    "read_as_seconds": table(finish=["31:25", "28:07"]),
    "likely_dates": table(order_date=[45_000, 45_100]),
    "free_text": table(note=[f"called back on day {row}" for row in range(N)]),
    "rare_categories": table(sold=[f"{day} mai 2023" for day in range(1, 26)]),
    "century_assumed": table(born=["14/03/50", "21/07/62"]),
    "own_clock": table(at=["2024-01-05T10:00+09:00"]) | {"timezone": "Europe/Berlin"},
    "clock_unknown": table(at=["2024-01-05T10:00+01:00"]),
    "empty_column": table(nothing=[""]),
    "read_as_missing": table(p=ONE_SENTINEL, q=ONE_SENTINEL),
    "likely_missing_value": table(p=ONE_SENTINEL),
    "absent_keys": {"data": [{"x": 1, "z": 2, "y": "a"}, {"x": 2, "y": "b"}]},
    "encoding_assumed": {"file": "x,y\n1,bière\n2,thé\n".encode("cp1252")},
    "no_header": {"file": b"1,2\n3,4\n5,6\n", "column_names": ["x", "y"]},
    "header_replaced": {"file": b"p,q\n3,4\n5,6\n", "column_names": ["x", "y"]},
    "rows_above_header": text(before="A title\n\n"),
    "rows_below_header": {
        "file": PLAIN.to_csv(index=False).replace("\n", "\nHow far is it?,Which one?\n", 1).encode()
    },
    "rows_below_table": text(after="\nSource: ours\n"),
    "repeated_header": text(after="x,y\n1.5,a\n"),
    "ragged_rows": text(after="1,a,2\n1.5,a\n", ragged_rows="skip"),
    "total_rows": text(after=f"{PLAIN.x.sum()},Total\n"),
    "task_guessed": table(y=[1, 2]),
    "missing_labels": table(y=["a", "b", ""]),
    "extreme_target": table(y=[*NUMBERS.y[1:], 1e7]),
    "rare_class": table(y=["paid", "late"] * (N // 2 - 1) + ["paid", "late."]),
    "copied_rows": table(repeated(applicants(0, 200), 2)),
    "oversampled": table(oversampled()),
    "grouped_rows": table(near_copies()),
    "time_order": table(drifting_days()[:1600]),
    "uses_identifier": table(scattered_customers()),
    "missing_times": table(day=[*range(9), ""]) | {"time": "day"},
    "optimistic_score": table(PLAIN[:5]),
    "no_better_than_baseline": table(x=[1]),
    "target_leak": table(x=[1, 2]),
    "class_never_predicted": table(x=[1], y=["a", "a", "b"]),
}
OF_A_REQUEST = ["partial_request", "same_rows_skipped", "changed_column"]
IN_USE = {
    "unseen_category": ("predict", {"x": 1, "city": "Leeds"}),
    "unseen_label": ("score", {"x": 1, "city": "Graz", "y": "z"}),
    "unseen_missing": ("predict", {"x": None, "city": "Graz"}),
    "out_of_range": ("predict", {"x": 900, "city": "Graz"}),
    "unreadable_cell": ("predict?on_error=flag", {"x": "many", "city": "Graz"}),
    "not_compared": ("drift", {"x": 1, "city": "Graz"}),
}
TESTED_ELSEWHERE = ["banded", "missing_key", "unknown_keys", "answered_again", "other_target"]
"""With the groups, and with the outcomes."""


def test_the_codes_are_those_of_the_docs_and_of_these_cases():
    page = (Path(__file__).parents[2] / "docs" / "warnings.md").read_text()
    assert re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE) == list(WarningCode)
    tested = [*IN_TRAINING, *OF_A_REQUEST, "edited_model", *IN_USE, *TESTED_ELSEWHERE]
    assert tested == list(WarningCode)


@pytest.mark.parametrize("code", IN_TRAINING)
def test_training_warns(client, code):
    assert code in codes(client.train(target="y", **IN_TRAINING[code]))


def test_training_like_a_model_whose_request_is_not_whole_warns(client):
    pruned = client.train(target="y", **table(), validation_file=as_csv(PLAIN))
    assert "partial_request" in codes(client.train(like=pruned["id"], **table()))
    again = client.train(like=pruned["id"], **table(), validation_file=as_csv(PLAIN))
    assert set(OF_A_REQUEST).isdisjoint(codes(again))


@pytest.mark.parametrize(
    ("sent", "n_skipped", "warns"),
    [({}, 1, True), ({"skip_rows": [5, 6]}, 2, False), ({"skip_rows": "null"}, 0, False)],
)
def test_no_row_is_skipped_unsaid_for_an_earlier_files_sake(client, sent, n_skipped, warns):
    earlier = client.train(target="y", skip_rows=[5], **table())
    again = client.train(like=earlier["id"], **table(), **sent)
    assert again["rows"] == len(PLAIN) - n_skipped
    assert ("same_rows_skipped" in codes(again)) == warns


@pytest.mark.parametrize("algorithm", ["tree", "forest", "boosting", "additive"])
def test_importing_an_edited_model_warns_and_so_does_its_own_export(client, algorithm):
    document = client.export(client.train_loans(algorithm=algorithm), "json").json()
    assert "edited_model" not in codes(client.post("/models/import", json=document).json())
    nodes = document.get("nodes") or document["trees"][0]
    next(node for node in nodes if "threshold" in node)["threshold"] += 1
    edited = client.post("/models/import", json=document).json()
    again = client.post("/models/import", content=client.export(edited, "json").content).json()
    assert codes(edited).count("edited_model") == codes(again).count("edited_model") == 1


@pytest.mark.parametrize("code", IN_USE)
def test_using_a_model_warns(client, code):
    frame = PLAIN.assign(city=["Graz", "Graz", "Porto"] * 20, unused=0)
    frame["y"] = np.where((frame.x > 5) ^ (frame.city == "Graz"), "a", "b")
    model = client.train(file=as_csv(frame), target="y", hyperparameters={"max_depth": -1})
    route, record = IN_USE[code]
    assert codes(client.send_table(f"/models/{model['id']}/{route}", data=[record]).json()) == [
        code
    ]
