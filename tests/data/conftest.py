import io
from contextlib import closing

import pytest

from cartserve.data.dataset import read_dataset
from cartserve.data.encoding import Encoder
from cartserve.data.inference.rows import without_totals
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.server.schemas.training import TrainingOptions
from cartserve.server.tasks.uploads import Upload


def _upload(content, fields, limits):
    content = content.encode() if isinstance(content, str) else content
    return Upload(fields, limits, None if content is None else {"file": io.BytesIO(content)})


@pytest.fixture(scope="session")
def learn():
    """The schema, rows and notices that training would get."""

    def learn(content=None, limits=None, **fields):
        limits = Limits(**limits or {})
        with closing(_upload(content, fields, limits)) as upload:
            options = upload.options(TrainingOptions)
            table = upload.table(options, options.named_columns)
            dataset = read_dataset(table, options, limits)
            return dataset.schema, dataset.training, dataset.warnings

    return learn


@pytest.fixture(scope="session")
def read():
    """The matrix that prediction would get."""

    def read(schema, content=None, **fields):
        with closing(_upload(content, fields, Limits())) as upload:
            options = upload.options(ReadOptions)
            table = without_totals(upload.table(options, schema.input_columns), options)
            return Encoder(schema, schema.features).encode(table, options)[0]

    return read
