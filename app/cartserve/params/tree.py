"""The parameters of a single tree, and those that it shares with a forest's trees."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cartserve.basics.labels import Task
from cartserve.errors import BadInput
from cartserve.params.base import Algorithm, Amount, Params

Pruning = Literal["auto", "none", "cross_validation", "reduced_error"]
LeafModel = Literal["constant", "linear"]

MOST_LEAVES_AHEAD = 64
"""A larger tree gains next to nothing by looking ahead."""
USUAL_LINEAR_LEAVES = 32
LeafBudget = Annotated[int, Field(ge=1, le=4096)]
_AGAINST_A_SMALL_TREE = {
    "pruning": "since it chooses the size by cross-validation itself",
    **dict.fromkeys(
        ["max_leaf_nodes", "ccp_alpha", "min_impurity_decrease"], "which would set the size too"
    ),
    "max_features": "since it searches all columns",
}
_AGAINST_LINEAR_LEAVES = {
    "monotonic": "since a formula can step back at the edge of its leaf",
    "shrinkage": "which would mix the formulas of several nodes",
    "look_ahead": "which is for constant leaves",
}


class ExactTreeParams(Params):
    """How a tree grows that tries every cut of a column."""

    min_weight_fraction_leaf: Annotated[float, Field(ge=0, le=0.5)] = Field(
        0.0, description="The smallest share of the total weight that a leaf may hold."
    )
    min_impurity_decrease: Amount = Field(
        0.0, description="A split must lower the tree's impurity by at least this much."
    )
    ccp_alpha: Amount = Field(
        0.0, description="The price of a leaf in cost-complexity pruning. More prunes more."
    )
    category_penalty: Amount = Field(
        0.0,
        description="A handicap for categories of over four levels, which fit noise easily. The "
        "default is 1, which offsets what they gain by chance. With 0, the tree is the textbook's.",
    )

    @property
    def controls_size(self) -> bool:
        """Whether a value says how large the tree is. `max_depth` does so even at -1."""
        return bool(
            self.is_set("max_depth")
            or self.max_leaf_nodes
            or self.min_weight_fraction_leaf
            or self.min_impurity_decrease
            or self.ccp_alpha
            or self.limits_rows
        )

    def check(self) -> None:
        if self.criterion in ("gamma", "tweedie"):
            raise BadInput(
                f"`{self.criterion}` is for the algorithm `boosting` or `additive`. A "
                f"{self.algorithm} can take `poisson`.",
                field="hyperparameters.criterion",
            )


class TreeParams(ExactTreeParams):
    """One tree: how it is grown, pruned and shrunk."""

    algorithm: ClassVar[Algorithm] = "tree"

    shrinkage: Amount = Field(
        0.0,
        description="Pulls each node's value towards its parent's, as so many rows would. With "
        "`auto` pruning it is chosen.",
    )
    pruning: Pruning = Field(
        "auto",
        description="`auto` chooses the tree's size, leaf size and shrinkage, unless another "
        "value sets the size. `none` does not prune. `cross_validation` chooses only the size, "
        "and `reduced_error` prunes on held-out rows.",
    )
    leaf_budget: LeafBudget | None = Field(
        None,
        description="Asks for a good tree of at most so many leaves. All else is still chosen "
        "by cross-validation.",
    )
    look_ahead: bool = Field(
        False,
        description="With a `leaf_budget`: choose each split for the tree below it, and not "
        "for its own gain. By default, cross-validation decides.",
    )

    leaf_model: LeafModel = Field(
        "constant",
        description="In regression, `linear` gives each leaf a formula of up to three columns. "
        f"Without a `leaf_budget`, the tree then has up to {USUAL_LINEAR_LEAVES} leaves.",
    )

    @property
    def small_tree_field(self) -> str | None:
        """The field that asks for a small tree, if one does."""
        if self.leaf_model == "linear":
            return "leaf_model"
        return None if self.leaf_budget is None else "leaf_budget"

    @property
    def is_automatic(self) -> bool:
        """Whether cross-validation chooses all that is open."""
        return self.pruning == "auto" and bool(self.small_tree_field or not self.controls_size)

    @property
    def is_textbook(self) -> bool:
        return self.pruning == "none" or (self.pruning == "auto" and not self.is_automatic)

    @property
    def holds_rows_out(self) -> bool:
        return not self.is_textbook

    @property
    def undoes_oversampling(self) -> bool:
        return self.is_automatic and self.class_weight is None

    def check(self) -> None:
        super().check()
        if self.leaf_model == "linear":
            self._refuse_beside("`leaf_model: linear`", _AGAINST_LINEAR_LEAVES)
            if self.is_set("criterion") and self.criterion != "squared_error":
                raise BadInput(
                    "`leaf_model: linear` fits its formulas by `squared_error`, so its "
                    f"`criterion` cannot be `{self.criterion}`.",
                    field="hyperparameters.criterion",
                )
        if self.look_ahead and not 0 < (self.leaf_budget or 0) <= MOST_LEAVES_AHEAD:
            raise BadInput(
                f"`look_ahead` needs a `leaf_budget` of up to {MOST_LEAVES_AHEAD}.",
                field="hyperparameters.look_ahead",
            )
        if self.small_tree_field:
            self._refuse_beside(f"`{self.small_tree_field}`", _AGAINST_A_SMALL_TREE)

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if task == "classification" and self.leaf_model == "linear":
            raise BadInput(
                "`leaf_model: linear` is for regression, but this target has classes. If they are "
                "amounts, set `task` to `regression`.",
                field="hyperparameters.leaf_model",
            )

    def _refuse_beside(self, asked: str, reasons: dict[str, str]) -> None:
        for name, reason in reasons.items():
            value, default = getattr(self, name), TreeParams.model_fields[name].default
            if isinstance(value, dict):
                value = any(value.values())
            if (value or None) != (default or None):
                raise BadInput(
                    f"{asked} cannot go with `{name}`, {reason}. Leave one of them out.",
                    field=f"hyperparameters.{name}",
                )
