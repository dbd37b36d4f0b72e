"""The fast path for large files gives what the plain path gives, whatever turns up late."""

import io

import numpy as np
import pytest

from cartserve.data.formats import delimited, grid, spool
from cartserve.data.formats.csv_predictions import write_predictions
from cartserve.data.formats.opening import open_file
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.errors import BadInput

LATE_ROWS = [
    *("1.5,x,2.25,a", "NA,NA,,a", "nan,,1e3,a", " 1.5 ,x,+2,a", "?,x,1,a", "inf,x,1,a"),
    *("oops,x,1,a", "1,x,a", "1,x,1,a,b", "", ",,,", "u,kind,v,y", "007,x,7,a", "1,=cmd(),1,a"),
    *("9007199254740993,x,1,a\n9007199254740992,x,1,a", '"1,5",x,1,a', "1,x,1\n1,x,1,a,b"),
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 2000)
    monkeypatch.setattr(spool, "_HELD_BYTES", 20_000)


def table_with(late):
    numbers = np.random.default_rng(0).normal(size=(700, 2)).round(4).tolist()
    rows = [f"{u},{'xz'[u > 1]},{v},{'ab'[v > 0]}" for u, v in numbers]
    return "\n".join(["u,kind,v,y", *rows[:400], late, *rows[400:], ""])


def opened(content):
    return open_file(io.BytesIO(content.encode()), "file", ReadOptions(), Limits(), ["y"])


class Halves:
    """Stands for the answers of a model of two classes."""

    def __init__(self, n_rows):
        self.n_rows = n_rows

    def __getitem__(self, rows):
        return Halves(rows.stop - rows.start)

    def class_indexes(self):
        return np.zeros(self.n_rows, dtype=np.int64)

    def probabilities(self):
        return np.full((self.n_rows, 2), 0.5)


@pytest.mark.parametrize("options", [{}, {"column_types": {"u": "category"}}, {"decimal": ","}])
@pytest.mark.parametrize("late", LATE_ROWS)
def test_it_equals_the_plain_path(learn, read, monkeypatch, late, options):
    content = table_with(late)

    def outcome():
        try:
            schema, examples, warnings = learn(content, target="y", **options)
        except BadInput as error:
            return error.detail
        table, out = opened(content), io.BytesIO()
        write_predictions(table, Halves(len(table)), {}, None, ['a,"b"', "c"], [], out)
        table.close()
        matrices = examples.features, read(schema, content)
        return schema, warnings, out.getvalue(), [repr(each.tolist()) for each in matrices]

    fast = outcome()
    monkeypatch.setattr(grid, "decimal_positions", lambda *_: [])
    assert fast == outcome()


def test_it_is_taken():
    table = opened(table_with(LATE_ROWS[0]))
    assert [table.decimals(name) is not None for name in table.names] == [True, False, True, False]
    assert bytes in map(type, table.echoes(lambda _: True))
    table.close()
