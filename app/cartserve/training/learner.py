"""What each algorithm must do. `train.py` does all the rest, in the same way for each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from cartserve.datasets.dataset import Dataset
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.ensemble import Ensemble
from cartserve.model.node_details import NodeDetails
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Schema
from cartserve.params.base import Params
from cartserve.reports.training import CurvePoint, LearningPoint
from cartserve.training.evaluation.drift_bins import TypicalPredictions
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.evaluation.held_out import Fitted, HeldOutPredictions, PredictedRows
from cartserve.training.resources import Resources

OwnParams = TypeVar("OwnParams", bound=Params)
OwnFitted = TypeVar("OwnFitted", bound=Fitted)

SAMPLE_ROWS = 20_000
"""Many trees are slow to walk, and so many rows are enough to describe their predictions."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """The learner's part of a model. It holds none of the rows."""

    params: Params
    """The values that were used, with those that were chosen."""
    ensemble: Ensemble
    typical: TypicalPredictions
    """Drift is measured against them."""
    pruning_curve: list[CurvePoint] | None = None
    learning_curve: list[LearningPoint] | None = None

    def node_details(self, schema: Schema, has_intervals: bool) -> NodeDetails | None:
        """What a single tree keeps about its nodes."""
        return None

    def summary_of_training_rows(self) -> ScoredRows | None:
        """A few weighted rows that score as all training rows would, if the trees can tell."""
        return None


class Learner(ABC, Generic[OwnParams, OwnFitted]):
    """It fits the rows, and it predicts rows as if it had not seen them.

    `fit` is called first. `scoring_folds` are those that `predict_held_out` will be asked about,
    and are empty if it will not be. It will be asked about `other_fold_makers` too, which only
    matters for its progress.
    """

    most_scored_training_rows: ClassVar[int | None] = SAMPLE_ROWS
    final: OwnFitted

    def __init__(
        self,
        dataset: Dataset,
        params: OwnParams,
        fold_maker: FoldMaker,
        scoring_folds: list[Fold],
        resources: Resources,
        other_fold_makers: Sequence[FoldMaker] = (),
    ) -> None:
        self.other_fold_makers = other_fold_makers
        self.dataset, self.params, self.resources = dataset, params, resources
        self.fold_maker, self.scoring_folds = fold_maker, scoring_folds
        self.data, self.examples = fold_maker.data, dataset.training

    @abstractmethod
    def fit(self) -> None:
        """Learn `final` from all rows, and choose the parameters that were left open."""

    @abstractmethod
    def predict_held_out(self, fold_maker: FoldMaker) -> HeldOutPredictions:
        """Predict the rows that this fold maker holds out, without having learned from them.

        With the learner's own fold maker, those rows have no say in the choices either.
        """

    @abstractmethod
    def finish(self, held_out: HeldOutPredictions | None) -> Fit:
        """Give the learner's part of the model. `held_out` is what the score rests on."""

    def typical_predictions(self, held_out: HeldOutPredictions | None) -> TypicalPredictions:
        """Of a model that knows its own rows too well to show what fresh ones will get."""
        own = self.on_training_rows.predictions
        if held_out is None:
            return TypicalPredictions(own, has_true_probabilities=False)
        by_folds = Predictions.concatenated([part.predictions for part in held_out.parts])
        # The rows that a split by time holds out show only the latest period.
        first, second = (own, by_folds) if self.fold_maker.kind == "time" else (by_folds, own)
        return TypicalPredictions(first, others=second)

    @cached_property
    def on_training_rows(self) -> PredictedRows:
        """The final model's predictions for its own rows, or for a sample of them."""
        rows = self.fold_maker.all_rows[: self.most_scored_training_rows]
        return PredictedRows(self.final, self.examples, rows)
