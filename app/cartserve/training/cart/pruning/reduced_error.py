"""Reduced-error pruning: keep the splits that help on held-out rows."""

import numpy as np

from cartserve.model.decisions import DecisionRule
from cartserve.model.tree import Tree
from cartserve.params.base import Criterion
from cartserve.training.cart.kernels.layout import HeldOut
from cartserve.training.cart.kernels.pruning import keep_helpful_splits
from cartserve.training.cart.pruning.losses import node_errors


def prune_by_errors(
    tree: Tree, held: HeldOut, criterion: Criterion, rule: DecisionRule | None
) -> Tree:
    stays_split = np.empty(len(tree), dtype=np.bool_)
    keep_helpful_splits(tree.right, node_errors(tree, held, criterion, rule), stays_split)
    return tree.pruned(stays_split)
