"""A test that takes a `case` runs on every draw for which its `only` marks hold.

Each use of a table of the most columns takes seconds, so those draws need the mark `widest_too`.
"""

import pytest

import cartserve
from tests.laws.cases import Case
from tests.laws.draws import NARROW_DRAWS, REAL_DRAWS, WIDE, WIDE_DRAWS

_CARDS = ("additive", "short_card")
_QUICK_DRAWS = [draw for draw in NARROW_DRAWS if draw["width"] < 30][::6]
_USUAL_DRAWS = NARROW_DRAWS[:11] + [d for d in NARROW_DRAWS if d["learner"] in _CARDS][:4]
"""So many fit into the ten minutes of `make test`."""
_LATER_DRAWS = [draw for draw in NARROW_DRAWS if draw not in _USUAL_DRAWS]
CASES = [
    *((Case(draw), [pytest.mark.quick] if draw in _QUICK_DRAWS else []) for draw in _USUAL_DRAWS),
    *((Case(draw), [pytest.mark.slow]) for draw in _LATER_DRAWS + REAL_DRAWS + WIDE_DRAWS),
]


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        tests = [mark.kwargs["where"] for mark in metafunc.definition.iter_markers("only")]
        if not metafunc.definition.get_closest_marker("widest_too"):
            tests.append(lambda case: case.draw.get("width") != WIDE[-1])
        chosen = [
            pytest.param(case, id=case.name, marks=marks)
            for case, marks in CASES
            if all(holds(case) for holds in tests)
        ]
        metafunc.parametrize("case", chosen, scope="session")


@pytest.fixture(scope="session")
def service(sqlite_server):
    with cartserve.Client(sqlite_server.url, progress=False) as client:
        yield client


@pytest.fixture(scope="session")
def published(service, case):
    return service.publish(case.fitted)
