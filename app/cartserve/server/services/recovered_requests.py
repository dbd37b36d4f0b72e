"""What was asked of a model that kept no request, as far as the model itself tells."""

from typing import Any

from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.exports.reading import About
from cartserve.params.hyperparameters import PARAMS_OF
from cartserve.params.tree import TreeParams
from cartserve.reports.warnings import WarningCode
from cartserve.server.schemas.summaries import Summary

RECOVERED_NOTE = (
    "It was stored by an earlier version or trained in Python, so its request is recovered from "
    "its settings. A setting that training may have chosen is left out, even if it was asked for. "
    "Version 0.1.0 kept no ignored columns, weight or reading options either."
)
_GROWN_LEAVES, _USUAL_FORESTS = (1024, 256), (100, 300)
"""What a model reports where nothing was asked. Only a constrained tree has the fewer leaves."""
_OPEN_IN_A_TREE = {"min_samples_leaf", "ccp_alpha", "shrinkage", "look_ahead"}
_OPEN_IN_BOOSTING = set(
    "n_estimators max_leaf_nodes learning_rate min_samples_leaf l2_regularization".split()
)


def likely_request(about: About, summary: Summary, is_trained: bool) -> dict[str, Any]:
    """Until it `is_trained`, a summary holds only what was asked."""
    codes = {(warning.code, warning.column) for warning in summary.warnings}
    fields = about.model_dump(exclude={"source", "source_sha256", "fingerprint", "like"}) | {
        name: getattr(summary, name) for name in ("target", "task", "costs", "threshold")
    }
    fields["independent_rows"] = summary.independent_rows or None
    fields["algorithm"] = None if summary.algorithm == "tree" else summary.algorithm
    fields["ordered"] = {
        each.name: each.ordered for each in summary.features if each.ordered
    } or None
    roles = {(each.value, each.column) for each in summary.findings if each.set_by == "user"}
    for name, code in (("group", WarningCode.GROUPED_ROWS), ("time", WarningCode.TIME_ORDER)):
        column = getattr(summary, name)
        # Before there were findings, only its warning told a found one from a named one.
        is_named = (name, column) in roles if summary.findings else (code, column) not in codes
        fields[name] = column if is_named else None
    given = summary.hyperparameters.model_dump(exclude_none=True)
    if is_trained:
        is_oversampled = (WarningCode.OVERSAMPLED, summary.target) in codes
        given = _without_choices(given, summary, is_oversampled)
    if summary.threshold is not None or "monotonic" in given:
        fields["positive_class"] = summary.positive_class
    fields["hyperparameters"] = given or None
    return {name: value for name, value in fields.items() if value is not None}


def _without_choices(
    used: dict[str, Any], summary: Summary, is_oversampled: bool
) -> dict[str, Any]:
    defaults = PARAMS_OF[summary.algorithm]()
    unusual = {name: each for name, each in used.items() if each != getattr(defaults, name, None)}
    chosen = {"category_penalty", *(["class_weight"] if is_oversampled else [])}
    if summary.algorithm == "tree":
        chosen |= _chosen_in_a_tree(unusual, summary.rows)
    elif summary.algorithm == "forest":
        chosen.add("min_samples_leaf")
        chosen |= {"n_estimators"} if used.get("n_estimators") in _USUAL_FORESTS else set()
    elif any(point.loss is not None for point in summary.learning_curve or []):
        chosen |= _OPEN_IN_BOOSTING
    elif summary.algorithm == "boosting":
        return used  # Its rounds were given, so nothing was chosen.
    if used.get("criterion") == "squared_error":  # The task says so already.
        chosen.add("criterion")
    return {name: value for name, value in unusual.items() if name not in chosen}


def _chosen_in_a_tree(used: dict[str, Any], n_rows: int) -> set[str]:
    if used.get("pruning") in ("none", "reduced_error"):
        return {"pruning"} if n_rows < FEWEST_ROWS_TO_TUNE else set()
    chosen = set(_OPEN_IN_A_TREE)
    if used.get("criterion") == "entropy":
        chosen.add("criterion")
    is_constrained = any(used.get("monotonic", {}).values())
    if used.get("max_leaf_nodes") in _GROWN_LEAVES[: 1 + is_constrained]:
        chosen.add("max_leaf_nodes")
    rest = TreeParams().changed(**{name: used[name] for name in used.keys() - chosen})
    # Beside a size, nothing would have been pruned unless that was asked for.
    return chosen if rest.controls_size else {*chosen, "pruning"}
