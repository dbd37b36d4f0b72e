"""The parameters of a single tree, and those that it shares with a forest's trees."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cartserve.params.base import Algorithm, Amount, Params

Pruning = Literal["auto", "none", "cross_validation", "reduced_error"]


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

    @property
    def is_textbook(self) -> bool:
        return self.pruning == "none" or (self.pruning == "auto" and self.controls_size)

    @property
    def holds_rows_out(self) -> bool:
        return not self.is_textbook

    @property
    def undoes_oversampling(self) -> bool:
        return self.pruning == "auto" and not self.controls_size and self.class_weight is None
