"""The warnings that come with a model, a score or a prediction."""

from pydantic import Field

from cartserve.basics.frozen import Frozen, is_unset


class ReportedWarning(Frozen):
    """Something the caller should know. `rows` count from 0, without a file's header."""

    code: str
    message: str
    column: str | None = None
    rows: list[int] | None = None
    value: float | None = Field(
        None, description="The number that may stand for missing.", exclude_if=is_unset
    )
