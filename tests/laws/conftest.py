"""A test that takes a `case` runs on every draw for which its `only` mark holds."""

import pytest

import cartserve
from tests.laws.cases import Case
from tests.laws.draws import NARROW_DRAWS, REAL_DRAWS, WIDE_DRAWS

_QUICK_EVERY = 4
CASES = [
    *(
        (Case(draw), [] if number % _QUICK_EVERY else [pytest.mark.quick])
        for number, draw in enumerate(NARROW_DRAWS)
    ),
    *((Case(draw), [pytest.mark.slow]) for draw in REAL_DRAWS + WIDE_DRAWS),
]


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        tests = [mark.kwargs["where"] for mark in metafunc.definition.iter_markers("only")]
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
