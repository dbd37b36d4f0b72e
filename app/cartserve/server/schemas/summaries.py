"""What is stored beside a job or a model, so that it can be listed without being loaded.

It is JSON in plain ASCII, which a database of any encoding can hold.
"""

from typing import Any, Self

from pydantic import BaseModel, Field

from cartserve.basics.frozen import is_unset
from cartserve.basics.labels import Label, Task
from cartserve.datasets.dataset import Dataset
from cartserve.model.model import Model
from cartserve.model.schema import ColumnType, Costs, Feature, Schema
from cartserve.params.base import Algorithm, Params
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.findings import Finding
from cartserve.reports.training import CurvePoint, LearningPoint, TreeSize
from cartserve.reports.warnings import ReportedWarning


class FeatureView(BaseModel):
    name: str
    type: ColumnType
    ordered: list[str] | None = Field(
        None, description="Its categories from low to high.", exclude_if=is_unset
    )
    importance: float | None = Field(None, description="Its share of what all splits gain.")
    held_out_importance: float | None = Field(
        None,
        description="The rise in loss on held-out rows when it is shuffled, as a share of the "
        "baseline's loss.",
    )
    held_out_importance_interval: list[float] | None = Field(None, description="Of 95%.")

    @classmethod
    def of(cls, feature: Feature, importance: float | None = None) -> Self:
        ordered = feature.categories if feature.ordered else None
        return cls(name=feature.name, type=feature.type, ordered=ordered, importance=importance)


class Summary(BaseModel):
    algorithm: Algorithm = "tree"
    task: Task
    target: str
    classes: list[Label] | None
    rows: int
    features: list[FeatureView]
    importance_note: str | None = Field(
        None, description="Which rows `held_out_importance` is measured on, if that could mislead."
    )
    group: str | None = Field(None, description="Named by the caller, or found.")
    time: str | None = Field(None, description="Named by the caller, or found in training.")
    independent_rows: bool = False
    costs: Costs | None = None
    threshold: float | None = None
    positive_class: Label | None = None
    hyperparameters: Hyperparameters
    tree: TreeSize | None = None
    metric: str | None = None
    score: float | None = None
    cost: float | None = Field(None, description="With `costs`: the mean cost of a held-out row.")
    pruning_curve: list[CurvePoint] | None = None
    learning_curve: list[LearningPoint] | None = None
    warnings: list[ReportedWarning]
    findings: list[Finding] = Field(default_factory=list, description="How its table was read.")
    training_seconds: float | None = None


def _table_fields(schema: Schema) -> dict[str, Any]:
    return {
        "task": schema.task,
        "target": schema.target.name,
        "classes": schema.classes,
        "costs": schema.costs,
        "threshold": schema.threshold,
        "positive_class": schema.positive_class,
        "group": schema.group,
        "time": schema.time,
        "independent_rows": bool(schema.independent_rows),
    }


def job_summary(dataset: Dataset, params: Params) -> str:
    schema = dataset.schema
    return Summary(
        **_table_fields(schema),
        algorithm=params.algorithm,
        rows=len(dataset.training),
        features=list(map(FeatureView.of, schema.features)),
        hyperparameters=Hyperparameters.of(params),
        warnings=dataset.warnings,
        findings=list(dataset.findings),
    ).model_dump_json(ensure_ascii=True)


def _feature_views(model: Model) -> list[FeatureView]:
    views = list(map(FeatureView.of, model.schema.features, model.importances().tolist()))
    for view, own in zip(views, model.report.held_out_importances or [], strict=False):
        view.held_out_importance, view.held_out_importance_interval = own.share, own.interval
    return views


def model_summary(model: Model) -> str:
    schema, report = model.schema, model.report
    return Summary(
        **_table_fields(schema),
        algorithm=model.algorithm,
        rows=model.n_training_rows,
        features=_feature_views(model),
        importance_note=report.importance_note,
        hyperparameters=report.hyperparameters,
        tree=model.size,
        metric=report.score.metric,
        score=report.score.score,
        cost=report.score.cost,
        pruning_curve=report.pruning_curve,
        learning_curve=report.learning_curve,
        warnings=report.warnings,
        findings=report.findings,
        training_seconds=report.training_seconds,
    ).model_dump_json(ensure_ascii=True)
