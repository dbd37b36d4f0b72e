"""Check all of a table to train on, and make a job of it."""

import hashlib
from dataclasses import replace
from typing import Literal

from cartserve.basics.sparse import dense
from cartserve.data.dataset import read_dataset, with_other_table
from cartserve.data.encoding import Encoder
from cartserve.data.precedent import Precedent
from cartserve.datasets.checks import check_validation, checked_params
from cartserve.datasets.dataset import Dataset
from cartserve.datasets.stored import Plan, write_job
from cartserve.exports.reading import About, Naming
from cartserve.params.base import Params
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.server.schemas.about import EarlierRequest, StoredAbout
from cartserve.server.schemas.summaries import job_summary
from cartserve.server.tasks.results import NewEntry
from cartserve.server.tasks.training_requests import Asked, read_request
from cartserve.server.tasks.uploads import Upload
from cartserve.server.tasks.work import Work

_OTHER_TABLES: tuple[Literal["test", "validation"], ...] = ("test", "validation")
_MOST_SMALL_CELLS = 3_000_000
_USUAL_ESTIMATORS = {"tree": 1, "forest": 100, "boosting": 400, "additive": 200}
_TREES_PER_CHOSEN_TREE = 25
"""Choosing one tree's size takes about as long as growing so many of an ensemble."""
_CELLS_PER_ROW = 10
"""What a row costs apart from its features."""


def prepare_job(
    work: Work, with_fingerprint: bool, earlier: EarlierRequest | None = None
) -> NewEntry:
    """Writes the job in its stored format."""
    asked = read_request(work.upload, earlier, _OTHER_TABLES)
    options, params = asked.options, asked.options.params
    # What is wrong with the parameters alone is said before a large table is read.
    check_validation(params, work.upload.has_table("validation"))
    if options.task:
        params.check_task(options.task)
    dataset = _dataset_from(work.upload, asked, params)
    dataset = replace(dataset, warnings=dataset.warnings + asked.warnings)
    params = checked_params(params, dataset)
    about = About.of(options, dataset.fingerprint(), work.body.file_name).model_copy(
        update={"request": asked.fields, "request_note": asked.note}
    )
    work.close_upload()
    write_job(dataset, params, work.out)
    return NewEntry(
        summary=job_summary(dataset, params),
        about=StoredAbout(
            **dict(about), target=dataset.schema.target.name, source_sha256=work.body.file_sha256()
        ).as_text(),
        fingerprint=_fingerprint(dataset, params, about) if with_fingerprint else "",
        is_small=_is_small(dataset, params),
    )


def _dataset_from(upload: Upload, asked: Asked, params: Params) -> Dataset:
    options = asked.options
    table = upload.table(options, options.named_columns, precedent=asked.precedent)
    dataset = read_dataset(table, options, upload.limits, params)
    precedent = Precedent(dataset.schema.features, dataset.findings)
    for role in _OTHER_TABLES:
        if not upload.has_table(role):
            continue
        # Row numbers are those of the main file. That there is no header holds for all.
        header_row = 0 if options.header_row == 0 else None
        its_options = options.model_copy(update={"header_row": header_row, "skip_rows": None})
        names_for = Encoder(dataset.schema, dataset.schema.features).names_for
        other = upload.table(its_options, table.names, names_for, role, precedent)
        upload.limits.check_table(len(other), len(other.names))
        dataset = with_other_table(dataset, role, other, its_options)
    return dataset


def _is_small(dataset: Dataset, params: Params) -> bool:
    """Estimate whether it trains within a second or two. A worker corrects a wrong estimate."""
    n_rows, n_features = dataset.training.features.shape
    given = Hyperparameters.of(params).get("n_estimators")
    n_trees = given or _USUAL_ESTIMATORS[params.algorithm]
    if params.algorithm in ("boosting", "additive") and dataset.schema.n_outputs > 2:
        n_trees *= dataset.schema.n_outputs
    effort = max(1, n_trees / _TREES_PER_CHOSEN_TREE)
    return bool(effort * n_rows * (n_features + _CELLS_PER_ROW) <= _MOST_SMALL_CELLS)


def _fingerprint(dataset: Dataset, params: Params, naming: Naming) -> str:
    plan = Plan.of(dataset, params).model_dump_json(
        exclude={"warnings": {"__all__": {"value"}}, "findings": True}
    )
    digest = hashlib.sha256(plan.encode())
    if naming.name or naming.description:
        digest.update(ascii((naming.name, naming.description)).encode())
    for examples in (dataset.training, dataset.test, dataset.validation):
        arrays = (
            [dense(examples.features), examples.targets, examples.weights] if examples else [None]
        )
        for array in arrays:
            digest.update(b"none" if array is None else array.ravel(order="F").data)
    for order in (dataset.training.groups, dataset.training.times):
        digest.update(b"" if order is None else order.tobytes())
    return digest.hexdigest()
