"""Check all of a table to train on, and make a job of it."""

import hashlib

from cartserve.data.encoding import Encoder, LabelledRows
from cartserve.data.training_table import TrainingTable
from cartserve.errors import BadInput
from cartserve.jobs.checks import check_targets, fitted_to
from cartserve.jobs.dataset import Job, Plan
from cartserve.jobs.stored import write_job
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.server.schemas.about import About, Naming, StoredAbout
from cartserve.server.schemas.summaries import job_summary
from cartserve.server.schemas.training import TrainingOptions
from cartserve.server.tasks.results import NewEntry
from cartserve.server.tasks.uploads import Upload
from cartserve.server.tasks.work import Work

_OTHER_TABLES = ("test", "validation")
_MOST_SMALL_CELLS = 3_000_000
_USUAL_ESTIMATORS = {"tree": 1, "forest": 100, "boosting": 400}
_TREES_PER_CHOSEN_TREE = 25
"""Choosing one tree's size takes about as long as growing so many of an ensemble."""
_CELLS_PER_ROW = 10
"""What a row costs apart from its features."""


def prepare_job(work: Work, with_fingerprint: bool) -> NewEntry:
    """Writes the job in its stored format."""
    options = work.upload.options(TrainingOptions, _OTHER_TABLES)
    job, about = _job_from(work.upload, options), About.of(options, work.body.file_name)
    work.close_upload()
    write_job(job, work.out)
    return NewEntry(
        summary=job_summary(job),
        about=StoredAbout(**dict(about), target=job.plan.table.target.name).as_text(),
        fingerprint=_fingerprint(job, about) if with_fingerprint else "",
        is_small=_is_small(job),
    )


def _is_small(job: Job) -> bool:
    """A guess that it trains within a second or two. A worker corrects a wrong one."""
    n_rows, n_features = job.training.features.shape
    plan = job.plan
    n_trees = plan.hyperparameters.n_estimators or _USUAL_ESTIMATORS[plan.algorithm]
    if plan.algorithm == "boosting" and plan.table.n_outputs > 2:
        n_trees *= plan.table.n_outputs
    effort = max(1, n_trees / _TREES_PER_CHOSEN_TREE)
    return bool(effort * n_rows * (n_features + _CELLS_PER_ROW) <= _MOST_SMALL_CELLS)


def _job_from(upload: Upload, options: TrainingOptions) -> Job:
    asked = options.hyperparameters or Hyperparameters()
    asked.check_algorithm(algorithm := options.algorithm or "tree")
    if algorithm != "tree" and upload.has_table("validation"):
        raise BadInput("A `validation` table is for pruning a single tree.", field="validation")
    if options.task:
        asked.check_task(options.task)
    if upload.has_table("validation") and asked.pruning not in (None, "auto", "reduced_error"):
        raise BadInput(
            f"A `validation` table is for `reduced_error` pruning, not `{asked.pruning}`.",
            field="validation",
        )
    table = upload.table(options, options.named_columns)
    task = options.task or asked.implied_task
    schema, examples, warnings = TrainingTable(table, options, upload.limits).learn(task)
    schema = schema.changed(
        costs=options.costs, threshold=options.threshold, positive_class=options.positive_class
    )
    asked = fitted_to(asked, schema)
    check_targets(asked, examples.targets, schema.target.name)

    encoder = Encoder(schema, schema.features)
    others: dict[str, LabelledRows] = {}
    for role in filter(upload.has_table, _OTHER_TABLES):
        # Row numbers are those of the main file. That there is no header holds for all.
        header_row = 0 if options.header_row == 0 else None
        its_options = options.model_copy(update={"header_row": header_row, "skip_rows": None})
        other = upload.table(its_options, table.names, encoder.names_for, role)
        upload.limits.check_table(len(other), len(other.names))
        others[role] = encoder.encode_labelled(other, its_options)
        if role == "validation":  # It is pruned on by the criterion's own loss.
            check_targets(asked, others[role].examples.targets, schema.target.name)
        warnings += [
            warning.model_copy(update={"message": f"In `{role}`: {warning.message}", "rows": None})
            for warning in others[role].warnings
        ]
    test_classes = others["test"].classes if "test" in others else None
    plan = Plan(
        table=schema,
        algorithm=algorithm,
        hyperparameters=asked,
        warnings=warnings,
        test_classes=test_classes,
    )
    return Job(plan, examples, **{role: other.examples for role, other in others.items()})


def _fingerprint(job: Job, naming: Naming) -> str:
    plan = job.plan.model_dump_json(exclude={"warnings": {"__all__": {"value"}}})
    digest = hashlib.sha256(plan.encode())
    if naming.name or naming.description:
        digest.update(ascii((naming.name, naming.description)).encode())
    for examples in (job.training, job.test, job.validation):
        arrays = [examples.features, examples.targets, examples.weights] if examples else [None]
        for array in arrays:
            digest.update(b"none" if array is None else array.ravel(order="K").data)
    for order in (job.training.groups, job.training.times):
        digest.update(b"" if order is None else order.tobytes())
    return digest.hexdigest()
