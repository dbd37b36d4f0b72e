"""The parameters of an additive model."""

from typing import Annotated, ClassVar

from pydantic import Field

from cartserve.errors import BadInput
from cartserve.params.base import Algorithm, Count, TwoOrMore
from cartserve.params.boosting import GradientParams
from cartserve.params.tree import LeafBudget

MOST_PAIRS = 100
_Pair = Annotated[list[str], Field(min_length=2, max_length=2)]
Interactions = (
    Annotated[int, Field(ge=0, le=MOST_PAIRS)]
    | Annotated[list[_Pair], Field(max_length=MOST_PAIRS)]
)


class AdditiveParams(GradientParams):
    """A sum of terms, each a step function of one column or of a pair."""

    algorithm: ClassVar[Algorithm] = "additive"

    interactions: Interactions = Field(
        10,
        description="The most pairs of columns, which join where held-out rows say that they "
        "help, or a list of the pairs to take. The default is 10, and 0 gives none.",
    )
    leaf_budget: LeafBudget | None = Field(
        None, description="The most steps of all terms together, which are the lines of the card."
    )
    max_leaf_nodes: TwoOrMore | None = Field(None, description="The most steps of one term.")
    min_samples_leaf: Count = Field(1, description="The fewest rows in a step.")

    @property
    def most_pairs(self) -> int:
        """Of those that are searched for."""
        return self.interactions if isinstance(self.interactions, int) else 0

    @property
    def named_pairs(self) -> list[list[str]]:
        return [] if isinstance(self.interactions, int) else self.interactions

    @property
    def named_columns(self) -> set[str]:
        return super().named_columns.union(*self.named_pairs)

    def check(self) -> None:
        super().check()
        for name in ("max_features", "min_samples_split"):
            if getattr(self, name) != AdditiveParams.model_fields[name].default:
                raise BadInput(
                    f"`{name}` is for trees that choose among columns, and not for `additive`.",
                    field=f"hyperparameters.{name}",
                )
