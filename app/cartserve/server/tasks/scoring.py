"""Check models on an upload: score one, measure its drift, or compare two."""

from cartserve.audit import scores
from cartserve.audit.comparison import ComparisonOptions, Contender, compare_models
from cartserve.audit.drift import measure_drift
from cartserve.audit.scores import ScoreOptions
from cartserve.data.options import ReadOptions
from cartserve.reports.score import ModelScore, Score
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.server.schemas.scoring import ModelDrift
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.predictions import decode_table
from cartserve.server.tasks.work import Work


def stored_score(work: Work) -> None:
    (loaded,) = work.models
    work.write_view(_with_id(loaded, loaded.model.report.score), exclude_none=True)


def score_table(work: Work) -> None:
    (loaded,), options = work.models, work.upload.options(ScoreOptions)
    table = decode_table(loaded, work.upload, options, predicts_each_row=False)
    score = scores.score_table(loaded.predictor, table, options)
    work.write_view(_with_id(loaded, score), exclude_none=True)


def check_drift(work: Work) -> None:
    (loaded,), options = work.models, work.upload.options(ReadOptions)
    table = decode_table(loaded, work.upload, options, predicts_each_row=False)
    drift = measure_drift(loaded.predictor, table, options)
    work.write_view(ModelDrift(model_id=loaded.id, **dict(drift)))


def compare(work: Work, training_files: dict[str, str | None]) -> None:
    """`training_files` has the SHA-256 of the file that each model learned from."""
    options = work.upload.options(ComparisonOptions)
    table = decode_table(work.models[0], work.upload, options, predicts_each_row=False)
    first, second = (Contender(loaded.id, loaded.predictor) for loaded in work.models)
    comparison = compare_models(first, second, table, options)
    work.close_upload()
    if comparison.scores and (own := work.body.file_sha256()):
        comparison.warnings += [
            _has_learned(each) for each in comparison.model_ids if training_files.get(each) == own
        ]
    work.write_view(comparison, exclude_none=True)


def _has_learned(model_id: str) -> ReportedWarning:
    message = (
        f"The model {model_id} learned from this very file, so its score here flatters it. "
        "Compare on rows that neither model has seen."
    )
    return ReportedWarning(code=WarningCode.OPTIMISTIC_SCORE, message=message)


def _with_id(loaded: LoadedModel, score: Score) -> ModelScore:
    return ModelScore(model_id=loaded.id, **dict(score))
