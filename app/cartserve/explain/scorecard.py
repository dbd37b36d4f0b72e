"""An additive model as a card: a line for each step of each term, and the lines that rows meet."""

from collections import Counter
from dataclasses import fields, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.errors import BadInput
from cartserve.explain.questions import direction_for
from cartserve.explain.reasons import N_REASONS, NO_REASON, Texts, effect_text, side_of
from cartserve.explain.regions import Region, leaf_regions
from cartserve.explain.wording import condition, condition_met_by
from cartserve.model.model import Model
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import Tree
from cartserve.model.tree_view import TreeView


class Line(NamedTuple):
    """One step of a term. The card's first line is the base, which every row meets."""

    term: str
    regions: dict[int, Region]
    """By split feature."""
    output: int
    value: float
    """What it adds to that output's score."""
    rows: int
    weight: float
    observed: float
    """Its real rows' share of the output's class, or their weighted mean. NaN without any."""


class Scorecard:
    """`lines` has a base for each score, and then the terms, the strongest first."""

    def __init__(self, model: Model) -> None:
        self._model, ensemble = model, model.ensemble
        self.lines = [self._base(tree) for tree in range(ensemble.n_scores)]
        self.terms: list[range] = []
        """The lines of each."""
        self._line_of_node = np.zeros(model.size.nodes, dtype=np.int64)
        names: Counter[tuple[int, str]] = Counter()
        for index, tree in enumerate(model.trees):
            if len(tree) == 1:
                continue
            regions = dict(leaf_regions(TreeView.of(model, index)))
            features = [model.schema.split_features[i] for i in tree.used_features]
            name, output = " × ".join(map(_name_of, features)), ensemble.output_of(index)
            names[output, name] += 1
            name += f" ({names[output, name]})" * (names[output, name] > 1)
            leaves = list(regions)
            if len(features) == 1 and features[0].is_nominal:
                leaves.sort(key=lambda leaf: tree.values.numbers[leaf])
            self.terms.append(range(len(self.lines), len(self.lines) + len(leaves)))
            self.lines += [self._line(name, index, leaf, regions[leaf]) for leaf in leaves]
            self._line_of_node[model.trees.roots[index] + leaves] = self.terms[-1]

    def condition(self, line: Line) -> str:
        """A card must answer every row, so it says where gaps go even if training met none."""
        among_others = len(line.regions) > 1
        texts = (condition(self._with_gaps, *each, among_others) for each in line.regions.items())
        return " and ".join(texts) or "all rows"

    def lines_met(self, matrix: Floats) -> Ints:
        """Shape (n_rows, n_terms): the place in `lines` of each row's step in each term."""
        roots = self._model.trees.roots
        starts, n_terms = roots[:-1][np.diff(roots) > 1], len(self.terms)
        rows, cells = np.arange(len(matrix)).repeat(n_terms), self._model.split_array(matrix)
        leaves = self._all_terms.leaves_of(cells, rows, np.tile(starts, len(matrix)))
        return self._line_of_node[leaves].reshape(len(matrix), n_terms)

    def reasons(self, matrix: Floats, met: Ints, outputs: Ints) -> Texts:
        """For each row, the lines that speak most for its output's class, or move a number most."""
        model, is_number = self._model, self._model.schema.classes is None
        amounts, is_own = self._values[met], self._outputs[met] == outputs[:, None]
        # What speaks against one class speaks for all others, which share it.
        amounts = np.where(is_own, amounts, -amounts / max(model.schema.n_outputs - 1, 1))
        strengths = np.abs(amounts) if is_number else amounts
        leading = (-strengths).argsort(axis=1, kind="stable")[:, :N_REASONS]
        reasons, cells = np.full((len(met), N_REASONS), "", dtype=object), model.split_array(matrix)
        reasons[:, 0] = NO_REASON
        for row, place in np.argwhere(np.take_along_axis(strengths, leading, 1) > 0).tolist():
            term = leading[row, place]
            line, amount = self.lines[met[row, term]], float(amounts[row, term])
            text = self._reason(line, cells[row], amount, int(outputs[row]))
            reasons[row, place] = text + effect_text(amount) * is_number
        return reasons

    def _reason(self, line: Line, cells: Floats, amount: float, output: int) -> str:
        texts = []
        for index, region in line.regions.items():
            feature = self._model.schema.split_features[index]
            side = direction_for(self._model, feature.name, output) * amount
            value = float(cells[self._place_of_feature[index]])
            texts.append(condition_met_by(feature, side_of(region, side), value))
        return " and ".join(dict.fromkeys(texts))

    def _base(self, tree: int) -> Line:
        """It takes in any tree of one leaf, which only an edited model would give a value."""
        ensemble, roots = self._model.ensemble, self._model.trees.roots
        own = np.arange(tree, len(roots) - 1, ensemble.n_scores)
        alone = ensemble.trees.nodes.values.numbers[roots[own][np.diff(roots)[own] == 1]]
        line = self._line("base", tree, 0, {})
        return line._replace(value=float(ensemble.base_scores[line.output] + alone.sum()))

    def _line(self, term: str, tree: int, node: int, regions: dict[int, Region]) -> Line:
        model, details = self._model, self._model.node_details
        assert details is not None
        assert details.observed is not None
        nodes, node = model.trees.nodes, int(model.trees.roots[tree]) + node
        rows, observed = int(nodes.samples[node]), float(details.observed.numbers[node])
        if model.schema.classes is not None:
            observed /= rows or 1
        value, weight = float(nodes.values.numbers[node]), float(nodes.weight[node])
        output = model.ensemble.output_of(tree)
        return Line(term, regions, output, value, rows, weight, observed if rows else np.nan)

    @cached_property
    def _all_terms(self) -> Tree:
        """Their nodes side by side, so that rows take all terms in one walk."""
        trees = self._model.trees
        nodes, right = trees.nodes, trees.nodes.right.copy()
        right[trees.splits()] = trees.right_children(trees.splits())
        features = np.searchsorted(self._model.used_split_features, nodes.feature)
        whole = Tree(**{field.name: getattr(nodes, field.name) for field in fields(nodes)})
        return replace(whole, right=right, feature=features)

    @cached_property
    def _values(self) -> Floats:
        return np.array([line.value for line in self.lines])

    @cached_property
    def _outputs(self) -> Ints:
        return np.array([line.output for line in self.lines])

    @cached_property
    def _place_of_feature(self) -> dict[int, int]:
        return {index: place for place, index in enumerate(self._model.used_split_features)}

    @cached_property
    def _with_gaps(self) -> Schema:
        schema = self._model.schema
        features = [each.model_copy(update={"had_missing": True}) for each in schema.features]
        return schema.changed(features=features)


def _name_of(feature: Feature) -> str:
    if feature.word is not None:
        return f'{feature.name} "{feature.word}"'
    return feature.name if feature.part is None else f"{feature.name} {feature.part}"


_known: WeakKeyDictionary[Model, Scorecard] = WeakKeyDictionary()


def scorecard_of(model: Model) -> Scorecard:
    """It is kept for as long as the model is, and must not keep the model alive itself."""
    if model.algorithm != "additive":
        raise BadInput(
            f"A scorecard needs the algorithm `additive`, but this model's is `{model.algorithm}`.",
            field="format",
        )
    if model not in _known:
        _known[model] = Scorecard(proxy(model))
    return _known[model]
