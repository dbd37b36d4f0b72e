"""The one way from a table to a model's answers: check limits, encode, answer.

Whatever a table was decoded from (records, rows, a file, tensors or a data frame), it comes here.
"""

from dataclasses import dataclass

from cartserve.data.encoding import Encoder
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.table import Table
from cartserve.errors import BadCells
from cartserve.explain.doubts import Doubts
from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats, Ints
from cartserve.model.model import Model
from cartserve.model.report import Notice, Score


@dataclass(eq=False, slots=True)
class Prediction:
    """A table, and what became of it."""

    table: Table
    matrix: Floats
    """Shape (n_rows, len(model.used_features))."""
    answers: Answers
    notices: list[Notice]
    rows: Ints | None = None
    """The table's rows that `matrix` and `answers` are of, if others could not be read."""


class Predictor:
    def __init__(self, model: Model, limits: Limits) -> None:
        self.model, self._limits = model, limits
        self.encoder = Encoder(model.schema, model.used_features)
        self._doubts = Doubts(model)

    def predict(
        self, table: Table, options: ReadOptions, with_probabilities: bool = True
    ) -> Prediction:
        """`with_probabilities` says that the caller will list them, which takes room."""
        self._limits.check_table(len(table), len(table.names))
        if with_probabilities:
            self._limits.check_answer(len(table), self.model.schema.n_outputs)
        matrix, notices = self.encoder.encode(table, options)
        notices += self._doubts.about(matrix)
        return Prediction(table, matrix, self.model.answer(matrix), notices)

    def predict_readable(self, table: Table, options: ReadOptions) -> Prediction:
        """A row that cannot be read is left without an answer, rather than refusing all."""
        try:
            return self.predict(table, options)
        except BadCells:
            matrix, rows, notices = self.encoder.encode_readable(table, options)
        for doubt in self._doubts.about(matrix):
            notices.append(doubt.model_copy(update={"rows": rows[doubt.rows].tolist()}))
        return Prediction(table, matrix, self.model.answer(matrix), notices, rows)

    def score(self, table: Table, options: ReadOptions, label_name: str | None = None) -> Score:
        """The same steps, for the rows that have a label."""
        self._limits.check_table(len(table), len(table.names))
        labelled = self.encoder.encode_labelled(table, options, label_name)
        examples, outcome = labelled.examples, self.model.outcome
        answers = self.model.answer(examples.features)
        rows = ScoredRows.of(answers, examples.targets, examples.weights, outcome.guess)
        of_training = outcome.score.model_dump(include={"training_score", "split", "split_reason"})
        score = score_rows(rows, "test", labelled.classes)
        return score.model_copy(update=of_training | {"warnings": labelled.notices})
