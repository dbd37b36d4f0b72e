"""The fields of a request to train, and the preview of its table."""

from pydantic import BaseModel, Field

from cartserve.basics.labels import Label, Task
from cartserve.data.options import DatasetOptions
from cartserve.exports.reading import Naming
from cartserve.model.schema import ColumnType
from cartserve.params.base import Algorithm, Params
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.findings import Finding
from cartserve.reports.warnings import ReportedWarning


class TrainingOptions(Naming, DatasetOptions):
    like: str | None = Field(
        None,
        max_length=200,
        description="An id or alias: take that model's `request`. Other fields override it, and "
        "`null` drops one.",
    )
    algorithm: Algorithm | None = Field(None, description="By default, one readable tree.")
    hyperparameters: Hyperparameters | None = None

    @property
    def params(self) -> Params:
        return (self.hyperparameters or Hyperparameters()).for_algorithm(self.algorithm or "tree")

    @property
    def named_columns(self) -> list[str]:
        named = [self.target, self.weight, self.group, self.time]
        named += [*(self.ignore or []), *(self.column_types or {}), *(self.ordered or {})]
        return [name for name in named if name is not None]


class ColumnPreview(BaseModel):
    name: str
    type: ColumnType | None = Field(None, description="Null if it is left out, or unreadable.")
    missing: int | None = None
    levels: int | None = None
    categories: list[str] | None = Field(None, description="The commonest few.")
    ordered: list[str] | None = Field(None, description="All of them, if they have an order.")
    low: Label | None = None
    high: Label | None = None
    problem: str | None = Field(None, description="Why training would refuse this column.")


class Preview(BaseModel):
    """`task`, `classes` and `labelled_rows` are known once the target is."""

    rows: int
    columns: list[ColumnPreview]
    task: Task | None = None
    classes: list[Label] | None = None
    labelled_rows: int | None = None
    warnings: list[ReportedWarning]
    findings: list[Finding]
