"""From fitted tables to a card: the steps that are worth a line, each with its value."""

import math
from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.params.additive import AdditiveParams
from cartserve.training.additive.backfitting import Backfit, Layer
from cartserve.training.additive.budget import within_budget
from cartserve.training.additive.steps import Steps
from cartserve.training.additive.terms import Term

_PRICE_OF_A_STEP = 0.05
"""As a share of what a step gains from noise. Many small steps together can matter."""
_LEAST_SHARE = 1e-6
"""Of its term, which a step must gain even where there is no noise."""
_SWEEPS_ON_FEWER_TERMS, _SWEEPS_ON_STEPS = 4, 8
_CAUTION = 0.1
"""The full model's predictions have no noise, so a fit to them needs little caution."""

StepsByScore = list[list[Steps]]


@dataclass(frozen=True, eq=False)
class Card:
    """A score is its base plus each term's value, which is the same in all cells of a step."""

    base_scores: Floats
    steps: StepsByScore

    @classmethod
    def of(cls, backfit: Backfit, params: AdditiveParams, lowest: float) -> Self:
        """It uses the `backfit` up. No score counts as less than the `lowest`."""
        found, budget = _cut(backfit, params), params.leaf_budget or math.inf
        is_cut_short = sum(steps.n_lines for steps in chain(*found)) > budget
        if is_cut_short:
            # The terms that stay take over the work of like ones that go, and are then cut anew.
            backfit.aim_at_own_predictions()
            kept = _within(found, int(budget))
            _replace_terms(backfit, [[(each.term, each.values) for each in own] for own in kept])
            backfit.sweep(_SWEEPS_ON_FEWER_TERMS, _CAUTION)
            found = _within(_cut(backfit, params), int(budget))
        _replace_terms(backfit, [[steps.as_term() for steps in own] for own in found])
        if is_cut_short:  # Few steps must make up for each other, so they are fitted together.
            backfit.sweep(_SWEEPS_ON_STEPS, _CAUTION)
        with_values = [
            [
                steps.with_step_values(values)
                for steps, (_, values, _) in zip(own, layer.tables(), strict=True)
            ]
            for own, (layer,) in zip(found, backfit.layers, strict=True)
        ]
        backfit.balance(lowest)
        return cls(backfit.base_scores, with_values)


def _cut(backfit: Backfit, params: AdditiveParams) -> StepsByScore:
    """Give the steps of each term that has any, strongest first."""
    found = []
    for layers, dispersion in zip(backfit.layers, backfit.dispersions, strict=True):
        price = _PRICE_OF_A_STEP * dispersion
        own = [
            Steps.of(*table, backfit.rows.weights, params).worth(
                max(price, _LEAST_SHARE * strength)
            )
            for layer in layers
            for table, strength in zip(layer.tables(), layer.strengths(), strict=True)
            if strength > price
        ]
        own.sort(key=lambda steps: -steps.tree.gain.sum())
        found.append([steps for steps in own if steps.n_lines])
    return found


def _within(found: StepsByScore, budget: int) -> StepsByScore:
    shortened = iter(within_budget(list(chain(*found)), budget))
    return [list(filter(None, islice(shortened, len(own)))) for own in found]


def _replace_terms(backfit: Backfit, tables: list[list[tuple[Term, Floats]]]) -> None:
    """Give each score just these terms, with these values. The others' mean joins the base."""
    layers = [Layer.of([term for term, _ in own]) for own in tables]
    for layer, own in zip(layers, tables, strict=True):
        layer.values[:] = np.concatenate([np.empty(0), *(values for _, values in own)])
    weights = backfit.rows.weights
    before = np.average(backfit.rows.scores, axis=1, weights=weights)
    backfit.set_layers([[layer] for layer in layers])
    backfit.move_base(before - np.average(backfit.rows.scores, axis=1, weights=weights))
