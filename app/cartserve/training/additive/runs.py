"""An additive model on some rows of a table: first its columns' terms, and then pair by pair."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.schema import Feature
from cartserve.params.additive import AdditiveParams
from cartserve.training.additive.backfitting import Backfit, Layer, Layers, copied
from cartserve.training.additive.cards import Card
from cartserve.training.additive.flattening import FlatCard, Scale
from cartserve.training.additive.pairs import PairSearch
from cartserve.training.additive.terms import main_terms
from cartserve.training.boosting.losses import Loss, link_for, loss_for
from cartserve.training.evaluation.folds import Fold, FoldMaker

CAUTIONS = (64, 16, 4, 1)
"""The noise is first taken to be so many times what it is, so that like columns share an effect.
Where rows are not independent, or columns far outnumber them, an earlier stage may do best."""
_SWEEPS_PER_STAGE, _SWEEPS_PER_PAIR, _LAST_SWEEPS = 10, 4, 6
_SHORTLIST_PER_PAIR, _LEAST_SHORTLIST = 3, 30
"""All pairs are ranked once. After that only the best are, each time that one has joined."""


class Runner:
    """Starts runs on one table. Its arrays go by the fold maker's order of the rows."""

    def __init__(
        self, fold_maker: FoldMaker, params: AdditiveParams, features: Sequence[Feature]
    ) -> None:
        self.data, self.order, self.params = fold_maker.data, fold_maker.all_rows, params
        self.places = self.order.argsort()
        """Of each of the table's rows in that order."""
        self.loss = loss_for(params.objective, self.data.targets.n_classes)
        self.weights, targets = self.data.weights_at(self.order), self.data.targets.values
        self.scale, self.targets = _scaled(targets[self.order], self.weights, self.loss)
        # A category's levels may be hidden behind its words, but a pair needs them.
        self.data.columns.info["is_hidden"] &= [
            f.name not in params.named_columns for f in features
        ]
        terms = main_terms(self.data, self.order, features)
        self.first_layers: Layers = [[Layer.of(terms)]] * self.loss.n_scores
        self.search = PairSearch(terms)
        self._places_by_column: dict[str, list[int]] = {}
        for place, term in enumerate(terms):
            if term.block is None:
                name = features[term.features[0]].name
                self._places_by_column.setdefault(name, []).append(place)

    def pairs_of_columns(self, columns: list[str]) -> Ints:
        """Shape (n_pairs, 2). A date has several features, and a constant column has none."""
        places = (self._places_by_column.get(name, []) for name in columns)
        return np.array(list(product(*places)), dtype=np.int64).reshape(-1, 2)

    def weights_in(self, fold: Fold | None) -> Floats:
        """They are 0 for the rows that it holds out."""
        if fold is None:
            return self.weights
        return Fold(*(self.places[rows] for rows in fold)).training_weights(self.weights)


def _scaled(targets: Floats, weights: Floats, loss: Loss) -> tuple[Scale, Floats]:
    """Bring numbers near 1, so that neither their offset nor their unit matters."""
    link = link_for(loss, targets)
    if link == "softmax":
        return Scale(0.0, 1.0, link), targets
    offset = float(loss.base_scores(targets, weights)[0])
    if link == "log":
        return Scale(offset, 1.0, link), targets / np.exp(offset)
    unit = float(np.abs(targets - offset).max()) or 1.0
    return Scale(offset, unit, link), (targets - offset) / unit


class Run:
    """It keeps its tables after each stage, and what they lose on its fold's held-out rows."""

    def __init__(self, runner: Runner, fold: Fold | None) -> None:
        self._runner, self.weights = runner, runner.weights_in(fold)
        self._held = np.empty(0, dtype=np.int64) if fold is None else runner.places[fold.test]
        shares = self.weights / self.weights.max()
        self._backfit = Backfit(runner.targets, shares, runner.loss, runner.first_layers)
        self._caution: float = CAUTIONS[0]
        self._shortlist: Ints | None = None
        self._stages: list[tuple[float, Layers]] = []
        self.losses: list[Floats] = []
        """For each stage, each held-out row's weighted loss."""

    def fit_columns(self, n_stages: int = len(CAUTIONS)) -> None:
        for self._caution in CAUTIONS[:n_stages]:
            self._backfit.sweep(_SWEEPS_PER_STAGE, self._caution)
            self._end_stage()

    def go_back_to(self, stage: int) -> None:
        """Make that stage the first and only one."""
        self._stages, self.losses = [self._stages[stage]], [self.losses[stage]]
        self._caution, layers = self._stages[0]
        self._backfit.set_layers(copied(layers))

    def add_best_pair(self) -> None:
        """As one more stage, even if no pair is left."""
        search, backfit, most = self._runner.search, self._backfit, self._runner.params.most_pairs
        pairs = search.candidates(backfit) if self._shortlist is None else self._shortlist
        ranked = search.ranked(backfit, pairs)[: max(_SHORTLIST_PER_PAIR * most, _LEAST_SHORTLIST)]
        self._shortlist = ranked[1:]
        self._add_first(ranked)
        self._end_stage()

    def finish(self) -> FlatCard:
        """Add the pairs that were named, let all terms settle, and cut them into steps."""
        runner, backfit = self._runner, self._backfit
        for columns in runner.params.named_pairs:
            self._add_first(runner.search.ranked(backfit, runner.pairs_of_columns(columns)))
        backfit.sweep(_LAST_SWEEPS, self._caution)
        card = Card.of(backfit, runner.params, runner.scale.lowest)
        return FlatCard.of(card, runner.data)

    def _add_first(self, pairs: Ints) -> None:
        if len(pairs):
            self._backfit.add([self._runner.search.term_of(*pairs[0].tolist())])
            self._backfit.sweep(_SWEEPS_PER_PAIR, self._caution, only_newest=True)
            self._backfit.sweep(1, self._caution)

    def _end_stage(self) -> None:
        weights = self._runner.weights
        self._stages.append((self._caution, copied(self._backfit.layers)))
        self.losses.append(self._backfit.losses(self._held) * weights[self._held] / weights.max())
