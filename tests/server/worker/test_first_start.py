"""A service whose kernels are not compiled yet."""

import pytest

from tests.support.server import eventually
from tests.support.tables import mixed_records


@pytest.mark.slow
def test_the_first_model_says_what_it_waits_for(launch, tmp_path):
    client = launch(kernel_dir=tmp_path / "kernels").client
    model_id = client.submit(data=mixed_records(0), target="y")
    assert "compiling" in eventually(lambda: client.read(f"/models/{model_id}")["waiting_for"])
    ended = client.ended(model_id)
    assert (ended["status"], ended["waiting_for"]) == ("ready", None)
