"""The base of the Pydantic models that are stored or sent."""

from pydantic import (
    BaseModel,
    ConfigDict,
)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def is_unset(value: object) -> bool:
    """For `exclude_if`. What does not use a newer field is stored and hashed as it always was."""
    return value is None
