"""Which work is known to take only a moment, so that the API process can do it at once."""

from collections.abc import Sequence

from cartserve.data.formats.json_tables import TABLE_FIELDS, json_table
from cartserve.data.formats.number_matrix import count_number_rows
from cartserve.explain.unusual_inputs import count_trials
from cartserve.model.ensemble import Method
from cartserve.model.model import Model
from cartserve.server.tasks.bodies import bytes_of
from cartserve.server.tasks.work import Work

_MOST_STEPS = 100_000
"""A step is a row's way through one split, or one number of its answer."""
_STEPS_PER_WORDED_STEP = 100
_MOST_SHAPLEY_STEPS = 100_000
_MOST_READ_COLUMNS = 50
"""Cells that need reading cost the same for each column, however few the rows."""
_MOST_SCORED_CLASSES = 50


def are_few(model: Model, n_rows: int, in_words: bool = False) -> bool:
    """Rows that are put `in_words`, to explain or to log them, are written out one by one."""
    weight = n_rows * (_STEPS_PER_WORDED_STEP if in_words else 1)
    return model.walker.cost_of(weight) + weight * model.schema.n_outputs <= _MOST_STEPS


def is_narrow(model: Model) -> bool:
    return len(model.used_features) <= _MOST_READ_COLUMNS


def is_cheap_prediction(
    work: Work,
    explain: bool,
    method: Method | None,
    shares: Sequence[float] = (),
    is_logged: bool = False,
) -> bool:
    """A short body with few rows, or a matrix of plain numbers. Nothing else is even decoded."""
    (loaded,), n_rows = work.models, _count_rows(work)
    if n_rows is None or not are_few(loaded.model, n_rows, explain or is_logged):
        return False
    if not are_few(loaded.model, n_rows * sum(map(count_trials, shares))):
        return False
    is_shapley = explain and (method or loaded.model.usual_method) == "shapley"
    # Only a model whose usual method it is has the kernel loaded.
    if is_shapley and (
        loaded.model.usual_method != "shapley"
        or loaded.model.shapley_steps(n_rows) > _MOST_SHAPLEY_STEPS
    ):
        return False
    if is_narrow(loaded.model):
        return True
    fields, encoder = work.upload.fields, loaded.predictor.encoder
    has_options = bool(fields.keys() - TABLE_FIELDS)
    return not has_options and encoder.takes_as_is(json_table(fields, encoder.names_for))


def _count_rows(work: Work) -> int | None:
    if work.body.is_short:
        rows = work.upload.fields.get("data") or work.upload.fields.get("X")
        return len(rows) if isinstance(rows, list) else None
    content, encoder = work.body.content, work.models[0].predictor.encoder
    is_matrix = isinstance(content, bytes) and not work.body.encoding and encoder.reads_only_numbers
    return count_number_rows(bytes_of(content)) if is_matrix else None


def is_cheap_score(work: Work) -> bool:
    """A stored score has a number for each pair of classes."""
    return work.models[0].model.schema.n_outputs <= _MOST_SCORED_CLASSES
