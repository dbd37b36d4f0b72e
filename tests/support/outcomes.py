"""Steps that the tests of outcomes share."""

import pytest

from tests.support.lending import borrowers


def loans(seed, n_rows, prefix="L"):
    """Borrowers, each with a number of its own in `loan`."""
    rows = borrowers(seed, n_rows)
    return [{"loan": f"{prefix}-{place}"} | row for place, row in enumerate(rows)]


def outcomes_of(rows, *names):
    return [{name: row[name] for name in ("loan", *(names or ["status"]))} for row in rows]


def post_outcomes(client, name, rows=None, **fields):
    fields |= {} if rows is None else {"data": rows}
    response = client.send_table(f"/models/{name}/outcomes", key="loan", **fields)
    assert response.status_code == 200, response.text
    return response.json()


def live(client, name):
    return client.read(f"/models/{name}/outcomes")


def assert_same_score(found, expected):
    """But for the order in which sums are taken, and for warnings about the table's cells."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for name in expected.keys() - {"warnings"}:
            assert_same_score(found[name], expected[name])
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_same_score(one, other)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-9)
    else:
        assert found == expected
