"""What a single tree keeps about its nodes, beyond their splits and values."""

from dataclasses import dataclass

from cartserve.basics.arrays import Floats
from cartserve.model.values import ValueTable


@dataclass(frozen=True, eq=False)
class NodeDetails:
    """Each field has an item for each node."""

    shown_threshold: Floats
    """A short threshold that parts the training rows just as the exact one does."""
    observed: ValueTable | None = None
    """The training rows of each class, or their mean. A model of format 1 has none."""
    residual_scales: Floats | None = None
    """The usual size of the node's errors, if the model has prediction intervals."""
    mean_errors: Floats | None = None
    """The standard error of each leaf's `observed` mean, unless its impurity tells that."""
