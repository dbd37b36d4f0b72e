import io

import pytest

from cartserve.data.encoding import TableReader
from cartserve.data.options import ReadOptions
from cartserve.data.training_table import TrainingTable
from cartserve.server.services.submission import TrainingOptions
from cartserve.server.services.uploads import Upload
from cartserve.server.settings import Settings


def _upload(content, fields):
    content = content.encode() if isinstance(content, str) else content
    return Upload(fields, {} if content is None else {"file": io.BytesIO(content)})


@pytest.fixture(scope="session")
def learn():
    """The schema, rows and notices that training would get."""

    def learn(content=None, limits=None, **fields):
        upload, limits = _upload(content, fields), Settings(**limits or {})
        with upload.resources:
            options = upload.options(TrainingOptions)
            table = upload.table(options, limits, options.named_columns)
            return TrainingTable(table, options, limits).learn(options.task)

    return learn


@pytest.fixture(scope="session")
def read():
    """The matrix that prediction would get."""

    def read(schema, content=None, **fields):
        upload = _upload(content, fields)
        with upload.resources:
            options = upload.options(ReadOptions)
            table = upload.table(options, Settings(), schema.input_columns)
            return TableReader(schema, schema.features).read(table, options)[0]

    return read
