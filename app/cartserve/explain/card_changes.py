"""What would change an additive model's decision.

Every single change is tried. Where one is not enough, the columns that help most are taken, and
then moved no further than they must. The model itself answers each row that is tried.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.errors import OverLimit
from cartserve.explain.column_options import Value, options_of
from cartserve.explain.goals import Goal, RowSuggestions, Suggestion, TextsByColumn
from cartserve.model.model import Model
from cartserve.model.parts import column_of_cell

_MOST_SEARCHED_LINES = 5_000_000
_MOST_MOVES = 40
"""On the way to one suggestion."""


class _Change(NamedTuple):
    value: Value
    distance: float


class _Trial(NamedTuple):
    """A row with some changes, by the place of each column among the model's `used_features`."""

    changes: dict[int, _Change]
    cells: Floats
    probability: float
    """Of the wanted class."""
    is_wanted: bool

    @property
    def distance(self) -> float:
        return sum(change.distance for change in self.changes.values())


def change_on_card(
    model: Model, matrix: Floats, texts: TextsByColumn, goal: Goal, limit: int
) -> Iterator[RowSuggestions]:
    if len(matrix) * model.size.leaves > _MOST_SEARCHED_LINES:
        raise OverLimit(f"Rows times the card's lines is over {_MOST_SEARCHED_LINES:,}, the limit.")
    search = _Search(model, goal)
    for row, prediction in enumerate(model.labels_of(model.predict(matrix))):
        own: list[Value] = matrix[row, : len(model.used_features)].tolist()
        for place, feature in enumerate(model.used_features):
            if feature.type == "text" and own[place] == own[place]:
                own[place] = texts[feature.name][row] or ""
        yield {"prediction": prediction, "suggestions": search.suggest(matrix[row], own, limit)}


class _Search:
    def __init__(self, model: Model, goal: Goal) -> None:
        self._model, self._wanted = model, goal.class_index
        self._options = {
            place: options_of(model, column, goal)
            for place, column in enumerate(model.used_columns)
            if not goal.is_fixed[column]
        }
        owners = column_of_cell(model.used_features)
        self._cells_of = {place: np.flatnonzero(owners == place) for place in self._options}
        self._own: list[Value] = []

    def suggest(self, cells: Floats, own: list[Value], limit: int) -> list[Suggestion]:
        """Fewest changes first, and then the nearest."""
        self._own, (self._start,) = own, self._answered([{}], cells[None, :])
        if self._start.is_wanted:
            return [self._described(self._start)]
        found, helpful = {}, []
        for place, trials in self._moves(self._start, self._options).items():
            if enough := [trial for trial in trials if trial.is_wanted]:
                found[frozenset([place])] = min(enough, key=_nearness)
            elif (best := max(trials, key=_promise)).probability > self._start.probability:
                helpful.append(best)
        # A column that is enough alone would make any other change beside it needless.
        others = [place for place in self._options if frozenset([place]) not in found]
        for first in sorted(helpful, key=_promise, reverse=True)[: 2 * limit]:
            if len(found) < limit and (reached := self._reach(first, others)):
                shortest = self._drawn_back(self._by_small_moves(reached))
                found.setdefault(frozenset(shortest.changes), shortest)
        best_first = sorted(found.values(), key=lambda each: (len(each.changes), *_nearness(each)))
        return list(map(self._described, best_first[:limit]))

    def _reach(self, trial: _Trial, places: list[int]) -> _Trial | None:
        """Always take the move that helps most, which gets there with the fewest columns."""
        for _ in range(_MOST_MOVES):
            helpful = self._helpful(trial, places)
            if not helpful:
                return None
            if enough := [each for each in helpful if each.is_wanted]:
                return min(enough, key=lambda each: (len(each.changes), *_nearness(each)))
            trial = max(helpful, key=_promise)
        return None

    def _by_small_moves(self, reached: _Trial) -> _Trial:
        """Get there again with the same columns, by the moves that help most for their length."""
        trial = self._start
        for _ in range(_MOST_MOVES):
            if not (helpful := self._helpful(trial, reached.changes)):
                break
            gains = _log_odds([each.probability for each in helpful]) - _log_odds(
                [trial.probability]
            )
            lengths = np.array([each.distance for each in helpful]) - trial.distance
            trial = helpful[int((gains / np.maximum(lengths, 1e-9)).argmax())]
            if trial.is_wanted:
                return min(self._drawn_back(trial), reached, key=_nearness)
        return reached

    def _drawn_back(self, trial: _Trial) -> _Trial:
        """Undo each change that is not needed, and make the others as small as they can be."""
        for place in sorted(trial.changes, key=lambda place: -trial.changes[place].distance):
            cells, others = trial.cells.copy(), trial.changes.copy()
            cells[self._cells_of[place]] = self._start.cells[self._cells_of[place]]
            del others[place]
            trials = [trial, *self._answered([others], cells[None, :])]
            trials += self._moves(trial, [place]).get(place, [])
            trial = min((each for each in trials if each.is_wanted), key=_nearness)
        return trial

    def _helpful(self, trial: _Trial, places: Iterable[int]) -> list[_Trial]:
        moves = (each for own in self._moves(trial, places).values() for each in own)
        return [each for each in moves if each.probability > trial.probability or each.is_wanted]

    def _moves(self, trial: _Trial, places: Iterable[int]) -> dict[int, list[_Trial]]:
        """For each of these columns, the trial with each of its options."""
        changes, blocks, sizes = [], [trial.cells[None, :][:0]], {}
        for place in places:
            now = trial.changes[place].value if place in trial.changes else self._own[place]
            values, cells, distances = self._options[place].for_row(self._own[place], now)
            blocks.append(np.tile(trial.cells, (len(values), 1)))
            blocks[-1][:, self._cells_of[place]], sizes[place] = cells, len(values)
            pairs = zip(values, distances.tolist(), strict=True)
            changes += [trial.changes | {place: _Change(*pair)} for pair in pairs]
        trials = iter(self._answered(changes, np.concatenate(blocks)) if changes else [])
        return {place: [next(trials) for _ in range(n)] for place, n in sizes.items() if n}

    def _answered(self, changes: list[dict[int, _Change]], rows: Floats) -> list[_Trial]:
        predictions = self._model.predict(rows)
        shares = predictions.probability_of(np.full(len(rows), self._wanted)).tolist()
        are_wanted = (predictions.class_indexes() == self._wanted).tolist()
        return list(map(_Trial, changes, rows, shares, are_wanted))

    def _described(self, trial: _Trial) -> Suggestion:
        return {
            "leaf": None,
            "samples": None,
            "counts": None,
            "estimated": True,
            "probability": trial.probability,
            "distance": float(trial.distance),
            "changes": [
                {
                    "feature": (options := self._options[place]).feature.name,
                    "current": options.plain(self._own[place]),
                    "value": options.plain(change.value),
                    "condition": options.condition(self._own[place], change.value),
                }
                for place, change in trial.changes.items()
            ],
        }


def _nearness(trial: _Trial) -> tuple[float, float]:
    """Of moves that are equally far, such as those to other levels, the least that will do."""
    return trial.distance, trial.probability


def _promise(trial: _Trial) -> tuple[float, float]:
    return trial.probability, -trial.distance


def _log_odds(probabilities: list[float]) -> Floats:
    shares = np.clip(probabilities, 1e-300, 1 - 1e-16)
    log_odds: Floats = np.log(shares) - np.log1p(-shares)
    return log_odds
