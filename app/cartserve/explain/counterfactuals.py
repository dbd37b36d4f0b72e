"""What would change a decision. In a single tree, every leaf of the wanted class is tried."""

from collections.abc import Iterator
from functools import cache
from math import isnan

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.errors import OverLimit
from cartserve.explain.card_changes import change_on_card
from cartserve.explain.goals import (
    Change,
    Destination,
    Goal,
    RowSuggestions,
    Suggestion,
    TextsByColumn,
)
from cartserve.explain.leaf_conditions import conditions_of
from cartserve.explain.support import support_of
from cartserve.explain.wording import condition_met_by, plain_value
from cartserve.model.date_parts import part_values
from cartserve.model.model import Model
from cartserve.model.tree_view import TreeView

_MOST_SEARCHED_LEAVES = 50_000_000
_BLOCK_CELLS = 100_000


def find_counterfactuals(
    model: Model, matrix: Floats, texts: TextsByColumn, goal: Goal, limit: int
) -> Iterator[RowSuggestions]:
    """`matrix` has the shape (n_rows, model.width). `texts` are what its texts were read from."""
    if not model.is_single_tree:
        yield from change_on_card(model, matrix, texts, goal, limit)
        return
    view = TreeView.of(model)
    if len(matrix) * view.tree.leaf_count > _MOST_SEARCHED_LEAVES:
        raise OverLimit(f"Rows times leaves is over {_MOST_SEARCHED_LEAVES:,}, the limit.")
    search = _Search(view, goal, limit)
    step = max(1, _BLOCK_CELLS // max(1, len(search.conditions)))
    for start in range(0, len(matrix), step):
        block = slice(start, start + step)
        yield from search.for_rows(matrix[block], {name: own[block] for name, own in texts.items()})


class _Search:
    def __init__(self, view: TreeView, goal: Goal, limit: int) -> None:
        self._view, self._goal, self._limit = view, goal, limit
        self.conditions = conditions_of(view, goal.class_index)
        self._is_fixed = goal.is_fixed[self.conditions.features]
        self._directions = goal.directions[self.conditions.features]
        self._starts: list[int] = self.conditions.starts.tolist()
        self._leaf, self._condition = cache(self._describe_leaf), cache(self._describe_condition)

    def for_rows(self, matrix: Floats, texts: TextsByColumn) -> Iterator[RowSuggestions]:
        conditions, view = self.conditions, self._view
        cells = matrix[:, conditions.columns]
        is_unmet = ~conditions.met_by(cells, view.model.split_array(matrix))
        values = conditions.values_for(cells, self._directions)
        has_no_value = np.isinf(values) if self._goal.allow_missing else ~np.isfinite(values)
        # A condition that cannot be met counts as endlessly many changes.
        changes = np.where(self._is_fixed | has_no_value, np.inf, 1.0)
        n_changes = conditions.sum_by_leaf(np.where(is_unmet, changes, 0.0))
        distances = conditions.sum_by_leaf(is_unmet * conditions.distances(cells, values))
        demands = conditions.sum_by_leaf(is_unmet * conditions.demands(cells, values))
        best = np.lexsort((demands, distances, n_changes))[:, : self._limit]
        for row, prediction in enumerate(view.model.labels_of(view.model.predict(matrix))):
            own = {name: each[row] for name, each in texts.items()}
            suggestions: list[Suggestion] = [
                {
                    **self._leaf(place),
                    "distance": float(distances[row, place]),
                    "changes": [
                        self._change(
                            index, float(cells[row, index]), float(values[row, index]), own
                        )
                        for index in range(self._starts[place], self._starts[place + 1])
                        if is_unmet[row, index]
                    ],
                }
                for place in best[row].tolist()
                if n_changes[row, place] < np.inf
            ]
            yield {"prediction": prediction, "suggestions": suggestions}

    def _change(
        self, condition: int, current: float, value: float, texts: dict[str, str | None]
    ) -> Change:
        feature = self._view.schema.features[self.conditions.features[condition]]
        before, after = plain_value(feature, current), plain_value(feature, value)
        if feature.type == "text":
            before = None if isnan(current) else texts[feature.name]
            words = self.conditions.wanted_words[condition]
            after = None if isnan(value) else words.reworded(before or "")
        return {
            "feature": feature.name,
            "current": before,
            "value": after,
            "condition": self._condition(condition, value),
        }

    def _describe_condition(self, condition: int, value: float) -> str:
        texts = []
        for index, region in self.conditions.regions_by_feature[condition].items():
            feature = self._view.schema.split_features[index]
            own = value if feature.part is None else part_values(feature.part, value)
            texts.append(condition_met_by(feature, region, own))
        return " and ".join(dict.fromkeys(texts))

    def _describe_leaf(self, place: int) -> Destination:
        leaf = self.conditions.leaves[place]
        support = support_of(self._view, leaf)
        return {
            "leaf": leaf,
            "samples": support["samples"],
            "counts": support.get("counts"),
            "estimated": support["estimated"],
            "probability": self._view.tree.values.row(leaf)[self._goal.class_index],
        }
