"""The draws themselves leave no pair out."""

import pytest

from tests.laws import draws

pytestmark = pytest.mark.quick


def test_every_pair_that_can_meet_does():
    widths = {"width": draws.TABLES["width"] + draws.WIDE}
    others = draws.valid_draws(draws.CHOICES | widths, seed=1, count=3_000)
    met = set().union(*map(draws.pairs_of, draws.NARROW_DRAWS + draws.WIDE_DRAWS))
    assert set().union(*map(draws.pairs_of, others)) - met == set()
