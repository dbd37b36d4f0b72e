"""Each fast path gives what the plain way gives: the same matrix, or the same refusal."""

import json

import numpy as np
import pandas as pd
import pytest

from cartserve.data.dataset import read_dataset
from cartserve.data.encoding import Encoder
from cartserve.data.formats.frames import memory_table
from cartserve.data.formats.json_tables import json_table, numbered_names, parse_fields
from cartserve.data.formats.json_text import parse_json
from cartserve.data.formats.number_matrix import NumberMatrix
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions, ReadOptions
from cartserve.errors import BadInput

NUMBERS = [0, 1, -3, 2.5, 1.0, -0.0, -200, -200.0, 1e308, 5e-324, 2**53 + 1, 2**63, 0.1]
ODD_CELLS = ["2.5", "1,5", "", " ", "NA", "new", " ASH", True, False, [1], {}, 7, "2024-01-05"]
TRAINING = {
    "size": [1, 2.5, 3, 4],
    "Kind": ["ash", "Ash", "elm", "1.50"],
    "code": [1, 2, 3, -200],
    "flag": [True, False, True, None],
    "when": ["2024-01-01", "2024-01-02", None, None],
    "depth": [0.5, 7, 8, 9],
}


def outcome(work):
    try:
        matrix, warnings = work()
    except BadInput as error:
        return error.detail
    return np.where(np.isnan(matrix), None, matrix).tolist(), warnings


@pytest.fixture(params=[None, [-200, 1, "elm"]])
def schema(learn, request):
    rows = [list(row) for row in zip(*TRAINING.values(), strict=True)]
    fields = {"column_types": {"code": "category"}, "missing_values": request.param}
    return learn(X=rows, y=list("abab"), feature_names=list(TRAINING), **fields)[0]


def random_body(rng):
    def cell(name):
        usual = NUMBERS if name in ("size", "depth") else TRAINING[name]
        cells = ODD_CELLS if rng.random() < 0.04 else [*usual, None]
        return cells[rng.integers(len(cells))]

    records = [{name: cell(name) for name in TRAINING} for _ in range(rng.integers(1, 4))]
    names = rng.permutation(list(TRAINING)).tolist()
    form = rng.integers(5)
    if form == 0:
        return {"X": [list(record.values()) for record in records]}
    if form == 1:
        return {
            "X": [[record[name] for name in names] for record in records],
            "feature_names": names,
        }
    if form == 2:
        records[-1][names[0].upper()] = records[-1].pop(names[0])
    if form == 3:
        del records[-1][names[0]]
    return {"data": records}


def test_a_few_rows_are_encoded_as_they_are_by_column(schema):
    rng, n_fast = np.random.default_rng(0), 0
    for _ in range(600):
        encoder = Encoder(schema, [each for each in schema.features if rng.random() < 0.4])
        body, options = random_body(rng), ReadOptions()
        table, again = (json_table(body, encoder.names_for) for _ in range(2))
        plain = outcome(lambda: encoder.encode_by_column(again, options))  # noqa: B023
        assert outcome(lambda: encoder.encode(table, options)) == plain, body  # noqa: B023
        n_fast += encoder._encode_plain_rows(table) is not None
    assert 200 < n_fast < 550


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("used", [("size", "depth"), ("depth",), ("size", "code"), ()])
def test_a_long_matrix_is_parsed_and_encoded_as_its_cells_are(schema, seed, used):
    rng = np.random.default_rng(seed)
    rows = [[NUMBERS[i] for i in row] for row in rng.integers(len(NUMBERS), size=(600, 6))]
    is_plain = seed < 4
    if not is_plain:
        spoilt = [None, True, "2", [2], 2**70, "x", False, {}][seed - 4]
        rows[rng.integers(len(rows))][rng.choice([0, 5])] = spoilt
    body = json.dumps({"X": rows}, indent=seed % 2 or None).encode()
    encoder = Encoder(schema, [each for each in schema.features if each.name in used])
    fields = parse_fields(body, Limits())
    assert isinstance(fields["X"], NumberMatrix) == is_plain or spoilt == 2**70
    fast, plain = (
        json_table(each, encoder.names_for) for each in (fields, parse_json(body, Limits()))
    )
    assert outcome(lambda: encoder.encode(fast, ReadOptions())) == outcome(
        lambda: encoder.encode_by_column(plain, ReadOptions())
    )
    assert next(fast.batches()).equals(next(plain.batches()))


@pytest.mark.parametrize("seed", range(30))
def test_a_matrix_of_numbers_gives_the_dataset_that_its_columns_give(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([25, 400, 9000]))
    makers = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(0, 5, n_rows),
        lambda: rng.permutation(n_rows) + rng.integers(2),
        lambda: np.arange(n_rows) // 4,
        lambda: np.where(rng.random(n_rows) < 0.1, rng.choice([np.nan, -999]), rng.random(n_rows)),
        lambda: np.append(np.ones(n_rows - 1), 0.5),
        lambda: np.full(n_rows, np.nan),
    ]
    names = rng.permutation("id patient nr X obs idx age amount load Unnamed:_0 a b c d".split())
    matrix = np.column_stack([makers[rng.integers(len(makers))]() for _ in names[:10]])
    frame = pd.DataFrame(matrix.copy(order=rng.choice(["C", "F"])), columns=names[:10], copy=False)

    def read():
        table = memory_table(frame, numbered_names)
        table.labels = [row % 3 for row in range(n_rows)]
        dataset = read_dataset(table, DatasetOptions(), Limits())
        return dataset.schema, dataset.warnings, dataset.training.features.tobytes()

    fast = read()
    monkeypatch.setattr(type(memory_table(frame, numbered_names)), "as_numbers", lambda self: None)
    assert fast == read()
