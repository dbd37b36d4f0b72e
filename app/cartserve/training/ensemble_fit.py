"""Many learned trees with their score, and all else that makes a model of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from cartserve.model.ensemble_model import EnsembleModel
from cartserve.model.schema import Schema
from cartserve.model.trees import Trees
from cartserve.reports.profile import Bins
from cartserve.reports.score import Score
from cartserve.reports.training import LearningPoint, TrainingReport
from cartserve.reports.warnings import ReportedWarning
from cartserve.training.description import Description, diagnosed

ENOUGH_ROWS = 20_000
"""For the score on the training rows, the bins of the answers, and the errors of intervals."""


@dataclass(frozen=True, eq=False)
class EnsembleFit(ABC):
    trees: Trees
    n_rows: int
    score: Score
    guess: float
    predictions: Bins
    curve: list[LearningPoint]
    description: Description

    def as_own_model(self, schema: Schema, warnings: list[ReportedWarning]) -> EnsembleModel:
        about = self.description
        report = about.report(schema, warnings, self.score, self.guess, self.predictions)
        report = report.model_copy(update={"learning_curve": self.curve})
        return diagnosed(self._model(about.completed(schema), report))

    @abstractmethod
    def _model(self, schema: Schema, report: TrainingReport) -> EnsembleModel: ...
