"""The answers that are kept under a key, in the form in which the database takes them.

A *batch* is a line of JSON: an object from each key to the text that is kept for it. An answer
is some numbers with commas between them: the probabilities, or else the prediction and the ends of
any interval that a score checks.
"""

from array import array
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
import polars as pl

from cartserve.audit.scores import COVERAGE, has_intervals
from cartserve.data.formats.json_tables import Records
from cartserve.data.keys import lacking_keys, read_keys
from cartserve.data.limits import NO_LIMITS
from cartserve.data.options import ReadOptions
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions
from cartserve.predictor import PredictedTable, Predictor
from cartserve.server.tasks.loaded_models import LoadedModel

_ROWS_OF_A_BATCH, _NUMBERS_OF_A_BATCH = 20_000, 200_000
"""One batch is one transaction, for which other writers wait."""


def width_of_answer(model: Model) -> int:
    return 3 if has_intervals(model) else model.schema.n_outputs


def as_batch(kept: pl.DataFrame) -> bytes:
    """Of the columns `key` and `value`, which hold nothing that JSON would have to escape."""
    members = pl.format('"{}":"{}"', "key", "value").str.join(",")
    return f"{{{kept.select(members).item()}}}\n".encode()


def blocks_of(n_rows: int, width: int = 1) -> Iterator[slice]:
    """The rows of each batch."""
    step = min(_ROWS_OF_A_BATCH, _NUMBERS_OF_A_BATCH // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def keys_of(predicted: PredictedTable, name: str) -> list[str | None]:
    """Give the key of each row that was answered, and warn of those that have none."""
    keys, rows = read_keys(predicted.table, name), predicted.rows
    if rows is not None:
        keys = [keys[row] for row in rows.tolist()]
    if None in keys:
        places = [place for place, key in enumerate(keys) if key is None]
        lacking = places if rows is None else rows[places].tolist()
        predicted.warnings.append(lacking_keys(name, lacking, "the answer"))
    return keys


def write_answers(
    predictor: Predictor,
    predicted: PredictedTable,
    options: ReadOptions,
    keys: Sequence[str | None],
    out: IO[bytes],
) -> None:
    """Write them as batches."""
    predictions, intervals = predicted.predictions, None
    if has_intervals(predictor.model):
        intervals = predictor.intervals(predicted, options, COVERAGE)
    # The database is quickest with keys in order. Those of equal keys must keep theirs.
    keyed = pl.DataFrame({"key": keys}, {"key": pl.String}).with_row_index("row")
    keyed = keyed.drop_nulls().sort("key", maintain_order=True)
    for block in blocks_of(len(keyed), width_of_answer(predictor.model)):
        rows = keyed[block]["row"].cast(pl.Int64).to_numpy()
        answers = predictions[rows].probabilities()  # In regression, a column of the numbers.
        if intervals is not None:
            answers = np.column_stack([answers, intervals[rows]])
        texts = pl.DataFrame(answers, orient="row").select(
            value=pl.concat_str(pl.all(), separator=",")
        )
        out.writelines(_batches(keyed[block].select("key").hstack(texts)))


def _batches(answers: pl.DataFrame) -> Iterator[bytes]:
    """Each key's first answer, and then in a batch of its own any other that it got."""
    is_first = answers["key"].is_first_distinct()
    yield as_batch(answers.filter(is_first))
    if not is_first.all():
        others = answers.filter(pl.col("value") != pl.col("value").first().over("key"))
        yield as_batch(others.unique("key"))


class HeldAnswers:
    """Those of many small requests, which cost little more to write than those of one."""

    def __init__(self, loaded: LoadedModel) -> None:
        self._loaded, self._has_intervals = loaded, has_intervals(loaded.model)
        self._keys: list[str | None] = []
        self._numbers = array("d")
        # Only an interval needs these two.
        self._cells = bytearray()
        self._kinds: list[dict[str, Any]] = []

    def add(self, predicted: PredictedTable, keys: list[str | None]) -> None:
        """For a table whose rows were all answered, and which came without reading options."""
        predictions = predicted.predictions
        self._keys += keys
        if len(keys) == 1:  # NumPy's cost per call would outweigh the work.
            self._numbers.fromlist(predictions.options.row(predictions.chosen[0]))
        else:
            self._numbers.frombytes(predictions.probabilities().tobytes())
        if self._has_intervals:
            self._cells += predicted.matrix.tobytes()
            if (reader := self._loaded.predictor.kind_reader).reads_cells:
                self._kinds += reader.records_of(predicted.table)

    def write(self, out: IO[bytes]) -> None:
        n_rows = len(self._keys)
        predicted = PredictedTable(
            Records(self._kinds or [{}] * n_rows, "data"),
            np.frombuffer(self._cells).reshape(n_rows, -1 if self._cells else 0),
            Predictions.from_dense(np.reshape(self._numbers, (n_rows, -1))),
            [],
        )
        predictor = Predictor(self._loaded.model, NO_LIMITS)  # Each request was within its own.
        write_answers(predictor, predicted, ReadOptions(), self._keys, out)
